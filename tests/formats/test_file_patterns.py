import random
import subprocess

import pytest

from memoryapp.formats.file_patterns import matches_any, pattern_fault, split_patterns
from memoryapp.formats.memories.frontmatter import read_fields


@pytest.mark.parametrize(
    ("pattern", "file", "matches"),
    [
        ("src/app/orders/[id]/**", "src/app/orders/[id]/page.tsx", True),
        ("src/app/orders/[id]/**", "src/app/orders/new/page.tsx", False),
        ("app/[user-id]/*.tsx", "app/[user-id]/page.tsx", True),
        ("app/[[...slug]]/", "app/[[...slug]]/page.tsx", True),
        ("app/(shop)/[id]/*.[jt]s", "app/(shop)/[id]/page.ts", True),
        ("pages/[id].{ts,tsx}", "pages/[id].tsx", True),
        (r"app/\[id\]/*", "app/[id]/page.ts", True),
        ("web/**/*.{css,{scss,sass}}", "web/a/b.sass", True),
        ("web/**/*.{css,{scss,sass}}", "web/a/b.less", False),
    ],
)
def test_routes_and_nested_braces(pattern, file, matches):
    assert pattern_fault(pattern) == ""
    assert matches_any([pattern], [file]) is matches


def test_nested_braces_stay_one_pattern():
    pattern = "web/**/*.{css,{scss,sass}}"
    assert split_patterns(f"{pattern}, a{{b, c") == [pattern, "a{b", "c"]
    assert split_patterns(read_fields(f'paths:\n  - "{pattern}"')["paths"]) == [pattern]


@pytest.mark.parametrize(
    ("pattern", "file"),
    [
        ("*a*a*a*a*a*b", "a" * 50_000),
        ("**/a/**/a/**/a/**/a/**/b", "a/" * 25_000),
        ("[[]" * 60 + "b", "[" * 99),
    ],
    ids=["stars", "folders", "brackets"],
)
def test_no_way_of_matching_is_tried_twice(pattern, file):
    """Trying them all would take more than 10**15 steps, so this ends only if the work is bounded."""
    assert not matches_any([pattern], [file])


def test_matching_agrees_with_git(tmp_path):
    chance = random.Random(4)

    def path(pieces):
        names = ("".join(chance.choices(pieces, k=chance.randint(1, 3))) for _ in range(chance.randint(1, 3)))
        return "/".join(names)

    subprocess.run(["git", "init", "-q", tmp_path], check=True)
    files = sorted({path("abc") for _ in range(150)})
    for _ in range(150):
        pattern = path(["a", "b", "*", "*", "?", "[ab]", "[!a]"]).replace("***", "*").replace("**", "*")
        pattern = pattern.replace("/", chance.choice(["/", "/**/"]), 1)
        pattern = chance.choice(["", "", "/", "**/"]) + pattern + chance.choice(["", "", "/", "/**"])
        (tmp_path / ".gitignore").write_text(pattern)
        command = ["git", "-c", "core.excludesFile=", "-C", tmp_path, "check-ignore", "--no-index", *files]
        by_git = subprocess.run(command, capture_output=True, text=True).stdout.split()
        assert [file for file in files if matches_any([pattern], [file])] == by_git, pattern

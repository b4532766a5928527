"""Which files a note applies to. Patterns are gitignore's, with {a,b} as editors' rules have it."""

import posixpath
import re
from collections.abc import Iterable
from contextlib import suppress
from functools import lru_cache
from itertools import pairwise

from memoryapp.formats.wildcards import compile_pattern

MOST_FILES = 200
_SCANNED_LENGTH = 50_000
_ADDRESS = re.compile(r"\bhttps?://\S+")
_WORD = re.compile(r"(?:\b[A-Za-z]:[\\/])?[\w./\\~+$-]{1,300}")
# A folder, an extension, or a name such as Dockerfile.
_LIKE_A_FILE = re.compile(r"\w[/\\]|\.[^\W\d]|^[A-Z][a-z]+file$|^[A-Z]{6,}$")
# More would make matching slow.
_MOST_EXPANSIONS = 32
_BRACES = re.compile(r"\{([^{},]*,[^{}]*)\}")


def split_patterns(text: str) -> list[str]:
    """Patterns that were written a line each, or with commas between them."""
    return [pattern for line in text.split("\n") for part in _split_line(line) if (pattern := part.strip())]


def _split_line(line: str) -> list[str]:
    """At each comma that no pair of braces encloses."""
    commas: list[int] = []
    commas_before_brace: list[int] = []
    for mark in re.finditer("[{},]", line):
        if mark[0] == ",":
            commas.append(mark.start())
        elif mark[0] == "{":
            commas_before_brace.append(len(commas))
        elif commas_before_brace:
            del commas[commas_before_brace.pop() :]
    return [line[start + 1 : end] for start, end in pairwise([-1, *commas, len(line)])]


def pattern_fault(pattern: str) -> str:
    """What is wrong with a pattern, or ""."""
    if split_patterns(pattern) != [pattern]:
        return "is several patterns; give each by itself"
    if pattern.startswith("#"):
        return "can match no file, as # opens a comment"
    try:
        _compile(pattern)
    except ValueError as fault:
        return f"is not a valid pattern: {fault}"
    return ""


def matches_any(patterns: Iterable[str], files: Iterable[str]) -> bool:
    """`files` are relative to the project's folder. For each, the last pattern that matches decides."""
    left = {f"{file}/" for file in files}
    for pattern in reversed(list(patterns)):
        with suppress(ValueError):
            matched = {file for each in _compile(pattern) for file in filter(each.match, left)}
            if matched and not pattern.startswith("!"):
                return True
            left -= matched
    return False


def covers_any(patterns: list[str], others: list[str]) -> bool:
    """Whether one of `others` is among the patterns or, read as a file's name, matches them."""
    wanted = [other for other in others if not other.startswith("!")]
    names = (name.removeprefix("./").strip("/") for other in wanted for name in _expand(other))
    return not set(patterns).isdisjoint(wanted) or matches_any(patterns, names)


@lru_cache(maxsize=10_000)
def _compile(pattern: str) -> list[re.Pattern[str]]:
    return [compile_pattern(line) for line in _expand(re.sub(r"^\./", "/", pattern.removeprefix("!")))]


def _expand(pattern: str) -> list[str]:
    waiting = [pattern]
    done: list[str] = []
    while waiting:
        if len(waiting) + len(done) > _MOST_EXPANSIONS:
            raise ValueError(f"it stands for more than {_MOST_EXPANSIONS}")
        line = waiting.pop()
        if found := _BRACES.search(line):
            waiting += [
                line[: found.start()] + choice.strip() + line[found.end() :] for choice in found[1].split(",")
            ]
        else:
            done.append(line)
    return done


def files_named_in(text: str) -> list[str]:
    """The words of a message or a command that could be files, each once."""
    words = (word.rstrip(".") for word in _WORD.findall(_ADDRESS.sub(" ", text[:_SCANNED_LENGTH])))
    return list(dict.fromkeys(filter(_LIKE_A_FILE.search, words)))[:MOST_FILES]


def relative_paths(files: Iterable[str], *, roots: Iterable[str]) -> list[str]:
    """Each file from the first root that holds it. Any other keeps its whole path, less the leading slash."""
    folders = [f"{_normal(root).rstrip('/')}/" for root in roots if root]
    return [
        path.removeprefix(next(filter(path.startswith, folders), "/"))
        for path in map(_normal, filter(None, files))
    ]


def _normal(path: str) -> str:
    path = path.replace("\\", "/")
    return posixpath.normpath(path) + ("/" if path.endswith("/") and path != "/" else "")

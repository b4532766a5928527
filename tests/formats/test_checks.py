import shlex

import pytest
from hypothesis import given
from hypothesis import strategies as st

from memoryapp.formats.checks import Check, Progress, clean_commands, refuse_unworkable
from memoryapp.formats.command_patterns import pattern_of
from memoryapp.formats.shell import commands_in
from tests.support.refusals import refused


def matches(pattern, line):
    return any(map(pattern_of(pattern).matches, commands_in(line)))


@pytest.mark.parametrize(
    ("pattern", "line"),
    [
        ("git commit", "cd x && git -C y commit -m z"),
        ("git commit", "git -c user.name=A --no-pager commit"),
        ("git commit", "GIT_EDITOR=true /usr/bin/git 'commit'"),
        ("git commit", "env -u A B=1 time timeout -k 1 30 sudo -u me git commit"),
        ("git commit", "bash -euo pipefail -c 'cd x; sh -lc \"git commit\"'"),
        ("git commit", "git commit -m \"$(cat <<'EOF'\nIt's done (mostly)\nEOF\n)\""),
        ("git push", "git commit -F - <<EOF && git push\nwords\nEOF"),
        ("git push", "if true; then out=$(git push 2>&1); fi"),
        ("git push", "for r in a b; do (git push $r) & done"),
        ("git push --force", "make && git push origin main 2>/dev/null --force"),
        ("git push -f", "git push -uf origin x"),
        ("git push origin main", "git push -u origin main"),
        ("rm -rf", "ls | xargs -n 1 rm -f -r"),
        ("kubectl --context prod", "kubectl delete pod a --context=prod"),
        ("npm install", "npm --prefix web install left-pad"),
        ("gh pr create", "gh -R a/b pr create"),
        ("npm", "npm.cmd test"),
        ("sudo", "sudo ls"),
        ("./scripts/check", "scripts/check --all"),
        ("./scripts/check", "bash scripts/check"),
        ("scripts/check", "cd scripts && ./check"),
        ("scripts/check", '"$ROOT"/scripts/check'),
        ("make test", "make -s V=1 lint test"),
        ("./gradlew test", "./gradlew clean test"),
        ("git checkout --", "git checkout -- a.py"),
        ("git commit", "git status | sort | head # look\ngit add .\ngit commit -m x 2>&1"),
        ("git commit", "ls\n\\git commit"),
        ("git commit --amend", "git commit \\\n  --amend"),
        ("git commit", "git commit -F - <<'EOF' 2>&1 | tail -3\nIt's done\nEOF"),
        ("git push", "git commit -F - <<EOF; git push\nwords\nEOF"),
        ("git commit", "time { git commit; }"),
        ("git commit", "time -p {\n  make\n  git commit\n} 2>&1 | tail"),
        ("git push", "echo é; time for r in a b; do git push $r; done"),
        ("rm -rf", "find . -name build -exec rm -rf {} +"),
        ("git add", "sudo find . -exec touch {} \\; -execdir sh -c 'git add $0' {} ';'"),
    ],
)
def test_a_command_is_found_wherever_it_runs(pattern, line):
    assert matches(pattern, line)


@pytest.mark.parametrize(
    ("pattern", "line"),
    [
        ("git commit", "echo git commit; grep -r 'git commit' . # git commit"),
        ("git commit", "cat <<EOF\ngit commit\nEOF"),
        ("git commit", "git log --grep commit"),
        ("git commit", "git -C commit status"),
        ("git commit", "git commit-tree abc"),
        ("git push", "git --no-pager stash push"),
        ("git push", "git commit -m 'then; git push'"),
        ("git push", "ship() { git push; }"),
        ("git push", "bash deploy.sh -c 'git push'"),
        ("git push --force", "git push --force-with-lease"),
        ("git commit --amend", 'git commit -m "--amend"'),
        ("git commit -n", "git commit -- -n"),
        ("pytest", "uv run pytest"),
        ("npm", "command -v npm; pnpm install"),
        ("kubectl --context prod", "kubectl get pods --context dev"),
        ("gh pr create", "gh pr create --help"),
        ("scripts/test", "test -f a; web/test"),
        ("make test", "make -C test lint"),
        ("./gradlew test", "./gradlew build -x test"),
        ("git checkout --", "git checkout main"),
        ("git push", "cat <<EOF 2>&1 | tail\ngit push\nEOF"),
        ("git push", "echo 'time { git push; }'"),
        ("rm -r", "find . -name rm -exec rm {} \\; -printf -r"),
    ],
)
def test_words_that_do_not_run_it_are_no_match(pattern, line):
    assert not matches(pattern, line)


@given(st.text(max_size=40))
def test_no_quoted_message_changes_what_a_line_runs(message):
    line = f"git commit -m {shlex.quote(f'{message}; git push')}"
    assert not matches("git push", line)


@pytest.mark.parametrize(
    "rest",
    ["'open", "a|" * 20_000, "$(a " * 5_000, "x" * 70_000, "x\n" * 2_000, "eval " * 9 + "a"],
    ids=["unclosed", "pipes", "nested", "huge", "many", "deep"],
)
def test_a_line_that_cannot_be_read_has_no_commands(rest):
    assert commands_in(f"git push; {rest}") == []


@pytest.mark.parametrize(
    ("line", "folders"),
    [
        ("git a; cd x && git b; cd ../y; git c", ["", "x", "x/../y"]),
        ("(cd /x; git a); git b $(cd y && git c)", ["/x", "y", ""]),
        ("cd x; bash -c 'cd y; git a'; git -C z b; git c -C HEAD", ["x/y", "x/z", "x"]),
        ('cd /x; cd "$TOP"; git a; pushd ~/y; git b; popd; git c', ["", "~/y", ""]),
    ],
)
def test_each_command_knows_its_folder(line, folders):
    assert [command.folder for command in commands_in(line) if command.program == "git"] == folders


def stopped(progress, line, check, thread=""):
    return [
        match.missing
        for match in progress.matches(commands_in(line), [check], lambda *_: True)
        if progress.stops(match, thread)
    ]


@pytest.mark.parametrize(
    ("line", "is_stopped"),
    [
        ("gh pr create --title x", True),
        ("gh pr create --draft=false", True),
        ("gh pr create --body '--draft'", True),
        ('gh pr create --body "$(cat notes)"', True),
        ("gh pr create --draft; gh pr create", True),
        ("gh pr create --title x --draft", False),
        ("gh pr create $FLAGS", False),
    ],
)
def test_an_exception_lets_its_command_through(line, is_stopped):
    check = Check("a", ["gh pr create", "!gh pr create --draft"])
    assert bool(stopped(Progress(), line, check)) == is_stopped


def test_run_first_counts_from_the_last_edit_and_within_the_line():
    check, progress = Check("a", ["git commit"], ["make fmt", "make test"], blocks=True), Progress()
    assert stopped(progress, "git commit", check) == []
    progress.note_edit()
    progress.note_run(commands_in("make fmt"), [check])
    assert stopped(progress, "git commit && make test", check) == [["make test"]]
    assert stopped(progress, "make test && git commit", check) == []
    progress.note_edit()
    assert stopped(progress, "git commit", check) == [["make fmt", "make test"]]


@pytest.mark.parametrize(
    ("commands", "run_first", "reason"),
    [
        ([" "], [], "is empty"),
        (["!"], [], "is empty"),
        (["git log | less"], [], "not one plain command"),
        (["make && make test"], [], "not one plain command"),
        (["git push $REMOTE"], [], "not one plain command"),
        (["git commit\ngit push"], [], "not one plain command"),
        (["git commit, git push"], [], "would match nothing"),
        (["git push ..."], [], "would match nothing"),
        (["git push —force"], [], "would match nothing"),
        (["eval '('", "!eval"], [], "nothing would ever be stopped"),
        (["git *"], [], "no wildcard"),
        (["x" * 201], [], "over 200"),
        (["!git push"], [], "all exceptions"),
        (["git push --force", "!git push"], [], "nothing would ever be stopped"),
        (["make"], ["make check"], "would stop `make check`"),
        (["git commit"], ["!make"], "is an exception"),
        ([], ["make check"], "Say which command"),
    ],
)
def test_a_check_that_cannot_work_is_refused_with_the_reason(commands, run_first, reason):
    with refused("invalid", reason):
        refuse_unworkable(clean_commands(commands), clean_commands(run_first, field="run_first"))

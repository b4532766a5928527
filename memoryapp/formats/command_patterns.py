"""Plain commands, such as `git commit`, and whether a command that an agent runs is one of them."""

import re
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from memoryapp.formats.shell import Command, Word, single_command

EXCEPT = "!"
# Whether a flag before a sub-command takes a value can't be told from the line. For these it is known.
_FLAGS_WITH_A_VALUE = {
    "git": {"-C", "-c", "--git-dir", "--work-tree", "--namespace", "--config-env"},
    "gh": {"-R", "--repo"},
}
# These take any number of targets, as in `make lint test`. What follows one of the flags is none.
_BUILD_TOOLS = {"gradle", "gradlew", "make", "mvn", "mvnw", "rake"}
_NO_TARGET_AFTER = {"-C", "-f", "-pl", "-x", "--exclude-task"}
_HELP = "--help"
_SHORT_FLAGS = re.compile(r"-[A-Za-z]{1,4}")


class _Argument(NamedTuple):
    text: str
    is_flag: bool
    # The flag that it stands right after, and whether an equals sign joins it to that.
    after: str = ""
    is_joined: bool = False


class Pattern(NamedTuple):
    text: str
    command: Command
    arguments: tuple[_Argument, ...]

    @property
    def program(self) -> str:
        return self.command.program

    def matches(self, command: Command) -> bool:
        """The program, then the pattern's other words in order, and its flags wherever they stand."""
        if command.program != self.program or not _could_be_at(command.path, self.command.path):
            return False
        given = _arguments(command.arguments)
        pairs = {(each.after, each.text) for each in given}
        words = [
            each.text
            for each in self.arguments
            if not each.is_flag and not (each.after and (each.after, each.text) in pairs)
        ]
        flags = [each.text for each in self.arguments if each.is_flag]
        if not _has_flags(given, flags) or (_HELP not in flags and _has_flags(given, [_HELP])):
            return False
        if self.program in _BUILD_TOOLS:
            return {each.text for each in given if each.after not in _NO_TARGET_AFTER} >= set(words)
        return _starts_with(given, words, self.program)


@lru_cache(maxsize=4_096)
def pattern_of(text: str) -> Pattern | None:
    """None where the text, without any leading !, is not one plain command."""
    text = text.removeprefix(EXCEPT).strip()
    command = single_command(text)
    if command is None or not command.program or command.program.startswith(("-", EXCEPT)):
        return None
    return Pattern(text, command, tuple(_arguments(command.arguments)))


def _could_be_at(path: str, wanted: str) -> bool:
    """`scripts/test` is neither `test` nor `web/test`, but it is `./test` after a `cd`."""
    if "/" not in wanted or "/" not in path:
        return "/" not in wanted
    ours, theirs = (
        [part for part in each.split("/")[-2::-1] if part not in ("", ".", "..", "~") and "$" not in part]
        for each in (path, wanted)
    )
    return all(one == other for one, other in zip(ours, theirs, strict=False))


def _arguments(words: Sequence[Word]) -> list[_Argument]:
    arguments, after, has_flags = [], "", True
    for word in words:
        # In `-m "--amend"` the quoted word is a message.
        is_flag = (
            has_flags and word.text.startswith("-") and word.text != "-" and not (word.is_quoted and after)
        )
        name, equals, value = word.text.partition("=")
        if is_flag and word.text == "--":
            has_flags = False
        if is_flag and value != "false":
            arguments += [_Argument(name, True), *[_Argument(value, False, name, True)] * bool(equals)]
        elif not is_flag:
            arguments.append(_Argument(word.text, False, after))
        after = word.text if is_flag and has_flags and not equals else ""
    return arguments


def _has_flags(given: Sequence[_Argument], wanted: Sequence[str]) -> bool:
    """Short flags count apart or together: -rf, -fr and -r -f are the same."""
    flags = {each.text for each in given if each.is_flag}
    letters = {letter for flag in flags if _SHORT_FLAGS.fullmatch(flag) for letter in flag}
    return all(flag in flags or (_SHORT_FLAGS.fullmatch(flag) and letters >= set(flag)) for flag in wanted)


def _starts_with(given: Sequence[_Argument], words: Sequence[str], program: str) -> bool:
    known, found = _FLAGS_WITH_A_VALUE.get(program), 0
    for each in given:
        if found == len(words):
            break
        if each.is_flag or each.is_joined or (known and not found and each.after in known):
            continue
        if each.text == words[found]:
            found += 1
        elif not each.after or each.after.startswith("--no-") or (known and not found):
            return False
    return found == len(words)

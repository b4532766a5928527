"""A note's check as a sentence, and the commands that a note's text quotes."""

import re
from collections.abc import Sequence
from typing import Any, Protocol

from memoryapp.formats.checks import COMMAND_LENGTH
from memoryapp.formats.command_patterns import EXCEPT, pattern_of
from memoryapp.formats.note_fields import FIELDS, NoteField, options_of

# They mean something only together, so they are shown, cleared and handed on together.
CHECK_FIELDS = ("commands", "run_first", "on_match")
CHECK_LABEL = "Check"
MOST_QUOTED = 6
_QUOTED = re.compile(r"^```[^\n`]*\n(.*?)\n```|`([^`\n]+)`", re.M | re.S)
# Not a file's name, a constant or a function's.
_STARTS_WITH_A_PROGRAM = re.compile(r"(?:[a-z][a-z0-9-]*|\./\S+)(?: |$)")


class HasCheck(Protocol):
    @property
    def commands(self) -> Any: ...
    @property
    def run_first(self) -> Any: ...
    @property
    def on_match(self) -> Any: ...


def check_of(note: HasCheck) -> dict[str, Any]:
    return {name: getattr(note, name) for name in CHECK_FIELDS}


def no_check() -> dict[str, Any]:
    return {name: FIELDS[name].empty for name in CHECK_FIELDS}


def is_same_rule(one: HasCheck, other: HasCheck) -> bool:
    """Whether two checks differ only in the commands that they stop, so that one could stand for both."""
    rules = [
        ({each for each in note.commands if each.startswith(EXCEPT)}, set(note.run_first), note.on_match)
        for note in (one, other)
    ]
    return rules[0] == rules[1]


def conditions_of(note: HasCheck) -> dict[NoteField, Any]:
    """The options that are set, but for those that the sentence words."""
    return {option: value for option, value in options_of(note).items() if option.name not in CHECK_FIELDS}


def check_sentence(note: HasCheck) -> str:
    """Such as "Before `git commit`, run `make check`. If not: remind.", or "" for a note without a check."""
    if not (stopped := _stopped(note)):
        return ""
    if note.run_first:
        return f"Before {stopped}, run {_listed(note.run_first, 'and')}. If not: {note.on_match}."
    return f"Before {stopped}: {note.on_match}."


def check_outcome(note: HasCheck) -> str:
    """The same at length, for someone who is writing it."""
    if not (stopped := _stopped(note)):
        return ""
    verb = "have" if len(note.run_first) > 1 else "has"
    unless = (
        f", unless {_listed(note.run_first, 'and')} {verb} run since its last edit" if note.run_first else ""
    )
    then = "Every try is stopped." if note.on_match == "block" else "Its next try goes through."
    return f"Before {stopped}, the agent is stopped and reads this note{unless}. {then}"


def with_exceptions(items: Sequence[str], exceptions: Sequence[str]) -> str:
    return _listed(items, "or") + (f" (but not {_listed(exceptions, 'or')})" if exceptions else "")


def _stopped(note: HasCheck) -> str:
    commands = [each for each in note.commands if not each.startswith(EXCEPT)]
    exceptions = [each.removeprefix(EXCEPT) for each in note.commands if each.startswith(EXCEPT)]
    return with_exceptions(commands, exceptions) if commands else ""


def quoted_commands(text: str) -> list[str]:
    """What stands in backticks or in a code block, and could be one of a check's commands."""
    lines = (line.strip() for block, span in _QUOTED.findall(text) for line in (block or span).split("\n"))
    usable = (
        line
        for line in lines
        if _STARTS_WITH_A_PROGRAM.match(line) and len(line) <= COMMAND_LENGTH and "*" not in line
    )
    return [line for line in dict.fromkeys(usable) if pattern_of(line)][:MOST_QUOTED]


def _listed(commands: Sequence[str], conjunction: str) -> str:
    *others, last = (f"`{each}`" for each in commands)
    return f"{', '.join(others)} {conjunction} {last}" if others else last

"""Whether a note stops a shell line. Live sessions and the trial on history both use this."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple
from uuid import UUID

from memoryapp.errors import Code, Refusal
from memoryapp.formats.command_patterns import EXCEPT, Pattern, pattern_of
from memoryapp.formats.shell import Command, commands_in
from memoryapp.formats.wire.blocks import digest
from memoryapp.text import one_line, shorten

MOST_COMMANDS = 20
COMMAND_LENGTH = 200
# Codex's models may edit through the shell.
EDITING_PROGRAM = "apply_patch"
# A list's comma, an ellipsis, or the dash that a word processor makes of a flag's.
_STRAY = re.compile(r"^[^'\"]*?(?P<sign>,(?= )|(?<= )(?:\.\.\.(?!\S)|[…–—]))")


@dataclass(frozen=True)
class Check:
    # The note's id and version.
    key: str
    commands: Sequence[str]
    run_first: Sequence[str] = ()
    blocks: bool = False
    # None for a Global note.
    project: UUID | None = None

    @cached_property
    def patterns(self) -> list[Pattern]:
        return _patterns([each for each in self.commands if not each.startswith(EXCEPT)])

    @cached_property
    def exceptions(self) -> list[Pattern]:
        return _patterns([each for each in self.commands if each.startswith(EXCEPT)])

    @cached_property
    def required(self) -> list[Pattern]:
        return _patterns(self.run_first)

    @property
    def is_plain(self) -> bool:
        """It names no way to run the command that would satisfy it."""
        return not (self.exceptions or self.required)

    def pattern_for(self, command: Command) -> Pattern | None:
        return next((each for each in self.patterns if each.matches(command)), None)

    def excepts(self, command: Command) -> bool:
        """A variable could hold the flag that an exception asks for, and where we are unsure it runs."""
        is_open = any(word.is_open for word in command.arguments)
        return any(
            each.matches(command) or (is_open and each.program == command.program) for each in self.exceptions
        )


# Whether a check holds in the folder where a command runs.
Holds = Callable[[Check, str], bool]


class Match(NamedTuple):
    """A line with a command that the check names."""

    check: Check
    pattern: str
    is_excepted: bool
    # The commands that have not run since the last edit.
    missing: list[str]

    @property
    def is_satisfied(self) -> bool:
        return self.is_excepted or (bool(self.check.required) and not self.missing)


@dataclass
class Progress:
    """What a session has done, with its sub-agents, as far as checks care. It holds no command's text."""

    has_edited: bool = False
    # Digests of the Run first commands that have run since the last edit.
    ran: list[str] = field(default_factory=list)
    # The checks that have reminded since the user's last message, and the plain ones in each thread.
    reminded: list[str] = field(default_factory=list)
    read: dict[str, list[str]] = field(default_factory=dict)

    def note_edit(self) -> None:
        self.has_edited, self.ran = True, []

    def note_run(self, commands: Sequence[Command], checks: Sequence[Check]) -> None:
        for command in commands:
            if command.program == EDITING_PROGRAM:
                self.note_edit()
            done = {digest(each.text) for check in checks for each in check.required if each.matches(command)}
            self.ran += sorted(done - set(self.ran))

    def note_progress(self, *, has_edited: bool, ran: list[str]) -> None:
        """Add what another `Progress` has noted of one line."""
        if has_edited:
            self.note_edit()
        self.ran += [each for each in ran if each not in self.ran]

    def note_message(self) -> None:
        self.reminded = []

    def note_compaction(self, thread: str) -> None:
        self.read.pop(thread, None)

    def note_reminder(self, key: str, *, is_plain: bool, thread: str) -> None:
        (self.read.setdefault(thread, []) if is_plain else self.reminded).append(key)

    def matches(self, commands: Sequence[Command], checks: Sequence[Check], holds: Holds) -> list[Match]:
        """One for each check that names a command of the line: the first that fails it, if any does."""
        programs = {command.program for command in commands}
        found = []
        for check in checks:
            if any(each.program in programs for each in check.patterns):
                matches = list(self._matches(commands, check, holds))
                found += sorted(matches, key=lambda match: (match.is_satisfied, match.is_excepted))[:1]
        return found

    def stops(self, match: Match, thread: str) -> bool:
        check = match.check
        reminded = self.read.get(thread, []) if check.is_plain else self.reminded
        return not match.is_satisfied and (check.blocks or check.key not in reminded)

    def _matches(self, commands: Sequence[Command], check: Check, holds: Holds) -> Iterator[Match]:
        so_far = Progress(self.has_edited, list(self.ran))
        for command in commands:
            if (pattern := check.pattern_for(command)) and holds(check, command.folder):
                due = check.required if so_far.has_edited else []
                missing = [each.text for each in due if digest(each.text) not in so_far.ran]
                yield Match(check, pattern.text, check.excepts(command), missing)
            so_far.note_run([command], [check])


def commands_to_check(line: str, checks: Sequence[Check]) -> list[Command]:
    """The line's commands. One that names none of the checks' programs is not even parsed."""
    programs = {each.program for check in checks for each in (*check.patterns, *check.required)}
    return commands_in(line) if any(program in line for program in (*programs, EDITING_PROGRAM)) else []


def clean_commands(lines: Sequence[str], *, field: str = "commands") -> list[str]:
    """A note's Commands or Run first as they are stored. Each must be one plain command."""
    cleaned = [one_line(line.strip().replace("\n", "; ")).strip("`").strip() for line in lines]
    cleaned = list(
        dict.fromkeys(EXCEPT + each[1:].strip() if each[:1] == EXCEPT else each for each in cleaned)
    )
    if len(cleaned) > MOST_COMMANDS:
        raise Refusal(Code.LIMIT_REACHED, f"A note can list {MOST_COMMANDS} commands here.", field=field)
    for text in cleaned:
        if fault := _fault_in(text, may_be_exception=field == "commands"):
            raise Refusal(Code.INVALID, fault, field=field)
    return cleaned


def refuse_unworkable(commands: Sequence[str], run_first: Sequence[str]) -> None:
    """Call it with both lists cleaned."""
    check = Check("", commands, run_first)
    if run_first and not commands:
        message = "Say which command these must come before, such as `git commit`."
        raise Refusal(Code.INVALID, message, field="commands")
    if commands and not check.patterns:
        message = "These are all exceptions. Add the command that they are exceptions to, without the !."
        raise Refusal(Code.INVALID, message, field="commands")
    for required in check.required:
        for command in commands_in(required.text):
            if (pattern := check.pattern_for(command)) and not check.excepts(command):
                message = (
                    f"`{pattern.text}` would stop `{required.text}`, which has to run first. "
                    f"Name the command more closely, or add the exception `!{required.text}`."
                )
                raise Refusal(Code.INVALID, message, field="run_first")
    if check.patterns and all(check.excepts(each.command) for each in check.patterns):
        message = "The exceptions cover every command here, so nothing would ever be stopped."
        raise Refusal(Code.INVALID, message, field="commands")


def _fault_in(text: str, *, may_be_exception: bool) -> str:
    shown = f"`{shorten(text, 60)}`"
    if not text.removeprefix(EXCEPT):
        return "A command is empty. Write one such as `git commit`, or take it out."
    if len(text) > COMMAND_LENGTH:
        return f"{shown} is over {COMMAND_LENGTH} characters. Its first few words are enough."
    if text.startswith(EXCEPT) and not may_be_exception:
        return f"{shown} is an exception, and those belong with the commands that the note applies to."
    if pattern_of(text) is None:
        return f"{shown} is not one plain command. Leave out pipes, &&, redirections and variables."
    if "*" in text:
        return f"{shown} has a *, which is no wildcard here. A command matches whatever follows it."
    if stray := _STRAY.search(text):
        return f"{shown} has “{stray['sign']}”, so it would match nothing. Write one command, as it is typed."
    return ""


def _patterns(texts: Sequence[str]) -> list[Pattern]:
    return [pattern for text in texts if (pattern := pattern_of(text))]

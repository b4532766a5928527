"""Trying a check on recorded sessions, with the code that judges live ones."""

import json
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from functools import cache, partial, reduce
from heapq import nlargest
from operator import or_
from typing import Any, NamedTuple
from uuid import UUID

from django.db.models import Q, QuerySet
from django.db.models.functions import Substr

from memoryapp.checks.places import Places
from memoryapp.clients.hooks import Hooks
from memoryapp.clients.table import all_hooks
from memoryapp.formats.checks import (
    EDITING_PROGRAM,
    Check,
    Progress,
    clean_commands,
    commands_to_check,
    refuse_unworkable,
)
from memoryapp.formats.shell import folder_from
from memoryapp.memory.agents.history import conversations_in
from memoryapp.memory.paths import checkout_root
from memoryapp.models import Conversation, Memory, OnMatch, Project, Record
from memoryapp.text import counted

EXAMPLES = 5
EXAMPLE_LENGTH = 300


class Example(NamedTuple):
    at: datetime
    command: str
    conversation_id: UUID
    # Its record's place in that conversation.
    position: int
    is_stopped: bool


@dataclass
class Trial:
    """The first two count shell calls."""

    matched: int = 0
    stopped: int = 0
    conversations: int = 0
    # The latest matches, newest first.
    examples: list[Example] = field(default_factory=list)

    @property
    def sentence(self) -> str:
        if not self.matched:
            return "It matches no command in your recorded sessions."
        where = counted(self.conversations, "conversation")
        matched = counted(self.matched, "command")
        return f"It matches {matched} in {where}, and would have stopped {self.stopped:,}."

    def as_json(self) -> dict[str, Any]:
        examples = [
            {
                "command": each.command,
                "conversation": str(each.conversation_id),
                "at": each.at.isoformat(),
                "stopped": each.is_stopped,
            }
            for each in self.examples
        ]
        return {**vars(self), "examples": examples}


class _Session(NamedTuple):
    # A sub-agent's own log counts under its parent's, in a thread of its own.
    parent: str
    thread: str
    hooks: Hooks
    folder: str
    project_folders: list[str]


class _Step(NamedTuple):
    at: datetime
    position: int
    conversation_id: UUID
    thread: str
    kind: str
    tool: str = ""
    call_id: str = ""
    arguments: str = ""


def try_check(
    *,
    memory: Memory,
    commands: Sequence[str],
    run_first: Sequence[str] = (),
    on_match: str = OnMatch.REMIND,
    project: Project | None = None,
) -> Trial:
    """On a project's sessions, or on all. A project that is not saved yet stands for its folder."""
    commands, run_first = clean_commands(commands), clean_commands(run_first, field="run_first")
    refuse_unworkable(commands, run_first)
    check = Check("trial", commands, run_first, on_match == OnMatch.BLOCK, project.pk if project else None)
    if not check.patterns:
        return Trial()
    conversations = _conversations(memory, project)
    sessions = _sessions(conversations)
    records = Record.objects.filter(conversation__in=conversations).order_by()
    by_parent: dict[str, list[_Step]] = defaultdict(list)
    for step in _steps(records, check):
        if session := sessions.get(step.conversation_id):
            by_parent[session.parent].append(step)
    errors = records.filter(kind=Record.Kind.TOOL_RESULT, data__is_error=True)
    failures = {
        str(call_id): text for call_id, text in errors.values_list("data__id", Substr("text", 1, 100))
    }

    found: dict[object, tuple[str, Example]] = {}
    places = Places(memory)
    for parent, steps in sorted(by_parent.items(), key=lambda each: max(each[1]).at):
        for step, example in _matches(sorted(steps), check, sessions, failures, places):
            # A fork repeats its parent's calls.
            found.setdefault((step.call_id, step.arguments) if step.call_id else step, (parent, example))
    examples = [example for _, example in found.values()]
    return Trial(
        matched=len(examples),
        stopped=sum(each.is_stopped for each in examples),
        conversations=len({parent for parent, _ in found.values()}),
        examples=nlargest(EXAMPLES, examples),
    )


def _conversations(memory: Memory, project: Project | None) -> QuerySet[Conversation]:
    found = conversations_in(project) if project else memory.conversations.all()
    return found.filter(client__in=all_hooks(), private=False)


def _sessions(conversations: QuerySet[Conversation]) -> dict[UUID, _Session]:
    hooks, root_of, sessions = all_hooks(), cache(checkout_root), {}
    rows = conversations.values_list(
        "pk", "external_id", "client", "log__folder", "project__path", "project__other_paths"
    )
    for pk, external_id, client, folder, path, other_paths in rows:
        parent, _, thread = external_id.partition("/")
        folders = [folder and (root_of(folder) or folder), path, *(other_paths or ())]
        sessions[pk] = _Session(parent or str(pk), thread, hooks[client], folder or path or "", folders)
    return sessions


def _steps(records: QuerySet[Record], check: Check) -> Iterator[_Step]:
    """The user's messages, compactions, and the tool calls that could bear on the check."""
    places = ("created_at", "position", "conversation_id", "thread", "kind")
    for row in records.filter(kind__in=[Record.Kind.USER, Record.Kind.COMPACTION]).values_list(*places):
        yield _Step(*row)
    hooks = all_hooks().values()
    programs = {EDITING_PROGRAM, *(each.program for each in (*check.patterns, *check.required))}
    wanted = Q(data__name__in=[name for each in hooks for name in each.logged_shell_tools])
    # Recorded arguments are JSON, which may spell other letters differently.
    if all(program.isascii() for program in programs):
        wanted &= reduce(or_, (Q(text__contains=program) for program in programs))
    if check.required:
        wanted |= Q(data__name__in=[name for each in hooks for name in each.edit_tools])
    calls = records.filter(wanted, kind=Record.Kind.TOOL_CALL)
    for *place, data, text in calls.values_list(*places, "data", "text").iterator():
        yield _Step._make([*place, data["name"], str(data.get("id", "")), text])


def _matches(
    steps: list[_Step], check: Check, sessions: dict[UUID, _Session], failures: dict[str, str], places: Places
) -> Iterator[tuple[_Step, Example]]:
    progress = Progress()
    for step in steps:
        session = sessions[step.conversation_id]
        thread = step.thread or session.thread
        if step.kind == Record.Kind.COMPACTION:
            progress.note_compaction(thread)
        elif step.kind == Record.Kind.USER and not thread:
            progress.note_message()
        elif step.kind == Record.Kind.TOOL_CALL:
            line, paths, start = session.hooks.action_of(step.tool, _arguments(step), session.folder)
            if paths and step.call_id not in failures and places.holds_any(paths, session.project_folders):
                progress.note_edit()
            commands = commands_to_check(line, [check])
            for match in progress.matches(commands, [check], partial(_holds, places, session, start)):
                if is_stopped := progress.stops(match, thread):
                    progress.note_reminder(check.key, is_plain=check.is_plain, thread=thread)
                if not match.is_excepted:
                    yield (
                        step,
                        Example(
                            step.at, line[:EXAMPLE_LENGTH], step.conversation_id, step.position, is_stopped
                        ),
                    )
            if step.call_id not in failures or not failures[step.call_id].startswith(session.hooks.never_ran):
                progress.note_run(commands, [check])


def _holds(places: Places, session: _Session, start: str, check: Check, folder: str) -> bool:
    """A log does not say where the shell stood, so `cd ..` is taken for a way back from a subfolder."""
    folder = folder_from(start, folder)
    if not check.project or set(folder.split("/")) <= {"", ".", ".."}:
        return True
    return not places.are_apart(session.folder, folder_from(session.folder, folder))


def _arguments(step: _Step) -> Any:
    try:
        return json.loads(step.arguments)
    except (ValueError, RecursionError):
        return {"command": step.arguments}

"""A chat's records as the messages of its next request.

The same records always give the same messages, so each request extends the one before it. Only a
compaction or a withdrawn note changes what came earlier.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from uuid import UUID

from django.db.models import Q

from memoryapp.chat.requests import prompts
from memoryapp.context.figures import main_compactions
from memoryapp.formats import memory_block
from memoryapp.llm.types import Message, ToolCall
from memoryapp.models import Compaction, Conversation, Note, NoteVersion, Record, Why
from memoryapp.text import estimate_tokens
from memoryapp.tools.registry import why_returned

Kind = Record.Kind
_TOKENS_AROUND_A_MESSAGE = 4


@dataclass(frozen=True)
class Slot:
    """A message's place in the request."""

    message: Message
    # Names a message that can carry a block of memory.
    anchor: str = ""


@dataclass(frozen=True)
class History:
    """The last compaction, and the records that it has not covered and no Retry has set aside."""

    compaction: Compaction | None
    records: list[Record]

    @property
    def summary(self) -> str:
        return self.compaction.summary if self.compaction else ""


def load_history(conversation: Conversation) -> History:
    compaction = main_compactions(conversation).last()
    spoken = Q(kind__in=[Kind.USER, Kind.ASSISTANT, Kind.TOOL_CALL, Kind.TOOL_RESULT])
    records = conversation.records.filter(
        spoken | Q(kind=Kind.INJECTION, data__has_key="inline"),
        position__gt=compaction.through_position if compaction else 0,
        replaced_by=None,
    )
    return History(compaction, list(records))


def split_into_turns(records: Iterable[Record]) -> list[list[Record]]:
    """Each starts at a message of the user's, so a cut between two never parts a call from its result."""
    turns: list[list[Record]] = []
    for record in records:
        if record.kind == Kind.USER or not turns:
            turns.append([])
        turns[-1].append(record)
    return turns


def notes_still_shown(conversation: Conversation, records: Sequence[Record]) -> dict[tuple[str, int], Note]:
    """Of the note versions in tool results, those that the user has not withdrawn since."""
    shown = {(note_id, number) for record in records for note_id, number in record.data.get("notes", ())}
    if not shown or not conversation.memory.enabled:
        return {}
    notes = conversation.memory.notes.searchable().in_reach_of(conversation.project)
    current = notes.in_bulk({UUID(note_id) for note_id, _ in shown})
    versions = NoteVersion.objects.filter(note__in=current).values_list("note_id", "number", "text")
    return {
        (str(note_id), number): current[note_id]
        for note_id, number, text in versions
        if (str(note_id), number) in shown and text == current[note_id].text
    }


def why_shown(records: Sequence[Record], notes: dict[tuple[str, int], Note]) -> dict[UUID, Why]:
    return {
        notes[note_id, number].pk: why_returned(record.data.get("name", ""))
        for record in records
        for note_id, number in record.data.get("notes", ())
        if (note_id, number) in notes
    }


def slots_of(
    records: Sequence[Record], *, notes: dict[tuple[str, int], Note], with_tools: bool
) -> list[Slot]:
    slots: list[Slot] = []
    for turn in split_into_turns(records):
        # What we add comes before the user's words, so that those are the last thing the model reads.
        slots += (Slot(Message("user", record.text)) for record in turn if record.kind == Kind.INJECTION)
        steps = list(_steps(turn))
        if steps and steps[0][0].data.get("typed"):
            slots += _step_slots(steps.pop(0), notes, with_tools=False)
        if turn[0].kind == Kind.USER:
            slots.append(Slot(Message("user", turn[0].text), anchor=str(turn[0].position)))
        for step in steps:
            slots += _step_slots(step, notes, with_tools)
    return slots


def with_blocks(slots: Iterable[Slot], blocks: dict[str, str]) -> Iterator[Message]:
    for slot in slots:
        message, block = slot.message, blocks.get(slot.anchor)
        if block and message.role == "tool":
            # Some servers refuse a user message straight after a tool result.
            yield replace(message, text=f"{message.text}\n{block}")
        else:
            yield from [Message("user", block), message] if block else [message]


def tokens_of(messages: Iterable[Message]) -> int:
    return sum(
        _TOKENS_AROUND_A_MESSAGE
        + estimate_tokens(message.text)
        + sum(estimate_tokens(call.name + call.arguments) for call in message.tool_calls)
        for message in messages
    )


def _steps(turn: Iterable[Record]) -> Iterator[list[Record]]:
    """One reply with its tool calls and their results."""
    step: list[Record] = []
    for record in turn:
        if record.kind in (Kind.USER, Kind.INJECTION):
            continue
        if step and record.kind != Kind.TOOL_RESULT and record.call_id != step[0].call_id:
            yield step
            step = []
        step.append(record)
    if step:
        yield step


def _step_slots(step: list[Record], notes: dict[tuple[str, int], Note], with_tools: bool) -> Iterator[Slot]:
    text = "".join(record.text for record in step if record.kind == Kind.ASSISTANT)
    calls = [record for record in step if record.kind == Kind.TOOL_CALL]
    results = {record.data["id"]: record for record in step if record.kind == Kind.TOOL_RESULT}
    # A command that the user typed was no call of the model's, and is told to it as news.
    as_calls = with_tools and not any(call.data.get("typed") for call in calls)
    if text or as_calls:
        tool_calls = tuple(
            ToolCall(call.data["id"], call.data["name"], call.text) for call in calls if as_calls
        )
        yield Slot(Message("assistant", text, tool_calls, thinking=step[0].data.get("thinking")))
    for call in calls:
        result = results.get(call.data["id"])
        said = _result_text(result, notes) if result else prompts.UNANSWERED_CALL
        if as_calls:
            is_error = result is None or bool(result.data.get("is_error"))
            message = Message("tool", said, tool_call_id=call.data["id"], is_error=is_error)
        else:
            about = "the user's next message" if call.data.get("typed") else f"your {call.data['name']} call"
            message = Message("user", prompts.tagged("notice", f"What came of {about}: {said}"))
        yield Slot(message, anchor=str(call.position))


def _result_text(result: Record, notes: dict[tuple[str, int], Note]) -> str:
    shown = [(note_id, number) for note_id, number in result.data.get("notes", ())]
    standing = [notes[version] for version in shown if version in notes]
    if len(standing) == len(shown):
        return result.text
    return f"{result.data['message']} {prompts.WITHDRAWN}\n{memory_block.render(standing)}".rstrip()

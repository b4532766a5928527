"""A conversation's ledger: which notes its context holds, checked against the notes as they are now."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple
from uuid import UUID

from django.db import connection

from memoryapp.models import Conversation, Ledger, NoteVersion
from memoryapp.recall.entries import Entry
from memoryapp.text import storable

_REMEMBERED_CHARACTERS = 300


class Injection(NamedTuple):
    note_id: UUID
    version: int
    anchor: str = ""


def open_ledger(conversation: Conversation, *, replayed: bool, thread: str = "") -> Ledger:
    """The stored ledger, or a new one that is not saved yet."""
    key = {"conversation": conversation, "replayed": replayed, "thread": storable(thread)[:255]}
    return Ledger.objects.filter(**key).first() or Ledger(**key)


def injections_of(ledger: Ledger) -> list[Injection]:
    return [Injection(UUID(row["id"]), row["version"], row["anchor"]) for row in ledger.injections or ()]


def message_before(ledger: Ledger, message: str) -> str:
    """The user's previous message. A turn with tool calls brings the same message several times."""
    earlier: list[str] = [text for text in ledger.recent_messages if text != _ending(message)]
    return earlier[-1] if earlier else ""


def split_withdrawn(
    injections: Iterable[Injection], sendable: dict[UUID, Entry]
) -> tuple[list[Injection], list[Injection]]:
    """Those that still stand, and those withdrawn. A version that reads the same withdraws nothing."""
    standing, withdrawn = [], []
    for injection in injections:
        note = sendable.get(injection.note_id)
        if note and (note.version == injection.version or _reads_as(note, injection.version)):
            standing.append(injection._replace(version=note.version))
        else:
            withdrawn.append(injection)
    return standing, withdrawn


def save_ledger(ledger: Ledger, injections: Sequence[Injection], *, message: str) -> None:
    """Call it inside a write transaction."""
    from memoryapp.recall.queries import has_subject

    if not ledger.replayed:
        injections = [*injections, *_delivered_meanwhile(ledger, injections)]
    ledger.injections = [
        {"id": str(note_id), "version": version, "anchor": anchor} for note_id, version, anchor in injections
    ]
    if has_subject(_ending(message)):
        ledger.recent_messages = [message_before(ledger, message), _ending(message)]
    ledger.pk = None
    Ledger.objects.bulk_create(
        [ledger],
        update_conflicts=True,
        unique_fields=["conversation", "replayed", "thread"],
        update_fields=["injections", "recent_messages"],
    )


def _delivered_meanwhile(ledger: Ledger, ours: Sequence[Injection]) -> list[Injection]:
    """What a parallel request gave the same client. Were it lost, it could never be retracted."""
    if connection.features.has_select_for_update:
        Conversation.objects.select_for_update(no_key=True).filter(pk=ledger.conversation_id).exists()
    same = Ledger.objects.filter(conversation=ledger.conversation_id, replayed=False, thread=ledger.thread)
    stored = [Ledger(injections=rows) for rows in same.values_list("injections", flat=True)]
    known = {injection.note_id for injection in (*injections_of(ledger), *ours)}
    return [each for other in stored for each in injections_of(other) if each.note_id not in known]


def _reads_as(note: Entry, version: int) -> bool:
    same = NoteVersion.objects.filter(note_id=note.id, number=version, text=note.text, noted_on=note.noted_on)
    return same.exists()


def _ending(message: str) -> str:
    return storable(message[-_REMEMBERED_CHARACTERS:])

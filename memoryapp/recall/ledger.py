"""A conversation's ledger: which notes its context holds, checked against the notes as they are now."""

from collections.abc import Iterable, Sequence, Set
from typing import Any, NamedTuple
from uuid import UUID

from django.db import connection

from memoryapp.models import Conversation, Ledger, NoteVersion
from memoryapp.models.transactions import write_transaction
from memoryapp.recall.entries import Entry
from memoryapp.text import storable

# The anchor of what stands ahead of every message, and of all that a client keeps for itself.
OPENING = ""
_REMEMBERED_CHARACTERS = 300


class Placement(NamedTuple):
    """A note's version in the context, and the message that it stands beside."""

    note_id: UUID
    version: int
    anchor: str = OPENING


class LedgerDraft:
    """The ledger as one request found it and will leave it. Without a conversation, nothing is kept."""

    def __init__(self, conversation: Conversation | None, *, replayed: bool, thread: str = "") -> None:
        self._conversation = conversation
        self._key = {"conversation": conversation, "replayed": replayed, "thread": storable(thread)[:255]}
        stored = Ledger.objects.filter(**self._key).first() if conversation else None
        self.is_new = stored is None
        self._found = self._placements = _read(stored.injections if stored else None)
        self._messages: list[str] = stored.recent_messages if stored else []

    def placements_at(self, anchors: Set[str]) -> list[Placement]:
        return [placement for placement in self._found if placement.anchor in anchors]

    def message_before(self, message: str) -> str:
        """The user's previous message. A turn with tool calls brings the same message several times."""
        earlier = [text for text in self._messages if text != _ending(message)]
        return earlier[-1] if earlier else ""

    def update(self, placements: Sequence[Placement], *, message: str) -> None:
        from memoryapp.recall.queries import has_subject

        self._placements = list(placements)
        if self._conversation and has_subject(_ending(message)):
            self._messages = [self.message_before(message), _ending(message)]

    def save(self) -> None:
        """Call it inside a write transaction."""
        if self._conversation is None:
            return
        meanwhile = [] if self._key["replayed"] else self._delivered_meanwhile(self._conversation)
        rows = [
            {"id": str(note_id), "version": version, "anchor": anchor}
            for note_id, version, anchor in self._placements + meanwhile
        ]
        Ledger.objects.bulk_create(
            [Ledger(**self._key, injections=rows, recent_messages=self._messages)],
            update_conflicts=True,
            unique_fields=["conversation", "replayed", "thread"],
            update_fields=["injections", "recent_messages"],
        )

    def _delivered_meanwhile(self, conversation: Conversation) -> list[Placement]:
        """What a parallel request gave the same client. Were it lost, it could never be retracted."""
        if connection.features.has_select_for_update:
            Conversation.objects.select_for_update(no_key=True).filter(pk=conversation.pk).exists()
        stored = Ledger.objects.filter(**self._key).values_list("injections", flat=True).first()
        known = {placement.note_id for placement in self._found + self._placements}
        return [placement for placement in _read(stored) if placement.note_id not in known]


def reset_ledger(conversation: Conversation, *, replayed: bool) -> None:
    """After the history was compacted or cleared: every note is due again."""
    ledgers = conversation.ledgers.filter(replayed=replayed)
    with write_transaction():
        if replayed:
            ledgers.delete()
        else:
            ledgers.update(injections=[])


def split_withdrawn(
    placements: Iterable[Placement], sendable: dict[UUID, Entry]
) -> tuple[list[Placement], list[Placement]]:
    """Those that still stand, and those withdrawn. A version that reads the same withdraws nothing."""
    standing, withdrawn = [], []
    for placement in placements:
        note = sendable.get(placement.note_id)
        if note and (note.version == placement.version or _reads_as(note, placement.version)):
            standing.append(placement._replace(version=note.version))
        else:
            withdrawn.append(placement)
    return standing, withdrawn


def _read(rows: list[dict[str, Any]] | None) -> list[Placement]:
    return [Placement(UUID(row["id"]), row["version"], row["anchor"]) for row in rows or ()]


def _reads_as(note: Entry, version: int) -> bool:
    same = NoteVersion.objects.filter(note_id=note.id, number=version, text=note.text, noted_on=note.noted_on)
    return same.exists()


def _ending(message: str) -> str:
    return storable(message[-_REMEMBERED_CHARACTERS:])

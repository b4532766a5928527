"""A conversation's ledger: which notes its context holds, checked against the notes as they are now."""

from collections.abc import Iterable, Sequence, Set
from typing import Any, NamedTuple, TypedDict
from uuid import UUID

from django.db import connection

from memoryapp.models import Conversation, Ledger, NoteVersion
from memoryapp.models.deferred import waiting_writes, write_soon
from memoryapp.models.transactions import write_transaction
from memoryapp.recall.snapshots import Snapshot
from memoryapp.text import storable

# The anchor of what stands ahead of every message, and of the blocks that a client keeps for itself.
OPENING = ""
# The anchor of what a tool call returned to such a client.
TOOL_RESULT = "tool"
_REMEMBERED_CHARACTERS = 300

Row = dict[str, Any]


class Placement(NamedTuple):
    """A note's version in the context, and the message that it stands beside."""

    note_id: UUID
    version: int
    anchor: str = OPENING
    # It is in the index: by its title, unless it stands there whole.
    listed: bool = False
    whole: bool = False

    def as_row(self) -> Row:
        row = {"id": str(self.note_id), "version": self.version, "anchor": self.anchor}
        return row | {name: True for name in ("listed", "whole") if getattr(self, name)}


class IndexState(TypedDict):
    """How the index stood when it was given."""

    anchor: str
    # The notes that did not fit.
    more: int
    revision: int


class LedgerChange(TypedDict, total=False):
    """What one request does to a ledger, as JSON. Those of parallel requests add up."""

    key: Row
    # Start from nothing.
    clear: bool
    removed: list[Row]
    added: list[Row]
    index: IndexState | None
    messages: list[str]


class LedgerDraft:
    """The ledger as one request finds it. Without a conversation it is empty, and nothing is kept."""

    def __init__(self, conversation: Conversation | None, *, replayed: bool, thread: str = "") -> None:
        self._key = _key(conversation, replayed, thread) if conversation else None
        waiting = waiting_writes(change_ledger) if conversation and not replayed else []
        stored = Ledger.objects.filter(**self._key).first() if self._key else None
        self.is_new, self.is_replayed = stored is None, replayed
        self._ledger = stored or Ledger()
        for arguments in waiting:
            if arguments["change"]["key"] == self._key:
                _apply(arguments["change"], self._ledger)
        rows = self._ledger.injections or ()
        self._found = [
            Placement(UUID(row["id"]), row["version"], row["anchor"], "listed" in row, "whole" in row)
            for row in rows
        ]

    def placements_at(self, anchors: Set[str]) -> list[Placement]:
        return [placement for placement in self._found if placement.anchor in anchors]

    def index_at(self, anchors: Set[str]) -> IndexState | None:
        index: IndexState | None = self._ledger.index
        return index if index and index["anchor"] in anchors else None

    def message_before(self, message: str) -> str:
        """The user's previous message. A turn with tool calls brings the same message several times."""
        earlier: list[str] = [text for text in self._ledger.recent_messages if text != _ending(message)]
        return earlier[-1] if earlier else ""

    def change_to(
        self, placements: Sequence[Placement], *, index: IndexState | None, message: str
    ) -> LedgerChange | None:
        from memoryapp.recall.queries import has_subject

        if self._key is None:
            return None
        # A replay must keep its order, and has no parallel requests to allow for.
        before = set() if self._key["replayed"] else set(self._found)
        change = LedgerChange(
            key=self._key,
            clear=self._key["replayed"],
            removed=[placement.as_row() for placement in before - set(placements)],
            added=[placement.as_row() for placement in placements if placement not in before],
        )
        if change["clear"] or index != self._ledger.index:
            change["index"] = index
        if has_subject(_ending(message)):
            change["messages"] = [self.message_before(message), _ending(message)]
        return change


def change_ledger(*, change: LedgerChange) -> None:
    """Call it inside a write transaction."""
    key = change["key"]
    if connection.features.has_select_for_update and not key["replayed"]:
        Conversation.objects.select_for_update(no_key=True).filter(pk=key["conversation_id"]).exists()
    ledger = Ledger(**key) if change.get("clear") else Ledger.objects.filter(**key).first() or Ledger(**key)
    _apply(change, ledger)
    ledger.pk = None
    Ledger.objects.bulk_create(
        [ledger],
        update_conflicts=True,
        unique_fields=["conversation", "replayed", "thread"],
        update_fields=["injections", "index", *(["recent_messages"] if "messages" in change else [])],
    )


def reverse_of(change: LedgerChange) -> LedgerChange:
    """For what a client turned out not to have taken."""
    reverse = LedgerChange(key=change["key"], removed=change["added"], added=change["removed"])
    return reverse | {"index": None} if change.get("index") else reverse


def record_tool_result(conversation: Conversation, notes: Iterable[Snapshot]) -> None:
    """A client was handed these. They are not sent again, and are retracted like any others."""
    added = [Placement(note.id, note.version, TOOL_RESULT).as_row() for note in notes]
    write_soon(change_ledger, change=LedgerChange(key=_key(conversation, False), added=added))


def reset_ledger(conversation: Conversation, *, replayed: bool, thread: str = "") -> None:
    """After the history was compacted or cleared: every note is due again."""
    if replayed:
        with write_transaction():
            conversation.ledgers.filter(replayed=True).delete()
    else:
        write_soon(change_ledger, change=LedgerChange(key=_key(conversation, False, thread), clear=True))


def split_withdrawn(
    placements: Iterable[Placement], sendable: dict[UUID, Snapshot]
) -> tuple[list[Placement], list[Placement]]:
    """Those that still stand, and those withdrawn. A version that reads the same withdraws nothing."""
    standing, withdrawn = [], []
    for placement in placements:
        note = sendable.get(placement.note_id)
        if note and (note.version == placement.version or _reads_as(note, placement)):
            standing.append(placement._replace(version=note.version))
        else:
            withdrawn.append(placement)
    return standing, withdrawn


def _key(conversation: Conversation, replayed: bool, thread: str = "") -> Row:
    return {"conversation_id": str(conversation.pk), "replayed": replayed, "thread": storable(thread)[:255]}


def _apply(change: LedgerChange, ledger: Ledger) -> None:
    if change.get("clear"):
        ledger.injections, ledger.index = [], None
    added = change.get("added", [])
    gone = {(row["id"], "listed" in row) for row in change.get("removed", []) + added}
    kept = [row for row in ledger.injections or () if (row["id"], "listed" in row) not in gone]
    ledger.injections = kept + added
    ledger.index = change.get("index", ledger.index)
    ledger.recent_messages = change.get("messages", ledger.recent_messages)


def _reads_as(note: Snapshot, placement: Placement) -> bool:
    is_title = placement.listed and not placement.whole
    shown = {"title": note.title} if is_title else {"text": note.text, "noted_on": note.noted_on}
    return NoteVersion.objects.filter(note_id=note.id, number=placement.version, **shown).exists()


def _ending(message: str) -> str:
    return storable(message[-_REMEMBERED_CHARACTERS:])

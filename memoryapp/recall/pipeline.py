"""What the two kinds of recall share: who it is for, the steps, and the result with its receipt."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any
from uuid import UUID

from memoryapp import limits
from memoryapp.errors import Code, Refusal
from memoryapp.formats import memory_block
from memoryapp.formats.file_patterns import files_named_in, relative_paths
from memoryapp.formats.memory_block import Index
from memoryapp.formats.redaction import redact
from memoryapp.models import Agent, Conversation, Memory, Project, Receipt, Why
from memoryapp.models.deferred import write_soon
from memoryapp.models.transactions import write_transaction
from memoryapp.recall.candidates import find_candidates
from memoryapp.recall.index import Listing
from memoryapp.recall.ledger import (
    OPENING,
    TOOL_RESULT,
    LedgerChange,
    LedgerDraft,
    Placement,
    change_ledger,
    split_withdrawn,
)
from memoryapp.recall.receipts import ReceiptDraft, draft_receipt, save_receipt
from memoryapp.recall.selection import Selection, room_for_index, select
from memoryapp.recall.snapshots import Snapshot
from memoryapp.text import estimate_tokens

# Notes, each with the anchor of the message that it stands beside.
Layout = list[tuple[Snapshot, str]]
_ORIGIN = ("memory", "project", "conversation", "agent", "channel")


@dataclass(frozen=True, kw_only=True)
class Recipient:
    """The context that notes are recalled into."""

    memory: Memory
    project: Project | None = None
    # It moves between folders. It then keeps the notes of those that it has left, and `home` stays in reach.
    roams: bool = False
    home: Project | None = None
    # The files in use that lie in other checkouts, by their project.
    files_elsewhere: Mapping[UUID | None, Sequence[str]] = field(default_factory=dict)
    conversation: Conversation | None = None
    # A sub-agent's id.
    thread: str = ""
    agent: Agent | None = None
    channel: str = Receipt.Channel.API
    # The top of the checkout that it works in, where that is not the project's folder.
    checkout: str = ""
    # The model can call read_memory, so it is given the index.
    can_open_notes: bool = False
    window: int | None = None
    # The fingerprint of each instruction file that it has loaded, by name.
    instruction_files: Mapping[str, str] = field(default_factory=dict)

    @property
    def is_recorded(self) -> bool:
        return self.conversation is None or (self.conversation.is_recorded and not self.conversation.paused)


@dataclass(kw_only=True)
class Recalled(ReceiptDraft):
    # The block to give the model, or "". In a replay, it is the one that follows the system prompt.
    text: str
    # In a replay, the block that goes with each anchor that has one.
    blocks: dict[str, str]
    ledger_change: LedgerChange | None = field(repr=False)
    # Who asked and where, as the receipt's fields.
    origin: dict[str, Any] = field(repr=False)

    def save(self) -> None:
        """Record that the notes went out. It waits for no writer, unless a model call needs the receipt."""
        receipt, change = self.make_receipt(**self.origin), self.ledger_change
        if change and change["key"]["replayed"]:
            with write_transaction(savepoint=False):
                save_receipt(receipt=receipt)
                change_ledger(change=change)
            return
        write_soon(save_receipt, receipt=receipt)
        if change:
            write_soon(change_ledger, change=change)

    def as_json(self) -> dict[str, Any]:
        fields = self.receipt_fields()
        for row, sent in zip(fields["sent"], self.sent, strict=True):
            row["text"] = sent.note.text
            del row["new"]
        fields["listed"] = [{"id": str(note.id), "title": note.title} for note in self.listed]
        return {"text": self.text, **fields, "receipt": str(self.receipt.pk) if self.receipt else None}


class Draft:
    """One request's memory, worked out in steps: make it, `select`, `extend_index`, and `finish`."""

    listing: Listing
    selection: Selection

    def __init__(
        self,
        recipient: Recipient,
        message: str,
        ledger: LedgerDraft,
        *,
        files: Collection[str] = (),
        anchors: Sequence[str] = (),
        in_results: Mapping[UUID, Why] = {},
    ) -> None:
        """Find the candidates, and which of the notes in the context still stand."""
        _check_length(message)
        self._recipient, self._ledger, self._in_results = recipient, ledger, in_results
        self._message = message = redact(message)
        self._present = {OPENING, TOOL_RESULT, *anchors}
        self._placements = ledger.placements_at(self._present)
        project, conversation = recipient.project, recipient.conversation
        roots = [recipient.checkout, project.path if project else ""]
        self._candidates = candidates = find_candidates(
            memory=recipient.memory,
            message=message,
            project=project,
            earlier=ledger.message_before(message),
            files=relative_paths([*files, *files_named_in(message)], roots=roots),
            home=recipient.home,
            roams=recipient.roams,
            files_elsewhere=recipient.files_elsewhere,
            with_index=recipient.can_open_notes,
            instruction_files=recipient.instruction_files,
            in_context=[*(placement.note_id for placement in self._placements), *in_results],
            is_private=conversation is not None and conversation.private,
        )
        for each in self._placements:
            # A note that is out of reach and has changed may have been moved there.
            found = candidates.in_context.get(each.note_id)
            if found and found.why == Why.OTHER_PROJECT and found.note.version != each.version:
                del candidates.in_context[each.note_id]
        whole = [placement for placement in self._placements if not placement.listed]
        returned = {placement.note_id for placement in whole if placement.anchor == TOOL_RESULT}
        notes = candidates.still_sendable | {note.id: note for note in candidates.still_searchable(returned)}
        standing, self.withdrawn = split_withdrawn(whole, notes)
        in_index = [each for each in self._placements if each.whole]
        withdrawn = split_withdrawn(in_index, candidates.still_sendable)[1] + self.withdrawn
        self.withdrawn = list({each.note_id: each for each in withdrawn}.values())
        self._standing: Layout = [(notes[each.note_id], each.anchor) for each in standing]
        self._searched = candidates.still_searchable(in_results.keys() - {each.note_id for each in standing})
        self._index_room = 0

    def select(self, *, keeps_index: bool, relisted: Collection[UUID] = ()) -> None:
        """Share the room between the index that is there, the notes that are there, and new notes."""
        candidates, window = self._candidates, self._recipient.window
        if keeps_index and candidates.index_is_on:
            self._index_room = room_for_index(candidates, window)
        titles = [each for each in self._placements if each.listed and each.note_id not in relisted]
        state = self._ledger.index_at(self._present)
        self.listing = Listing.standing(candidates, state, titles, room=self._index_room)
        candidates.pass_over(self.listing.whole - {note.id for note in self._present_notes})
        self.selection = select(
            candidates,
            in_context=[note for note, _ in self._standing],
            searched=self._searched,
            index_tokens=self.listing.tokens,
            window=window,
        )

    @property
    def _present_notes(self) -> list[Snapshot]:
        return [*(note for note, _ in self._standing), *self._searched]

    @property
    def kept(self) -> Layout:
        """The notes from earlier turns that stay."""
        evicted = {note.id for note in self.selection.evicted}
        return [(note, anchor) for note, anchor in self._standing if note.id not in evicted]

    def extend_index(self, anchor: str, *, fits: Callable[[Index], bool] = lambda index: True) -> None:
        if not (self._recipient.can_open_notes and self._candidates.index_is_on):
            return
        whole = [*(note for note, _ in self.kept), *self.selection.added, *self._searched]
        self.listing.extend(
            self._recipient.memory,
            anchor=anchor,
            in_context={note.id for note in whole},
            room=min(self._index_room - self.listing.tokens, self.selection.spare),
            fits=fits,
        )

    def finish(
        self, blocks: dict[str, str], layout: Layout, *, postponed: Sequence[Placement] = ()
    ) -> Recalled:
        """`layout` is where each note now stands, and `postponed` the retractions that had no room."""
        recipient, searched = self._recipient, self._searched
        receipt = draft_receipt(
            self._candidates,
            self.selection,
            self.listing,
            kept=[note for note, _ in self.kept],
            withdrawn=self.withdrawn,
            replayed=self._ledger.is_replayed,
            is_opening=self._ledger.is_new or not self._message,
            in_results=[(note, self._in_results[note.id]) for note in searched],
        )
        receipt.block_tokens = sum(map(estimate_tokens, [*blocks.values(), memory_block.render(searched)]))
        held = [Placement(note.id, note.version, anchor) for note, anchor in layout]
        keeps_message = self._candidates.memory_is_on and recipient.is_recorded
        return Recalled(
            **vars(receipt),
            text=blocks.pop(OPENING, ""),
            blocks=blocks,
            ledger_change=self._ledger.change_to(
                [*postponed, *held, *self.listing.placements],
                index=self.listing.state,
                message=self._message if keeps_message else "",
            ),
            origin={name: getattr(recipient, name) for name in _ORIGIN},
        )


def _check_length(message: str) -> None:
    if len(message) > limits.MESSAGE_LENGTH:
        raise Refusal(
            Code.TOO_LONG,
            f"The message has {len(message):,} characters, and the limit is {limits.MESSAGE_LENGTH:,}. "
            "Shorten it.",
            field="message",
        )

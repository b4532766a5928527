"""Recall, for every way in: find the candidates, fit them to the room, write the blocks, keep the receipt."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any
from uuid import UUID

from memoryapp import limits
from memoryapp.errors import Code, Refusal
from memoryapp.formats import memory_block
from memoryapp.models import Agent, Conversation, Memory, Project, Receipt, Send, Why
from memoryapp.models.transactions import write_transaction
from memoryapp.recall.candidates import LeftOut, find_candidates
from memoryapp.recall.entries import Entry
from memoryapp.recall.ledger import OPENING, LedgerDraft, Placement, split_withdrawn
from memoryapp.recall.receipts import ReceiptDraft, draft_receipt
from memoryapp.recall.selection import Selection, select


@dataclass(frozen=True)
class Replay:
    """A history that we send ourselves, as the chat and the gateway's Add memory do.

    Each addition stays at the message where it was made, so that a provider's prompt cache survives.
    """

    # Stable, non-empty names for the messages that can carry a block, oldest first. Additions go to the
    # last. A note whose anchor has left the history is forgotten, and can be recalled again.
    anchors: Sequence[str]
    # The notes that stand in the request's tool results.
    searched: Sequence[UUID] = ()
    thread: str = ""


@dataclass(kw_only=True)
class Recalled(ReceiptDraft):
    # The block to give the model, or "". In a replay, it is the one that follows the system prompt.
    text: str
    # In a replay, the block that goes with each anchor that has one.
    blocks: dict[str, str]
    ledger: LedgerDraft = field(repr=False)
    # Who asked and where, as the receipt's fields.
    origin: dict[str, Any] = field(repr=False)

    def save(self) -> None:
        """Record that the notes went out."""
        with write_transaction(savepoint=False):
            self.ledger.save()
            self.save_receipt(**self.origin)

    def as_json(self) -> dict[str, Any]:
        fields = self.receipt_fields()
        for row, sent in zip(fields["sent"], self.sent, strict=True):
            row["text"] = sent.note.text
            del row["new"]
        return {"text": self.text, **fields, "receipt": str(self.receipt.pk) if self.receipt else None}


def recall(
    *,
    memory: Memory,
    message: str,
    project: Project | None = None,
    conversation: Conversation | None = None,
    agent: Agent | None = None,
    channel: str = Receipt.Channel.API,
    replay: Replay | None = None,
    fits: Callable[[str], bool] | None = None,
    window: int | None = None,
    dry_run: bool = False,
) -> Recalled:
    """The memory for the next request. `message` is the user's latest.

    A client that owns its history gets only the notes that its conversation has not had, and any
    retractions. `fits` says whether a block is within its cap; the rest goes with a later message.
    A dry run writes nothing, unless its result is saved.
    """
    _check_length(message)
    ledger = LedgerDraft(conversation, replayed=replay is not None, thread=replay.thread if replay else "")
    anchors, searched = (replay.anchors, replay.searched) if replay else ((), ())
    placements = ledger.placements_at({OPENING, *anchors})
    candidates = find_candidates(
        memory=memory,
        message=message,
        project=project,
        earlier=ledger.message_before(message),
        in_context=[*(placement.note_id for placement in placements), *searched],
    )
    notes = candidates.still_sendable
    standing, withdrawn = split_withdrawn(placements, notes)
    in_blocks = [notes[placement.note_id] for placement in standing]
    only_searched = set(searched) - {note.id for note in in_blocks}
    in_results = [note for note, _ in candidates.in_context.values() if note.id in only_searched]
    selection = select(candidates, in_context=in_blocks, searched=in_results, window=window)
    postponed = _fit_to_cap(selection, withdrawn, fits) if fits else []

    evicted = {note.id for note in selection.evicted}
    layout = [(notes[note_id], anchor) for note_id, _, anchor in standing if note_id not in evicted]
    kept = [note for note, _ in layout]
    for note in selection.added:
        opens = not anchors or (ledger.is_new and note.send == Send.ALWAYS)
        layout.append((note, OPENING if opens else anchors[-1]))
    ledger.update(
        postponed + [Placement(note.id, note.version, anchor) for note, anchor in layout],
        message=message if candidates.memory_is_on else "",
    )

    blocks = _blocks(layout) if replay else {OPENING: _news(selection.added, withdrawn, selection.evicted)}
    receipt = draft_receipt(
        candidates, selection, kept=kept, withdrawn=withdrawn, replayed=bool(replay), searched=in_results
    )
    origin = {"memory": memory, "project": project, "conversation": conversation, "agent": agent}
    recalled = Recalled(
        **vars(receipt),
        text=blocks.pop(OPENING, ""),
        blocks=blocks,
        ledger=ledger,
        origin=origin | {"channel": channel},
    )
    if not dry_run:
        recalled.save()
    return recalled


def _blocks(layout: Sequence[tuple[Entry, str]]) -> dict[str, str]:
    by_anchor: dict[str, list[Entry]] = defaultdict(list)
    for note, anchor in layout:
        by_anchor[anchor].append(note)
    return {anchor: memory_block.render(notes) for anchor, notes in by_anchor.items()}


def _news(notes: Sequence[Entry], withdrawn: Sequence[Placement], evicted: Sequence[Entry]) -> str:
    return memory_block.render(
        notes, withdrawn=[placement.note_id for placement in withdrawn], evicted=[note.id for note in evicted]
    )


def _fit_to_cap(
    selection: Selection, withdrawn: list[Placement], fits: Callable[[str], bool]
) -> list[Placement]:
    """Trim the selection and the retractions in place, and return the retractions that must wait."""
    if fits(_news(selection.added, withdrawn, selection.evicted)):
        return []
    sizes = range(1, len(withdrawn) + 1)
    count = bisect_left(sizes, True, key=lambda size: not fits(_news([], withdrawn[:size], [])))
    postponed = withdrawn[count:]
    del withdrawn[count:]
    sizes = range(1, len(selection.evicted) + 1)
    count = bisect_left(
        sizes, True, key=lambda size: not fits(_news([], withdrawn, selection.evicted[:size]))
    )
    del selection.evicted[count:]

    waiting = {placement.note_id for placement in postponed}
    offered, selection.added = selection.added, []
    for note in offered:
        if note.id not in waiting and fits(_news([*selection.added, note], withdrawn, selection.evicted)):
            selection.added.append(note)
        else:
            selection.crowded_out.append(LeftOut(note, Why.NO_ROOM))
    return postponed


def _check_length(message: str) -> None:
    if len(message) > limits.MESSAGE_LENGTH:
        raise Refusal(
            Code.TOO_LONG,
            f"The message has {len(message):,} characters, and the limit is {limits.MESSAGE_LENGTH:,}. "
            "Shorten it.",
            field="message",
        )

"""Recall, for every way in: find the candidates, fit them to the room, write the blocks, keep the receipt."""

from bisect import bisect_left
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any
from uuid import UUID

from memoryapp import limits
from memoryapp.errors import Code, Refusal
from memoryapp.formats import memory_block
from memoryapp.formats.file_patterns import files_named_in, relative_paths
from memoryapp.formats.memory_block import NO_INDEX, Index
from memoryapp.formats.redaction import redact
from memoryapp.models import Agent, Conversation, Memory, Project, Receipt, Send, Why
from memoryapp.models.deferred import write_soon
from memoryapp.models.transactions import write_transaction
from memoryapp.recall.candidates import LeftOut, find_candidates
from memoryapp.recall.entries import Entry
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
from memoryapp.recall.titles import Listing
from memoryapp.text import estimate_tokens


@dataclass(frozen=True)
class Replay:
    """A history that we send ourselves, as the chat and the gateway's Add memory do.

    Each addition stays at the message where it was made, so that a provider's prompt cache survives.
    """

    # Stable, non-empty names for the messages that can carry a block, oldest first. Additions go to the
    # last. A note whose anchor has left the history is forgotten, and can be recalled again.
    anchors: Sequence[str]
    # The notes that stand in the request's tool results: searched for, or opened.
    in_results: Mapping[UUID, Why] = field(default_factory=dict)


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


def recall(
    *,
    memory: Memory,
    message: str,
    project: Project | None = None,
    conversation: Conversation | None = None,
    thread: str = "",
    agent: Agent | None = None,
    channel: str = Receipt.Channel.API,
    files: Collection[str] = (),
    root: str = "",
    index: bool = False,
    replay: Replay | None = None,
    fits: Callable[[str], bool] | None = None,
    window: int | None = None,
    keeps_message: bool = True,
    dry_run: bool = False,
) -> Recalled:
    """The memory for the next request. `message` is the user's latest.

    `files` are those in use, in a checkout at `root` or in the project's folder. `index` says that the
    model can open notes. A client that owns its history gets only what its conversation has not had, and
    any retractions. `fits` says whether a block is within its cap; the rest goes with a later message.
    A dry run writes nothing, unless its result is saved.
    """
    _check_length(message)
    message = redact(message)
    may_keep_message = keeps_message and (conversation is None or conversation.is_recorded)
    ledger = LedgerDraft(conversation, replayed=replay is not None, thread=thread)
    anchors, in_results = (replay.anchors, replay.in_results) if replay else ([], {})
    present = {OPENING, TOOL_RESULT, *anchors}
    placements = ledger.placements_at(present)
    candidates = find_candidates(
        memory=memory,
        message=message,
        project=project,
        earlier=ledger.message_before(message),
        files=relative_paths(
            [*files, *files_named_in(message)], roots=[root, project.path if project else ""]
        ),
        with_index=index,
        in_context=[*(placement.note_id for placement in placements), *in_results],
        is_private=conversation is not None and conversation.private,
    )
    whole = [placement for placement in placements if not placement.listed]
    returned = {placement.note_id for placement in whole if placement.anchor == TOOL_RESULT}
    notes = candidates.still_sendable | {note.id: note for note in candidates.still_searchable(returned)}
    standing, withdrawn = split_withdrawn(whole, notes)

    # A client keeps an index that it was given, even through a request that asks for none.
    keeps_index = candidates.index_is_on and (index or not replay)
    index_room = room_for_index(candidates, window) if keeps_index else 0
    # It is told to disregard all that was said under a withdrawn id, so that note is listed anew.
    disregarded = set() if replay else {placement.note_id for placement in withdrawn}
    titles = [each for each in placements if each.listed and each.note_id not in disregarded]
    listing = Listing.standing(candidates, ledger.index_at(present), titles, room=index_room)

    in_blocks = [notes[placement.note_id] for placement in standing]
    searched = candidates.still_searchable(in_results.keys() - {note.id for note in in_blocks})
    selection = select(
        candidates, in_context=in_blocks, searched=searched, index_tokens=listing.tokens, window=window
    )
    news = _News(selection, withdrawn, listing, fits or (lambda text: True))
    postponed = news.fit_to_cap() if fits else []

    def anchor_for(opens: bool) -> str:
        return anchors[-1] if anchors and not (opens and ledger.is_new) else OPENING

    evicted = {note.id for note in selection.evicted}
    layout = [(notes[each.note_id], each.anchor) for each in standing if each.note_id not in evicted]
    kept = [note for note, _ in layout]
    layout += [(note, anchor_for(note.send == Send.ALWAYS)) for note in selection.added]
    if index and keeps_index:
        listing.extend(
            memory,
            anchor=anchor_for(True),
            in_context={note.id for note in (*kept, *selection.added, *searched)},
            room=min(index_room - listing.tokens, selection.spare),
            fits=lambda titles: news.fits(news.render(selection.added, titles)),
        )

    blocks = _blocks(layout, listing) if replay else {OPENING: news.render(selection.added, listing.news)}
    receipt = draft_receipt(
        candidates,
        selection,
        listing,
        kept=kept,
        withdrawn=withdrawn,
        replayed=replay is not None,
        in_results=[(note, in_results[note.id]) for note in searched],
    )
    receipt.block_tokens = sum(map(estimate_tokens, [*blocks.values(), memory_block.render(searched)]))
    held = [Placement(note.id, note.version, anchor) for note, anchor in layout]
    origin = {"memory": memory, "project": project, "conversation": conversation, "agent": agent}
    recalled = Recalled(
        **vars(receipt),
        text=blocks.pop(OPENING, ""),
        blocks=blocks,
        ledger_change=ledger.change_to(
            postponed + held + listing.placements,
            index=listing.state,
            message=message if candidates.memory_is_on and may_keep_message else "",
        ),
        origin=origin | {"channel": channel},
    )
    if not dry_run:
        recalled.save()
    return recalled


def _blocks(layout: Sequence[tuple[Entry, str]], listing: Listing) -> dict[str, str]:
    anchors = dict.fromkeys(
        [*(anchor for _, anchor in layout), *(each.anchor for each in listing.placements)]
    )
    return {
        anchor: memory_block.render([note for note, at in layout if at == anchor], index=listing.at(anchor))
        for anchor in anchors
    }


@dataclass
class _News:
    """The block for a client that owns its history."""

    selection: Selection
    withdrawn: list[Placement]
    listing: Listing
    fits: Callable[[str], bool]

    def render(self, notes: Sequence[Entry], index: Index = NO_INDEX) -> str:
        return self._render(notes, self.withdrawn, self.selection.evicted, index)

    def fit_to_cap(self) -> list[Placement]:
        """Trim the selection and the retractions in place, and return the retractions that must wait."""
        selection, withdrawn = self.selection, self.withdrawn
        if self.fits(self.render(selection.added)):
            return []
        count = self._most(len(withdrawn), lambda size: self._render([], withdrawn[:size], []))
        postponed = withdrawn[count:]
        del withdrawn[count:]
        evicted = selection.evicted
        del evicted[self._most(len(evicted), lambda size: self._render([], withdrawn, evicted[:size])) :]

        waiting = {placement.note_id for placement in postponed}
        offered, selection.added = selection.added, []
        for note in offered:
            if note.id not in waiting and self.fits(self.render([*selection.added, note])):
                selection.added.append(note)
            else:
                selection.crowded_out.append(LeftOut(note, Why.NO_ROOM))
        return postponed

    def _most(self, count: int, render: Callable[[int], str]) -> int:
        return bisect_left(range(1, count + 1), True, key=lambda size: not self.fits(render(size)))

    def _render(
        self,
        notes: Sequence[Entry],
        withdrawn: Sequence[Placement],
        evicted: Sequence[Entry],
        index: Index = NO_INDEX,
    ) -> str:
        named = {each.note_id for each in withdrawn} | {title.id for title in index.titles}
        return memory_block.render(
            notes,
            index=index,
            withdrawn=[placement.note_id for placement in withdrawn],
            evicted=[note.id for note in evicted],
            unlisted=[note_id for note_id in self.listing.dropped if note_id not in named],
        )


def _check_length(message: str) -> None:
    if len(message) > limits.MESSAGE_LENGTH:
        raise Refusal(
            Code.TOO_LONG,
            f"The message has {len(message):,} characters, and the limit is {limits.MESSAGE_LENGTH:,}. "
            "Shorten it.",
            field="message",
        )

"""Recall for a client that owns its history: REST, MCP, hooks, the command line and Try a message."""

from bisect import bisect_left
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from memoryapp import limits
from memoryapp.errors import Code, Refusal
from memoryapp.formats import memory_block
from memoryapp.models import Agent, Conversation, Memory, Project, Receipt, Why
from memoryapp.models.transactions import write_transaction
from memoryapp.recall.candidates import LeftOut, find_candidates
from memoryapp.recall.entries import Entry
from memoryapp.recall.injections import (
    Injection,
    injections_of,
    message_before,
    open_ledger,
    save_ledger,
    split_withdrawn,
)
from memoryapp.recall.receipts import Account, draw_up, file_receipt
from memoryapp.recall.selection import Selection, select


@dataclass
class Recalled(Account):
    # The block to give the model, or "" when there is nothing to say.
    text: str = ""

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
    dry_run: bool = False,
    fits: Callable[[str], bool] | None = None,
    window: int | None = None,
) -> Recalled:
    """The notes for a message. In a conversation: only those it has not had, and any retractions.

    `fits` says whether a block is within the client's cap. What does not fit goes with a later message.
    """
    _check_length(message)
    ledger = open_ledger(conversation, replayed=False) if conversation else None
    delivered = injections_of(ledger) if ledger else []
    candidates = find_candidates(
        memory=memory,
        message=message,
        project=project,
        earlier=message_before(ledger, message) if ledger else "",
        in_context=[injection.note_id for injection in delivered],
    )
    notes = candidates.still_sendable
    standing, withdrawn = split_withdrawn(delivered, notes)
    in_context = [notes[injection.note_id] for injection in standing]
    selection = select(candidates, in_context=in_context, window=window)
    postponed = _fit_to_cap(selection, withdrawn, fits) if fits else []

    evicted = {note.id for note in selection.evicted}
    kept = [note for note in in_context if note.id not in evicted]
    account = draw_up(candidates, selection, kept=kept, withdrawn=withdrawn, replayed=False)
    recalled = Recalled(**vars(account), text=_block(selection.added, withdrawn, selection.evicted))
    if not dry_run:
        with write_transaction():
            if ledger:
                held = [Injection(note.id, note.version) for note in kept + selection.added]
                save_ledger(ledger, postponed + held, message=message if candidates.memory_is_on else "")
            recalled.receipt = file_receipt(
                recalled,
                memory=memory,
                channel=channel,
                agent=agent,
                project=project,
                conversation=conversation,
            )
    return recalled


def forget_delivered(conversation: Conversation) -> None:
    """The client compacted or cleared its history, so everything is due again."""
    with write_transaction():
        conversation.ledgers.filter(replayed=False).update(injections=[])


def _block(notes: Sequence[Entry], withdrawn: Sequence[Injection], evicted: Sequence[Entry]) -> str:
    return memory_block.render(
        notes, withdrawn=[injection.note_id for injection in withdrawn], evicted=[note.id for note in evicted]
    )


def _fit_to_cap(
    selection: Selection, withdrawn: list[Injection], fits: Callable[[str], bool]
) -> list[Injection]:
    """Trim the selection and the retractions in place, and return the retractions that must wait."""
    if fits(_block(selection.added, withdrawn, selection.evicted)):
        return []
    sizes = range(1, len(withdrawn) + 1)
    count = bisect_left(sizes, True, key=lambda size: not fits(_block([], withdrawn[:size], [])))
    postponed = withdrawn[count:]
    del withdrawn[count:]
    sizes = range(1, len(selection.evicted) + 1)
    count = bisect_left(
        sizes, True, key=lambda size: not fits(_block([], withdrawn, selection.evicted[:size]))
    )
    del selection.evicted[count:]

    waiting = {injection.note_id for injection in postponed}
    offered, selection.added = selection.added, []
    for note in offered:
        if note.id not in waiting and fits(_block([*selection.added, note], withdrawn, selection.evicted)):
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

"""The receipt for one request: what it carried, and what was left out and why."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple
from uuid import UUID

from django.db import connection

from memoryapp.models import Note, Receipt, Why
from memoryapp.recall.candidates import NEAREST_MISSES, Candidates, LeftOut
from memoryapp.recall.entries import Entry
from memoryapp.recall.ledger import Placement
from memoryapp.recall.selection import Selection, why_sent

# Notes that were due to go but did not fit are named ahead of the nearest misses.
_NAMED_CROWDED_OUT = 40
_IDS_PER_UPDATE = 5_000


class Sent(NamedTuple):
    note: Entry
    why: Why
    # False when it was added at an earlier turn.
    new: bool = True


class Retracted(NamedTuple):
    note_id: UUID
    version: int
    why: Why


@dataclass
class ReceiptDraft:
    sent: list[Sent]
    left_out: list[LeftOut]
    left_out_counts: dict[str, int]
    retracted: list[Retracted]
    mode: str
    # None until it is saved.
    receipt: Receipt | None = None

    @property
    def tokens(self) -> int:
        return sum(sent.note.tokens for sent in self.sent)

    def receipt_fields(self) -> dict[str, Any]:
        return {
            "tokens": self.tokens,
            "mode": self.mode,
            "sent": [
                {
                    "id": str(note.id),
                    "version": note.version,
                    "tokens": note.tokens,
                    "why": why.value,
                    "new": new,
                }
                for note, why, new in self.sent
            ],
            "left_out": [{"id": str(note.id), "why": why.value} for note, why in self.left_out],
            "left_out_counts": self.left_out_counts,
            "retracted": [
                {"id": str(note_id), "version": version, "why": why.value}
                for note_id, version, why in self.retracted
            ],
        }

    def save_receipt(self, **origin: Any) -> None:
        """Store it, and mark its notes as last sent there. Call it inside a write transaction."""
        self.receipt = Receipt.objects.create(**origin, **self.receipt_fields())
        ids = [sent.note.id for sent in self.sent]
        for start in range(0, len(ids), _IDS_PER_UPDATE):
            notes = Note.objects.filter(pk__in=ids[start : start + _IDS_PER_UPDATE])
            if connection.features.has_select_for_update_skip_locked:
                # Waiting for a note that is being changed could deadlock. It only misses this one stamp.
                free = notes.select_for_update(no_key=True, skip_locked=True)
                notes = Note.objects.filter(pk__in=free.values("pk"))
            notes.update(last_sent_at=self.receipt.created_at, last_receipt=self.receipt)


def draft_receipt(
    candidates: Candidates,
    selection: Selection,
    *,
    kept: Sequence[Entry],
    withdrawn: Sequence[Placement],
    replayed: bool,
    searched: Sequence[Entry] = (),
) -> ReceiptDraft:
    """`kept` are the notes from earlier turns, which a request carries again only if we replay them."""
    sent = [Sent(note, why_sent(note), new=False) for note in kept if replayed]
    sent += [Sent(note, why_sent(note)) for note in selection.added]
    sent += [Sent(note, Why.SEARCHED) for note in searched]

    counts = candidates.counts + Counter(why for _, why in selection.crowded_out)
    if not replayed:
        counts[Why.ALREADY_SENT] = len(kept)
    # A note kept from an earlier turn was also counted among those that this message does not call for.
    wanted = {note.id for note in (*candidates.always, *candidates.relevant)}
    for note in (*kept, *searched):
        if note.id not in wanted:
            counts[candidates.in_context[note.id].why] -= 1

    kept_ids = {note.id for note in (*kept, *searched)}
    repeats = [LeftOut(note, Why.ALREADY_SENT) for note in candidates.relevant if note.id in kept_ids]
    misses = [miss for miss in candidates.misses if miss.note.id not in kept_ids]
    return ReceiptDraft(
        sent=sent,
        left_out=selection.crowded_out[:_NAMED_CROWDED_OUT]
        + (misses if replayed else repeats + misses)[:NEAREST_MISSES],
        left_out_counts={why.value: count for why, count in counts.items() if count > 0},
        retracted=[Retracted(note_id, version, Why.WITHDRAWN) for note_id, version, _ in withdrawn]
        + [Retracted(note.id, note.version, Why.EVICTED) for note in selection.evicted],
        mode=candidates.mode,
    )

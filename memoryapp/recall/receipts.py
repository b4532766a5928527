"""The receipt for one request: what it carried, and what was left out and why."""

from collections import Counter
from collections.abc import Sequence, Set
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, NamedTuple
from uuid import UUID

from django.db import connection
from django.db.models import BigIntegerField, Case, F, When

from memoryapp.formats.loose import Json
from memoryapp.models import Note, Receipt, Why
from memoryapp.models.receipts import Ground
from memoryapp.recall.candidates import NEAREST_MISSES, Candidates, LeftOut
from memoryapp.recall.index import Listing
from memoryapp.recall.ledger import Placement
from memoryapp.recall.selection import Selection
from memoryapp.recall.snapshots import Snapshot
from memoryapp.text import estimate_tokens

# Notes that were due to go but did not fit are named ahead of the nearest misses.
_NAMED_CROWDED_OUT = 40
_NAMED_IN_FILES = 200
_IDS_PER_UPDATE = 5_000
_COLUMNS = [column.attname for column in Receipt._meta.concrete_fields]


class Sent(NamedTuple):
    note: Snapshot
    why: Why
    # False when it was added at an earlier turn.
    new: bool = True
    ground: Ground | None = None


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
    # The index: its notes, its size, and how many notes it had no room for.
    listed: list[Snapshot] = field(default_factory=list)
    listed_whole: Set[UUID] = frozenset()
    # Those of them that came at an earlier turn.
    whole_earlier: Set[UUID] = frozenset()
    index_tokens: int = 0
    unlisted: int = 0
    block_tokens: int = 0
    # None until it is saved.
    receipt: Receipt | None = None

    @property
    def tokens(self) -> int:
        return sum(sent.note.tokens for sent in self.sent) + self.index_tokens

    def receipt_fields(self) -> dict[str, Any]:
        return {
            "tokens": self.tokens,
            "block_tokens": self.block_tokens,
            "mode": self.mode,
            "listed": [
                {"id": str(note.id), "version": note.version}
                | ({"whole": True} if note.id in self.listed_whole else {})
                | ({"new": False} if note.id in self.whole_earlier else {})
                for note in self.listed
            ],
            "unlisted": self.unlisted,
            "sent": [
                {
                    "id": str(note.id),
                    "version": note.version,
                    "tokens": note.tokens,
                    "why": why.value,
                    "new": new,
                }
                | ({"ground": ground.value} if ground else {})
                for note, why, new, ground in self.sent
            ],
            "left_out": [
                {"id": str(note.id), "why": why.value} | ({"file": file} if file else {})
                for note, why, file in self.left_out
            ],
            "left_out_counts": self.left_out_counts,
            "retracted": [
                {"id": str(note_id), "version": version, "why": why.value}
                for note_id, version, why in self.retracted
            ],
        }

    def make_receipt(self, **origin: Any) -> Json:
        """Give it an id and a time, and return all that `save_receipt` needs."""
        self.receipt = receipt = Receipt(**origin, **self.receipt_fields())
        values = {name: getattr(receipt, name) for name in _COLUMNS}
        return {
            name: str(value) if isinstance(value, UUID | datetime) else value
            for name, value in values.items()
        }


def save_receipt(*, receipt: Json) -> None:
    """Call it inside a write transaction."""
    saved = Receipt.objects.create(**receipt)
    if saved.arrived:
        mark_as_sent(saved)


def mark_as_sent(receipt: Receipt) -> None:
    """Note when and where each of its notes was last sent. One that stands whole in the index was."""
    carried = receipt.sent + [row for row in receipt.listed if row.get("whole")]
    for start in range(0, len(carried), _IDS_PER_UPDATE):
        rows = carried[start : start + _IDS_PER_UPDATE]
        notes = Note.objects.filter(pk__in=[row["id"] for row in rows])
        if connection.features.has_select_for_update_skip_locked:
            # Waiting for a note that is being changed could deadlock. It only misses this one stamp.
            free = notes.select_for_update(no_key=True, skip_locked=True)
            notes = Note.objects.filter(pk__in=free.values("pk"))
        used = [row["id"] for row in rows if row.get("new") and row["why"] != Why.ALWAYS]
        times_used = F("times_used") + Case(When(pk__in=used, then=1), default=0)
        added = [row["id"] for row in rows if row.get("new", True)]
        size = Case(When(pk__in=added, then="tokens"), default=0, output_field=BigIntegerField())
        notes.update(
            last_sent_at=receipt.created_at,
            last_receipt=receipt,
            times_used=times_used,
            tokens_spent=F("tokens_spent") + size,
        )


def draft_receipt(
    candidates: Candidates,
    selection: Selection,
    listing: Listing,
    *,
    kept: Sequence[Snapshot],
    withdrawn: Sequence[Placement],
    replayed: bool,
    is_opening: bool,
    in_results: Sequence[tuple[Snapshot, Why]],
) -> ReceiptDraft:
    """`kept` are the notes from earlier turns, which a request carries again only if we replay them."""
    sent = [Sent(note, candidates.why_sent(note), new=False) for note in kept if replayed]
    sent += [
        Sent(note, candidates.why_sent(note), ground=candidates.grounds.get(note.id))
        for note in selection.added
    ]
    sent += [Sent(note, why) for note, why in in_results]
    searched = [note for note, _ in in_results]

    counts = candidates.counts + Counter(each.why for each in selection.crowded_out)
    if not replayed:
        counts[Why.ALREADY_SENT] += len(kept)
    # A note kept from an earlier turn was also counted among those that this message does not call for.
    wanted = {note.id for note in (*candidates.always, *candidates.called_for)}
    for note in (*kept, *searched):
        if note.id not in wanted:
            counts[candidates.in_context[note.id].why] -= 1

    kept_ids = {note.id for note in (*kept, *searched)}
    repeats = [LeftOut(note, Why.ALREADY_SENT) for note in candidates.called_for if note.id in kept_ids]
    in_files = candidates.in_files[:_NAMED_IN_FILES] if is_opening else []
    in_files = [each for each in in_files if each.note.id not in kept_ids]
    named = kept_ids | {each.note.id for each in in_files}
    misses = [miss for miss in candidates.misses if miss.note.id not in named]
    return ReceiptDraft(
        sent=sent,
        left_out=selection.crowded_out[:_NAMED_CROWDED_OUT]
        + (misses if replayed else repeats + misses)[:NEAREST_MISSES]
        + in_files,
        left_out_counts={why.value: count for why, count in counts.items() if count > 0},
        retracted=[Retracted(each.note_id, each.version, Why.WITHDRAWN) for each in withdrawn]
        + [Retracted(note.id, note.version, Why.EVICTED) for note in selection.evicted],
        mode=candidates.mode,
        listed=listing.listed if replayed else listing.added,
        listed_whole=listing.whole,
        whole_earlier=listing.whole - {note.id for note in listing.added},
        index_tokens=listing.tokens if replayed else estimate_tokens(listing.news.render()),
        unlisted=listing.state["more"] if listing.state and (replayed or listing.is_first) else 0,
    )

"""What a note has done, from the receipts that are still kept."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple
from uuid import UUID

from django.db.models import Q, QuerySet, TextField
from django.db.models.functions import Cast

from memoryapp.models import Note, Receipt, Why
from memoryapp.text import estimate_tokens

_ASKED_FOR = (Why.OPENED, Why.SEARCHED)


@dataclass
class Use:
    """A note in one conversation, or in all the requests that belong to none."""

    conversation_id: UUID | None
    # The latest that brought it.
    receipt_id: UUID
    at: datetime
    first_at: datetime
    sent: bool = False
    listed: bool = False
    opened: bool = False
    tokens: int = 0


class Totals(NamedTuple):
    """The first three count conversations."""

    sent: int
    listed: int
    opened: int
    tokens: int
    stops: int


def totals_of(note: Note, uses: list[Use]) -> Totals:
    in_conversations = [use for use in uses if use.conversation_id]
    return Totals(
        sent=sum(use.sent for use in in_conversations),
        listed=sum(use.listed for use in in_conversations),
        opened=sum(use.opened for use in in_conversations),
        # The note's own count outlasts its receipts.
        tokens=max(note.tokens_spent, sum(use.tokens for use in uses)),
        stops=note.stops.delivered().count(),
    )


def uses_of(note: Note) -> list[Use]:
    """The latest first."""
    sizes = {number: estimate_tokens(text) for number, text in note.versions.values_list("number", "text")}
    uses: dict[UUID | None, Use] = {}
    for receipt in _naming(note, "sent", "listed").iterator(chunk_size=100):
        for row in (*receipt.sent, *receipt.listed):
            if row["id"] != str(note.pk) or not row.get("new", True):
                continue
            use = Use(receipt.conversation_id, receipt.pk, receipt.created_at, receipt.created_at)
            use = uses.setdefault(receipt.conversation_id, use)
            use.first_at = receipt.created_at
            if "why" in row:
                use.opened |= row["why"] in _ASKED_FOR
                use.sent |= row["why"] not in _ASKED_FOR
                use.tokens += row["tokens"]
            else:
                use.listed = True
                use.tokens += sizes.get(row["version"], 0) if row.get("whole") else 0
    return list(uses.values())


def misses_of(note: Note, uses: list[Use]) -> Iterator[tuple[Receipt, str]]:
    """The requests that it came close to going with, the latest first, and why it didn't."""
    had_since: dict[UUID | None, datetime] = {
        use.conversation_id: use.first_at for use in uses if use.conversation_id and use.tokens
    }
    for receipt in _naming(note, "left_out").iterator(chunk_size=20):
        is_there = (since := had_since.get(receipt.conversation_id)) and since <= receipt.created_at
        for row in receipt.left_out:
            if row["id"] == str(note.pk) and row["why"] != Why.ALREADY_SENT and not is_there:
                yield receipt, f"In {row['file']}" if row.get("file") else Why(row["why"]).label


def _naming(note: Note, *columns: str) -> QuerySet[Receipt]:
    texts = {f"{column}_text": Cast(column, TextField()) for column in columns}
    named = Q(*((f"{name}__contains", str(note.pk)) for name in texts), _connector=Q.OR)
    receipts = note.memory.receipts.filter(delivery=Receipt.Delivery.TAKEN)
    return receipts.alias(**texts).filter(named).only("memory", "conversation", "created_at", *columns)

"""Filling in the index's waiting entries, the newest first and a short transaction at a time."""

from collections.abc import Callable, Iterable
from datetime import datetime
from typing import Any, NamedTuple
from uuid import UUID

from django.db import DEFAULT_DB_ALIAS, connection

from memoryapp.conversations.search.schema import ENTRIES, is_set_up, set_up
from memoryapp.conversations.search.words import digests, text_terms
from memoryapp.formats.redaction import redact
from memoryapp.formats.wire.spoken import spoken_in
from memoryapp.models import Compaction, Conversation, Record
from memoryapp.models.transactions import sole_writer, write_transaction
from memoryapp.text import one_line

BATCH = 200
# A tsvector holds a megabyte.
MOST_TERMS = 40_000


class Title(NamedTuple):
    conversation: Conversation
    created_at: datetime


Text = Record | Compaction | Title


class Entry(NamedTuple):
    id: int
    record_id: int | None
    compaction_id: UUID | str | None
    title_id: UUID | str | None


def index_waiting(*, should_stop: Callable[[], bool] = bool) -> bool:
    """Says whether it got through them all."""
    if not is_set_up(connection):
        with sole_writer():
            set_up(using=DEFAULT_DB_ALIAS)
    while waiting := select_entries(f"FROM {ENTRIES} e WHERE terms IS NULL ORDER BY id DESC LIMIT {BATCH}"):
        if should_stop():
            return False
        _index(waiting)
    return True


def select_entries(rest: str, parameters: Iterable[Any] = ()) -> list[Entry]:
    with connection.cursor() as cursor:
        cursor.execute(f"SELECT e.id, e.record_id, e.compaction_id, e.title_id {rest}", list(parameters))
        return [Entry(*row) for row in cursor.fetchall()]


def texts_of(entries: list[Entry]) -> list[Text | None]:
    """Each entry's row with its conversation, or None where that has just gone."""
    records = Record.objects.select_related("conversation").filter(replaced_by=None).order_by()
    summaries = Compaction.objects.select_related("conversation").order_by()
    rows: dict[Any, Text] = {
        **records.in_bulk([entry.record_id for entry in entries if entry.record_id]),
        **summaries.in_bulk([entry.compaction_id for entry in entries if entry.compaction_id]),
    }
    titled = Conversation.objects.in_bulk([entry.title_id for entry in entries if entry.title_id])
    rows |= {pk: Title(conversation, conversation.created_at) for pk, conversation in titled.items()}
    return [
        rows.get(entry.record_id or UUID(str(entry.compaction_id or entry.title_id))) for entry in entries
    ]


def wording(row: Text) -> str:
    """Redacted, as a chat's own message and an older record may not be."""
    if not isinstance(row, Record):
        return redact(row.conversation.title if isinstance(row, Title) else row.summary)
    is_message = row.kind in (Record.Kind.USER, Record.Kind.ASSISTANT)
    return redact(row.text if is_message else spoken_in(row.kind, row.text, row.producer))


def _repeats_a_message(title: Title) -> bool:
    """Most titles are the start of one of the first, which would be found twice."""
    first = title.conversation.records.filter(kind=Record.Kind.USER, thread="").values_list("text", flat=True)
    start = title.conversation.title.removesuffix("…")
    return any(start in one_line(text[:2_000]) for text in first[:10])


def _index(entries: list[Entry]) -> None:
    values = [(*_columns(row), entry.id) for entry, row in zip(entries, texts_of(entries), strict=True)]
    terms = "%s" if connection.vendor == "sqlite" else "to_tsvector('simple', %s)"
    with write_transaction(), connection.cursor() as cursor:
        cursor.executemany(
            f"UPDATE {ENTRIES} SET terms = {terms}, said_at = %s, for_agents = %s WHERE id = %s", values
        )


def _columns(row: Text | None) -> tuple[str, int, bool]:
    if row is None or row.conversation.private or (isinstance(row, Record) and row.data.get("replayed")):
        return "", 0, False
    if isinstance(row, Title) and _repeats_a_message(row):
        return "", 0, False
    if isinstance(row, Record):
        memory_was_on = row.memory_was_on
    else:
        # A summary or a title may repeat anything that came before it.
        memory_was_on = not row.conversation.records.filter(memory_was_on=False).exists()
    terms = digests(row.conversation.memory_id, text_terms(wording(row))[:MOST_TERMS])
    return " ".join(terms), int(row.created_at.timestamp()), memory_was_on

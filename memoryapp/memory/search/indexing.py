"""Filling in the index's waiting entries, the newest first and a short transaction at a time."""

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple
from uuid import UUID

from django.db import DEFAULT_DB_ALIAS, connection

from memoryapp.formats.redaction import redact
from memoryapp.memory.search.schema import ENTRIES, is_set_up, set_up
from memoryapp.memory.search.words import digests, text_terms
from memoryapp.models import Compaction, Record
from memoryapp.models.transactions import sole_writer, write_transaction

BATCH = 200
# A tsvector holds a megabyte.
MOST_TERMS = 40_000

Text = Record | Compaction


class Entry(NamedTuple):
    id: int
    record_id: int | None
    compaction_id: UUID | str | None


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
        cursor.execute(f"SELECT e.id, e.record_id, e.compaction_id {rest}", list(parameters))
        return [Entry(*row) for row in cursor.fetchall()]


def texts_of(entries: list[Entry]) -> list[Text | None]:
    """Each entry's row with its conversation, or None where that has just gone."""
    records = Record.objects.select_related("conversation").filter(replaced_by=None).order_by()
    summaries = Compaction.objects.select_related("conversation").order_by()
    rows: dict[Any, Text] = {
        **records.in_bulk([entry.record_id for entry in entries if entry.record_id]),
        **summaries.in_bulk([entry.compaction_id for entry in entries if entry.compaction_id]),
    }
    return [rows.get(entry.record_id or UUID(str(entry.compaction_id))) for entry in entries]


def wording(row: Text) -> str:
    """Redacted, as a chat's own message and an older record may not be."""
    return redact(row.text if isinstance(row, Record) else row.summary)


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
    if isinstance(row, Record):
        memory_was_on = row.memory_was_on
    else:
        # A summary may repeat anything that came before it.
        memory_was_on = not row.conversation.records.filter(memory_was_on=False).exists()
    terms = digests(row.conversation.memory_id, text_terms(wording(row))[:MOST_TERMS])
    return " ".join(terms), int(row.created_at.timestamp()), memory_was_on

"""A conversation's whole record as JSON Lines: a header, then a line for each row."""

import json
from collections.abc import Iterator
from typing import Any

from django.db.models import Max, Model, QuerySet

from memoryapp.clients.logs import DOWNLOAD_TYPE
from memoryapp.context.records import folder_of
from memoryapp.context.stops import PRODUCER, stop_facts
from memoryapp.models import (
    Compaction,
    Conversation,
    Finding,
    InstructionChoice,
    ModelCall,
    Part,
    Receipt,
    Record,
)

VERSION = 1
_PAGE = 200


def _fields(names: str) -> list[str]:
    return names.split()


# In an order in which each row refers only to earlier ones.
TABLES: dict[str, tuple[type[Model], list[str]]] = {
    "part": (Part, _fields("number digest slice kind name tokens tool_use text")),
    "receipt": (
        Receipt,
        _fields(
            "id created_at channel tokens sent left_out left_out_counts retracted mode "
            "delivery block_tokens listed unlisted"
        ),
    ),
    "call": (
        ModelCall,
        _fields(
            "number created_at run purpose thread response_id model end error receipt part_ranges estimates "
            "is_exact summarises seen_by window input_tokens cached_tokens output_tokens reasoning_tokens "
            "cache_write_tokens hour_cache_write_tokens passes branch"
        ),
    ),
    "finding": (Finding, _fields("call__number part__number kind cause tokens")),
    "compaction": (
        Compaction,
        _fields(
            "id created_at state automatic thread after_call through_position item_count tokens_covered "
            "pre_tokens post_tokens_estimate summary seen_by"
        ),
    ),
    "choice": (InstructionChoice, _fields("key kept")),
    "record": (
        Record,
        _fields(
            "position created_at kind thread form producer summary is_final memory_was_on call__number "
            "seen_by data text"
        ),
    ),
}


def download_lines(conversation: Conversation) -> Iterator[str]:
    """Read a page at a time, holding no cursor open between lines."""
    last_call = conversation.calls.aggregate(last=Max("number"))["last"] or 0
    header = {
        "version": VERSION,
        "id": conversation.pk,
        "session_id": conversation.external_id,
        "title": conversation.title,
        "client": conversation.client,
        "project": conversation.project_id,
        "folder": folder_of(conversation),
        "created_at": conversation.created_at,
        "active_at": conversation.active_at,
        "expired_at": conversation.expired_at,
    }
    yield _line(DOWNLOAD_TYPE, header)
    # A call that starts during the download may carry parts that have already gone by.
    limits = {"call": {"number__lte": last_call}, "finding": {"call__number__lte": last_call}}
    stops = stop_facts(conversation)
    for name, (model, fields) in TABLES.items():
        rows = model._default_manager.filter(conversation=conversation, **limits.get(name, {}))
        key = fields[0] if name in ("part", "call", "record") else "pk"
        for row in _paged(rows, key, fields):
            if row.get("producer") == PRODUCER:
                row["data"] |= stops.get(str(row["data"].get("receipt_id")), {})
            yield _line(name, row)


def _paged(rows: QuerySet[Any], key: str, fields: list[str]) -> Iterator[dict[str, Any]]:
    remaining = rows.order_by(key).values_list(key, *fields)
    page = list(remaining[:_PAGE])
    while page:
        yield from (dict(zip(map(column_name, fields), row[1:], strict=True)) for row in page)
        page = list(remaining.filter(**{f"{key}__gt": page[-1][0]})[:_PAGE])


def column_name(field: str) -> str:
    return field.removesuffix("__number")


def _line(row_type: str, row: dict[str, Any]) -> str:
    return json.dumps({"type": row_type, **row}, ensure_ascii=False, default=str) + "\n"

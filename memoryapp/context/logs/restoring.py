"""Opening a downloaded session log. Nothing in it is trusted: each row is checked before it is saved."""

from contextlib import suppress
from typing import Any
from uuid import UUID, uuid5

from django.core.exceptions import ValidationError
from django.db.models import Model

from memoryapp import limits
from memoryapp.clients.logs import DOWNLOAD_TYPE, LogFile
from memoryapp.context.admission import admitted_records, admitted_text, drop_erased
from memoryapp.context.logs.admission import ProjectAt, check_project, check_session
from memoryapp.context.logs.download import TABLES, VERSION, column_name
from memoryapp.context.logs.problems import Problems
from memoryapp.context.records import NAME_LENGTH, claim, conversation_for, fingerprint, session_key
from memoryapp.errors import Code, Refusal
from memoryapp.formats.loose import LARGEST_COUNT, Json, as_count, as_dict, as_text
from memoryapp.formats.sessions.events import read_time
from memoryapp.formats.wire.anthropic import MOST_PASSES
from memoryapp.models import (
    Compaction,
    Conversation,
    Finding,
    Memory,
    ModelCall,
    Part,
    Receipt,
    Record,
    SessionLog,
    Slice,
)
from memoryapp.models.transactions import write_transaction
from memoryapp.text import shorten, storable_json

# Columns that an earlier release's download lacks.
_NEWER = {
    "delivery",
    "block_tokens",
    "listed",
    "unlisted",
    "tool_use",
    "cache_write_tokens",
    "hour_cache_write_tokens",
    "passes",
    "branch",
}

_BATCH_ROWS = 500
_BATCH_LENGTH = 2_000_000
_MOST_PARTS_IN_A_CALL = 200_000


def restore_download(
    memory: Memory, log_file: LogFile, name: str, *, is_named: bool, project_at: ProjectAt
) -> tuple[Conversation, int, int, Problems]:
    """The conversation, how many calls and rows were new to it, and the lines that could not be read."""
    items = log_file.items()
    values = (item.parse() or {} for item in items)
    header = storable_json(next(value for value in values if value.get("type") == DOWNLOAD_TYPE))
    if header.get("version") != VERSION:
        raise Refusal(Code.INVALID, f"{name} comes from another version of memoryapp. Update, and try again.")
    conversation, is_copy = _conversation(memory, header, name, is_named, project_at)
    problems = Problems()
    if not is_copy:
        return conversation, 0, 0, problems
    copy = _Copy(conversation)
    for item in items:
        try:
            copy.add(storable_json(item.parse() or {}), len(item.text))
        except (ValidationError, ValueError, TypeError, KeyError, RecursionError):
            problems.add(item.line, item.fault or "Not a row of a session log")
    copy.save()
    with write_transaction():
        SessionLog.objects.filter(conversation=conversation).update(
            problems=problems.first, problem_count=problems.count, percent_read=100
        )
    return conversation, copy.new_calls, copy.new_rows, problems


def _conversation(
    memory: Memory, header: Json, name: str, is_named: bool, project_at: ProjectAt
) -> tuple[Conversation, bool]:
    """The conversation, and whether it is a copy made from downloads, as opposed to the original."""
    original_id = as_text(header.get("id"))
    with suppress(ValidationError):
        if original := memory.conversations.filter(pk=original_id).first():
            return original, False
    session_id = as_text(header.get("session_id")) or original_id
    if not session_id:
        raise Refusal(Code.INVALID, f"The first line of {name} is damaged. Download it again.")
    known = memory.conversations.filter(external_id=session_key(session_id)).first()
    folder = as_text(header.get("folder"))[: limits.PATH_LENGTH]
    same = (each for each in memory.projects.current() if str(each.pk) == header.get("project"))
    project = next(same, None) or project_at(folder)
    check_project(project, name=name)
    check_session(memory, session_id, name=name, is_named=is_named)
    with write_transaction():
        if known and not known.deleted:
            return known, SessionLog.objects.filter(conversation=known, state__copy_of=original_id).exists()
        client = as_text(header.get("client"))
        copy = conversation_for(
            memory=memory, external_id=session_id, source="log", client=client, project=project
        )
        copy.title = shorten(admitted_text(copy, as_text(header.get("title"))), 200)
        copy.created_at = read_time(header.get("created_at")) or copy.created_at
        copy.active_at = read_time(header.get("active_at")) or copy.active_at
        copy.expired_at = read_time(header.get("expired_at"))
        copy.save()
        SessionLog.objects.create(
            conversation=copy, file_name=name[:NAME_LENGTH], folder=folder, state={"copy_of": original_id}
        )
    return copy, True


class _Copy:
    """Ids are derived from the copy's own, so that a later download of the same conversation only adds."""

    def __init__(self, conversation: Conversation) -> None:
        self._conversation = conversation
        self._calls_before = conversation.calls.count()
        self._rows_before = self._row_count()
        self._calls = dict(conversation.calls.values_list("number", "pk"))
        self._known_calls = frozenset(self._calls)
        self._receipts: set[UUID] = set()
        self._rows: list[Any] = []
        self._length = 0

    @property
    def new_calls(self) -> int:
        return self._conversation.calls.count() - self._calls_before

    @property
    def new_rows(self) -> int:
        return self._row_count() - self._rows_before

    def add(self, line: Json, length: int) -> None:
        model, fields = TABLES[line["type"]]
        if self._rows and (type(self._rows[0]) is not model or self._is_full()):
            self.save()
        values = {name: line[name] for name in map(column_name, fields) if name in line or name not in _NEWER}
        links: Json = {name: values.pop(name) for name in ("id", "call", "part", "receipt") if name in values}
        row = model(conversation=self._conversation, **values)
        _check_fields(row, values)
        for name in {"text", "summary", "error", "branch"} & values.keys():
            setattr(row, name, admitted_text(self._conversation, getattr(row, name)))
        if self._link(row, links):
            self._rows.append(row)
            self._length += length

    def save(self) -> None:
        with write_transaction():
            claim(self._conversation, is_activity=False)
            drop_erased(self._conversation, [row for row in self._rows if isinstance(row, Record | Part)])
            if self._rows:
                type(self._rows[0]).objects.bulk_create(self._rows, ignore_conflicts=True)
        self._rows, self._length = [], 0

    def _link(self, row: Model, links: Json) -> bool:
        """Check what is particular to the row's table and tie it to the others. False if it is not needed."""
        call_id = self._calls.get(as_count(links.get("call")) or 0)
        if isinstance(row, Receipt):
            _check_receipt(row)
            row.id, row.memory_id = self._id(links["id"]), self._conversation.memory_id
            self._receipts.add(row.id)
        elif isinstance(row, ModelCall):
            _check_call(row)
            receipt_id = self._id(links["receipt"])
            row.receipt_id = receipt_id if receipt_id in self._receipts else None
            return self._calls.setdefault(row.number, row.id) == row.id
        elif isinstance(row, Finding):
            if call_id is None or links["call"] in self._known_calls:
                return False
            row.call_id = call_id
            row.part = self._conversation.parts.filter(number=as_count(links["part"]) or 0).first()
        elif isinstance(row, Compaction):
            row.id = self._id(links["id"])
        elif isinstance(row, Record):
            row.call_id, row.data = call_id, as_dict(row.data)
            if not admitted_records(self._conversation, [row]):
                return False
            for name in {"compaction_id", "receipt_id"} & row.data.keys():
                row.data[name] = str(self._id(row.data[name]))
            row.fingerprint = fingerprint(row)
        return True

    def _id(self, name: object) -> UUID:
        return uuid5(self._conversation.pk, str(name))

    def _is_full(self) -> bool:
        return len(self._rows) >= _BATCH_ROWS or self._length >= _BATCH_LENGTH

    def _row_count(self) -> int:
        return self._conversation.records.count() + self._conversation.calls.count()


def _check_fields(row: Model, values: Json) -> None:
    for field in row._meta.fields:
        if field.name not in values:
            continue
        value = values[field.name]
        if field.name == "created_at":
            value = read_time(value)
        elif value not in field.empty_values:
            value = field.clean(value, row)
        elif value is not None:
            value = field.to_python(value)
        if (value is None and not field.null) or (isinstance(value, int) and value > LARGEST_COUNT):
            raise ValueError(field.name)
        setattr(row, field.name, value)


def _require_counts(values: Any) -> None:
    if any(not isinstance(value, int) or as_count(value) is None for value in values):
        raise ValueError("not a count")


def _check_call(call: ModelCall) -> None:
    if call.passes is not None and (not isinstance(call.passes, list) or len(call.passes) > MOST_PASSES + 1):
        raise ValueError("not a list of passes")
    _require_counts(number for pair in call.part_ranges for number in pair)
    call.part_ranges = [[first, last] for first, last in call.part_ranges]
    if sum(abs(last - first) + 1 for first, last in call.part_ranges) > _MOST_PARTS_IN_A_CALL:
        raise ValueError("too many parts")
    call.estimates = {
        name: tokens for name, tokens in as_dict(call.estimates).items() if name in Slice.values
    }
    _require_counts(call.estimates.values())


def _check_receipt(receipt: Receipt) -> None:
    receipt.left_out_counts = as_dict(receipt.left_out_counts)
    _require_counts(receipt.left_out_counts.values())
    for item in receipt.sent + receipt.left_out + receipt.retracted + receipt.listed:
        UUID(as_text(item["id"]))
        _require_counts([item.get("version", 0), item.get("tokens", 0)])
    for item in receipt.sent + receipt.left_out + receipt.retracted:
        item["why"] = as_text(item["why"])

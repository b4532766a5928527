"""Records with one memory each: mem0, OpenMemory, Open WebUI, LibreChat, and rows of a spreadsheet."""

import json
from collections.abc import Iterable
from typing import Any

from memoryapp.formats.memories.dates import read_date
from memoryapp.formats.memories.entries import ParsedNote, Reading
from memoryapp.formats.memories.labels import category_of, field_name, kind_of, opens_with
from memoryapp.formats.note_fields import OPTIONS, Shape
from memoryapp.text import shorten

# Each list is in order of preference.
TEXT_FIELDS = (
    *("memory", "text", "content", "memory_text", "note_text", "value", "body", "note", "fact", "memories"),
    *("entry", "observation"),
)
# In a table these can hold the memory. In JSON they describe things that are no memories.
TEXT_COLUMNS = (*TEXT_FIELDS, "notes", "description", "details")
# Who or what a record is about.
SUBJECT_FIELDS = ("key", "person", "who", "about", "entity", "name", "subject", "topic")
TITLE_FIELDS = ("title", "key", "name", "subject", "topic")
DATE_FIELDS = (
    *("date", "created_at", "created", "created_on", "date_created", "date_added", "added", "saved"),
    *("noted_on", "timestamp", "updated_at", "updated"),
)
EXPIRY_FIELDS = (
    "expires_on",
    "expiration_date",
    "expires_at",
    "expires",
    "expiry",
    "valid_until",
    "valid_to",
)
OTHER_FIELDS = (
    "category",
    "kind",
    "type",
    "section",
    "state",
    "enabled",
    "project",
    "send",
    *(option.name for option in OPTIONS if option.shape is not Shape.DAY),
)
LIST_KEYS = ("results", "memories", "memory", "items", "notes", "data", "entries", "entities", "relations")
# mem0 has its users put these under "metadata".
_IN_METADATA = (*EXPIRY_FIELDS, "project")
_OFF = ("false", "no", "off", "0", "paused", "archived")


def named(record: dict[str, Any]) -> dict[str, Any]:
    return {field_name(key): value for key, value in record.items()}


def first_of(fields: dict[str, Any], names: Iterable[str]) -> Any:
    return next((fields[name] for name in names if fields.get(name) not in (None, "")), None)


def has_text(record: Any) -> bool:
    if not isinstance(record, dict):
        return False
    fields = named(record)
    return any(isinstance(fields.get(name), str) for name in TEXT_FIELDS)


def format_of(records: list[Any]) -> str:
    keys = {key for record in records[:50] if isinstance(record, dict) for key in record}
    if "memory" in keys:
        return "mem0"
    if {"content", "state"} <= keys:
        return "openmemory"
    if {"key", "value"} <= keys:
        return "librechat"
    return "open-webui" if {"content", "user_id"} <= keys else "json"


def read_records(records: list[Any], reading: Reading) -> None:
    objects = [named(record) if isinstance(record, dict) else record for record in records]
    for number, fields in enumerate(objects, 1):
        if isinstance(fields, str):
            reading.add(ParsedNote(fields))
        elif not (isinstance(fields, dict) and add_record(fields, reading)):
            reading.skip(as_text(records[number - 1]), f"Record {number} has no text.")
    people = {
        str(fields["user_id"]) for fields in objects if isinstance(fields, dict) and fields.get("user_id")
    }
    if len(people) > 1:
        reading.warn(
            f"These memories belong to {len(people)} different user ids. All of them would be yours."
        )


def add_record(fields: dict[str, Any], reading: Reading, text_fields: Iterable[str] = TEXT_FIELDS) -> bool:
    """False when the record has no text."""
    text = first_of(fields, text_fields)
    if isinstance(text, bool) or not isinstance(text, str | int | float) or not str(text).strip():
        return False
    state = _word(fields.get("state")).lower()
    if state == "deleted" or (fields.get("deleted_at") and not state):
        reading.skip(str(text), "It was deleted in the app that it comes from.")
        return True
    if isinstance(fields.get("metadata"), dict):
        given = named(fields["metadata"])
        fields = fields | {
            name: given[name] for name in _IN_METADATA if given.get(name) and not fields.get(name)
        }
    category = _word(fields.get("category"))
    tags = fields.get("categories")
    labels = [_word(first_of(fields, ("kind", "type", "section"))), category, _word(fields.get("key"))]
    labels += map(_word, tags if isinstance(tags, list) else [])
    entry = ParsedNote(str(text), title=_word(first_of(fields, TITLE_FIELDS)))
    subject = _word(first_of(fields, SUBJECT_FIELDS))
    if key := _word(fields.get("key")):
        entry.title = subject = key[:1].upper() + key[1:].replace("_", " ")
    # A model is sent the text alone, and "New York City" says nothing without its key.
    if subject and not opens_with(entry.text, subject):
        entry.lead = f"{subject}: "
    entry.kind = next(filter(None, map(kind_of, labels)), "fact")
    entry.category = category or category_of(labels[0])
    entry.date, entry.unclear_date = read_date(first_of(fields, DATE_FIELDS))
    entry.enabled = state not in _OFF and str(fields.get("enabled")).strip().lower() not in _OFF
    entry.project = _word(fields.get("project"))
    entry.send = fields["send"] if fields.get("send") in ("always", "relevant") else ""
    set_options(entry, fields, reading)
    reading.add(entry)
    return True


def set_options(entry: ParsedNote, fields: dict[str, Any], reading: Reading) -> None:
    """Read the options that a record or front matter gives under our own names."""
    for option in OPTIONS:
        if option.shape is not Shape.DAY and (value := fields.get(option.name)):
            items = value if option.shape is Shape.LIST and isinstance(value, list) else [value]
            setattr(entry, option.name, option.read("\n".join(map(_word, items))))
    set_last_day(entry, fields, reading)


def set_last_day(entry: ParsedNote, fields: dict[str, Any], reading: Reading) -> None:
    entry.expires_on, unclear = read_date(first_of(fields, EXPIRY_FIELDS) or None)
    if unclear and unclear.lower() != "never":
        entry.enabled = False
        reading.warn(f"Switched off: what expires on “{shorten(unclear, 40)}”, which names no single day.")


def warn_if_partial(wrapper: dict[str, Any], held: int, reading: Reading) -> None:
    total = first_of(wrapper, ("count", "total"))
    if wrapper.get("next") or (isinstance(total, int) and total > held):
        reading.warn("This dump is partial: it is one page of a longer list. Import the other pages too.")


def as_text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, sort_keys=True)


def _word(value: Any) -> str:
    return value.strip() if isinstance(value, str) else ""

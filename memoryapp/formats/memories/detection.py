"""The one step that decides, from its content, what format a file is in."""

import re
from typing import Any

from memoryapp.formats.loose import as_list
from memoryapp.formats.memories import claude_export, graph, own_json, records, table
from memoryapp.formats.memories.decoding import decode, refuse_binary
from memoryapp.formats.memories.drawn_table import read_drawn_table
from memoryapp.formats.memories.entries import MAX_ENTRIES, Reading, too_large, too_many_entries, unreadable
from memoryapp.formats.memories.json_text import load_values, looks_like_json
from memoryapp.formats.memories.labels import field_name, kind_of
from memoryapp.formats.memories.own_markdown import is_own_markdown, read_own_markdown
from memoryapp.formats.memories.prose import read_prose
from memoryapp.formats.private import has_private, without_private, without_private_json
from memoryapp.text import shorten

MAX_LINES = 500_000
_FENCED = re.compile(r"(?P<before>(?:[^#`\n].*\n|\n){0,6})```\w* *\n(?P<inside>(?s:.*?))(?:\n```|\Z)")
_TERMINAL_CODES = re.compile(r"\x1b\[[\d;]*m")
_LOG_KEYS = {"sessionId", "parentUuid", "payload", "leafUuid"}
_CHAT_KEYS = {"chat_messages", "mapping", "messages", "role", "chat"}
_RATING_KEYS = {"conversation_id", "rating"}


def read_file(data: bytes, name: str = "") -> Reading:
    """The name only tells that prose is an agent's instructions. It never decides the format."""
    text = decode(data)
    if not has_private(text):
        return _read_text(text, name)
    # In JSON a tag reaches no further than its string, so that is done once the strings are known.
    reading = _read_text(text if looks_like_json(text) else without_private(text), name)
    reading.warn("Text marked as private was left out. A tag that is not closed hides all that follows it.")
    return reading


def _read_text(text: str, name: str) -> Reading:
    if is_own_markdown(text):
        return read_own_markdown(text)
    refuse_binary(text)
    text = _TERMINAL_CODES.sub("", text).replace("\0", "")
    # Copied from a terminal or a web page.
    if is_own_markdown(copied := text.replace("\xa0", " ")):
        return read_own_markdown(copied)
    if reading := _read_data(text):
        return reading
    if text.count("\n") > MAX_LINES:
        raise too_large(f"The text has more than {MAX_LINES:,} lines. Import it in parts.")
    # JSON or a table, copied from a chat with its fence and a remark or two.
    fenced = _FENCED.match(text)
    after = text[fenced.end() :] if fenced else ""
    if fenced and len(after) < 500 and "#" not in after and (reading := _read_data(fenced["inside"])):
        for remark in filter(str.strip, (fenced["before"], after)):
            reading.skip(remark, "A remark outside the code fence.")
        return reading
    if reading := read_drawn_table(text):
        return reading
    table.refuse_unknown_table(text)
    return read_prose(text, name)


def _read_data(text: str) -> Reading | None:
    if looks_like_json(text):
        return _read_json(text)
    header = table.find_header(text)
    return table.read_table(text, header) if header else None


def _read_json(text: str) -> Reading:
    reading = Reading("json")
    values = load_values(text, reading)
    if has_private(text):
        values = without_private_json(values)
    if len(values) == 1 and isinstance(values[0], dict) and values[0].get("format") == own_json.FORMAT:
        if len(as_list(values[0].get("notes"))) > MAX_ENTRIES:
            raise too_many_entries()
        return Reading(own_json.FORMAT, export=own_json.read_export(values[0]))
    found = [record for value in values for record in _records_in(value, reading)]
    objects = [record for record in found[:200] if isinstance(record, dict)]
    keys = {key for record in objects for key in record}
    if any(map(claude_export.is_claude_export, objects)):
        reading.format = claude_export.FORMAT
        claude_export.read_claude_export(found, reading)
    elif keys & _LOG_KEYS and "memory" not in keys:
        raise unreadable("This is a session log, not a memory file. Open it with “memoryapp inspect”.")
    elif (keys & _CHAT_KEYS or keys >= _RATING_KEYS) and "memory" not in keys:
        raise unreadable("This is a chat history, not a memory file. Ask the assistant for its memories.")
    elif any(map(graph.is_graph_record, objects)):
        reading.format = graph.FORMAT
        graph.read_graph(found, reading)
    elif any(map(records.has_text, objects)) or (found and all(isinstance(item, str) for item in found)):
        reading.format = records.format_of(found)
        records.read_records(found, reading)
    elif found:
        claude_export.refuse_companions(text, objects)
        has = f"its fields are {shorten(', '.join(sorted(keys)), 120)}" if keys else "it holds no text"
        raise unreadable(f"This JSON is in no known memory format: {has}. Give each memory a “text” field.")
    return reading


def _records_in(value: Any, reading: Reading) -> list[Any]:
    """The records of a bare list, or of a reply that wraps one or several."""
    if isinstance(value, list):
        return [record for item in value for record in _records_in(item, reading)]
    if not isinstance(value, dict) or graph.is_graph_record(value) or claude_export.is_claude_export(value):
        return [value]
    nested = {key: item for key, item in value.items() if isinstance(item, list | dict)}
    lists = [key for key in nested if field_name(key) in records.LIST_KEYS]
    sections = [key for key in nested if key not in lists and kind_of(key) and isinstance(nested[key], list)]
    is_record = records.has_text(value) and not {"results", "memories"} & nested.keys()
    if is_record or not (lists or sections):
        return [value]
    found = [record for key in lists for record in _records_in(value[key], reading)]
    for key in sections:
        for record in value[key]:
            found.append({"section": key} | (record if isinstance(record, dict) else {"text": record}))
    if unused := [key for key in nested if nested[key] and key not in lists + sections]:
        reading.warn(f"These parts of the JSON are not imported: {shorten(', '.join(unused), 200)}.")
    records.warn_if_partial(value, len(found), reading)
    return found

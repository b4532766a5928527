"""`memories.json` from Claude's data export."""

import re
from collections.abc import Iterator
from typing import Any

from memoryapp.errors import Code, Refusal
from memoryapp.formats.memories.dates import read_date
from memoryapp.formats.memories.entries import Reading, unreadable
from memoryapp.formats.memories.prose import read_prose
from memoryapp.formats.memories.records import DATE_FIELDS, as_text, first_of
from memoryapp.formats.memories.reply import read_list, scan

FORMAT = "claude-export"
_KEYS = {"conversations_memory", "project_memories", "memory_files"}
_PROJECT_KEYS = {"uuid", "name", "docs"}
_ZIP_NAME = re.compile(r"[\w.-]{0,60}memor[\w.-]{0,60}\.zip", re.I)


def is_claude_export(record: Any) -> bool:
    return isinstance(record, dict) and not _KEYS.isdisjoint(record)


def refuse_companions(text: str, records: list[dict[str, Any]]) -> None:
    """Other files of the export. The list of projects still gives the names behind their ids."""
    if names := {str(item["uuid"]): str(item["name"]) for item in records if item.keys() >= _PROJECT_KEYS}:
        message = "This is Claude's list of projects. Its memories are in memories.json."
        raise Refusal(Code.INVALID, message, project_names=names)
    # Newer exports arrive as a list of download links, with the memories in one of the zips.
    if len(text) < 200_000 and re.search(r"https?:", text) and re.search(r"\.zip\b|export_url", text):
        name = match[0] if (match := _ZIP_NAME.search(text)) else "the memories zip"
        raise unreadable(f"This is a manifest of download links. Download {name} from it, and import that.")


def read_claude_export(records: list[Any], reading: Reading) -> None:
    for record in filter(is_claude_export, records):
        for _, summary in _texts(record.get("conversations_memory"), reading):
            reading.absorb(read_list(scan(summary), FORMAT))
        for project, summary in _texts(record.get("project_memories"), reading):
            part = read_list(scan(summary), FORMAT)
            for entry in part.entries:
                entry.project = project or "Claude project"
            reading.absorb(part)
        files = record.get("memory_files") or []
        for file in files if isinstance(files, list) else [files]:
            _read_memory_file(file, reading)


def _read_memory_file(file: Any, reading: Reading) -> None:
    if not isinstance(file, dict) or not isinstance(file.get("content"), str):
        reading.skip(as_text(file), "This memory file has no content.")
        return
    path = str(file.get("path") or "A memory file")
    try:
        part = read_prose(file["content"].replace("\r\n", "\n"), path)
    except Refusal as refusal:
        reading.skip(path, refusal.message)
        return
    for entry in part.entries:
        entry.date = entry.date or read_date(first_of(file, DATE_FIELDS)).day
        if entry.kind == "fact" and "preferences" in path.lower():
            entry.kind = "preference"
    reading.absorb(part)


def _texts(value: Any, reading: Reading, name: str = "") -> Iterator[tuple[str, str]]:
    """Each summary with its project's name, whether they come in a mapping, a list or alone."""
    if isinstance(value, str):
        yield name, value.replace("\r\n", "\n")
    elif isinstance(value, list):
        for item in value:
            yield from _texts(item, reading, name)
    elif isinstance(value, dict) and (text := first_of(value, ("memory", "content", "text", "summary"))):
        yield from _texts(text, reading, str(first_of(value, ("name", "project_uuid", "uuid")) or name))
    elif isinstance(value, dict):
        for key, item in value.items():
            yield from _texts(item, reading, name or key)
    elif value is not None:
        reading.skip(as_text(value), "This memory is not text.")

"""`memories.json` from Claude's data export."""

import re
from collections.abc import Iterator
from pathlib import PurePosixPath
from typing import Any

from memoryapp.errors import Code, Refusal
from memoryapp.formats.memories.auto_memory import apply_fields, name_subject
from memoryapp.formats.memories.dates import read_date
from memoryapp.formats.memories.entries import ParsedNote, Reading, unreadable
from memoryapp.formats.memories.finishing import clean
from memoryapp.formats.memories.frontmatter import read_fields, split_frontmatter
from memoryapp.formats.memories.labels import is_section_name
from memoryapp.formats.memories.records import DATE_FIELDS, as_text, first_of
from memoryapp.formats.memories.reply import read_list, scan

FORMAT = "claude-export"
_KEYS = {"conversations_memory", "project_memories", "memory_files"}
_PROJECT_KEYS = {"uuid", "name", "docs"}
_ZIP_NAME = re.compile(r"[\w.-]{0,60}memor[\w.-]{0,60}\.zip", re.I)
_PROJECT_FOLDER = re.compile(r"(?:^|/)projects/([^/]+)/")
_SOURCE_TAG = re.compile(r"^( *(?:[-*+] |\d+[.)] )?)\[(?:stated|observed|inferred)\] *", re.M)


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
    names: dict[str, str] = {}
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
            _read_memory_file(file, reading, names)
    for entry in reading.entries:
        entry.project = names.get(entry.project, entry.project)


def _read_memory_file(file: Any, reading: Reading, project_names: dict[str, str]) -> None:
    """A file is about one person, topic or project, which its lines do not name again."""
    if not isinstance(file, dict) or not isinstance(file.get("content"), str):
        reading.skip(as_text(file), "This memory file has no content.")
        return
    path = str(file.get("path") or "")
    try:
        block, body = split_frontmatter(clean(file["content"]))
    except Refusal as refusal:
        reading.skip(path or file["content"], refusal.message)
        return
    fields = read_fields(block or "")
    stem, description = PurePosixPath(path).stem, fields.get("description", "")
    name = fields.get("name") or stem
    project = folder[1] if (folder := _PROJECT_FOLDER.search(path)) else ""
    if project and stem == "index":
        is_taken = name in (stem, *project_names.values())
        name = project_names[project] = f"{name} ({project})" if is_taken else name
    # Any other folder holds files on people and things, which a name such as "family" does not describe.
    folder_name = PurePosixPath(path).parent.name
    is_on_other = folder_name not in ("", project)
    part = read_list(scan(body), "markdown")
    if not part.entries and description:
        part.add(ParsedNote(description))
    elif not part.entries:
        reading.skip(path or name, "This memory file has no content.")
    elif description and is_on_other:
        name = f"{name} ({description})"
    if folder_name == "people" or not is_section_name(name.partition(" (")[0]):
        name_subject(part.entries, name[:1].upper() + name[1:])
    apply_fields(fields, part)
    for entry in part.entries:
        entry.text, entry.project = _SOURCE_TAG.sub(r"\1", entry.text), project
        entry.date = entry.date or read_date(first_of(file, DATE_FIELDS)).day
        if folder_name == "people":
            entry.kind, entry.category = "fact", ""  # What someone else prefers is no instruction.
        elif entry.kind == "fact" and "preferences" in path.lower():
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

"""Claude Code's auto-memory, and any other Markdown file that is one note under its frontmatter."""

import re
from itertools import pairwise
from pathlib import PurePosixPath

from memoryapp.formats.memories.dates import read_date
from memoryapp.formats.memories.entries import ParsedNote, Reading
from memoryapp.formats.memories.frontmatter import read_fields
from memoryapp.formats.memories.labels import category_of, kind_of

FORMAT = "claude-code"
INDEX_LINE = "An index line: the note is in the file that it links to."
_LINK_LINE = re.compile(
    r"\s*(?:[-*+]|\d+\.)\s+[*`]*(?:\[[^\]]*\]\((?!\w+://)[^)]+\.md\)|[\w-]+\.md[*`]*(?:$|:|\s+[-–—]))"
)
# Claude Code names a project's folder after its path, with a dash for every other character.
_SLUG = re.compile(r"-[A-Za-z0-9-]+|[A-Za-z]--[A-Za-z0-9-]*")
_DATE_FIELDS = (
    "date",
    "created",
    "created_at",
    "metadata.created",
    "modified",
    "metadata.modified",
    "updated",
)
_OFF = ("false", "no", "off")


def read_topic(block: str, body: str) -> Reading:
    fields = read_fields(block)
    label = fields.get("kind") or fields.get("type") or fields.get("metadata.type", "")
    title = fields.get("title") or fields.get("name", "")
    description = fields.get("description", "")
    if (
        description
        and "title" not in fields
        and (not title or re.fullmatch(r"[a-z0-9]+([_-][a-z0-9]+)+", title))
    ):
        title = description  # The name only repeats the file's.
    reading = Reading(FORMAT if "name" in fields and label else "markdown")
    day, unclear = read_date(next(filter(None, map(fields.get, _DATE_FIELDS)), None))
    if text := body.strip() or description:
        entry = ParsedNote(text, title, kind_of(label) or "fact", day, unclear)
        entry.category = fields.get("category") or category_of(label)
        entry.project, entry.project_path = fields.get("project", ""), fields.get("project_path", "")
        entry.enabled = fields.get("enabled", "").lower() not in _OFF
        entry.send = fields["send"] if fields.get("send") in ("always", "relevant") else ""
        reading.add(entry)
        if description not in (title, text, ""):
            reading.warn(
                "A topic file's name becomes the note's title; its one-line description is left out."
            )
    else:
        reading.skip(title or block, "It has frontmatter but no text.")
    return reading


def is_index(text: str) -> bool:
    """True when most lines only point to topic files."""
    lines = [line for line in text.split("\n") if line.strip() and not line.startswith("#")]
    return sum(bool(_LINK_LINE.match(line)) for line in lines) * 2 > len(lines)


def read_index(text: str) -> Reading:
    """The links are not notes. Any other line might be one, so it is offered."""
    reading = Reading(FORMAT)
    for line in text.split("\n"):
        if _LINK_LINE.match(line):
            reading.skip(line, INDEX_LINE)
        elif line.strip() and not line.startswith("#"):
            reading.add(
                ParsedNote(line.strip().removeprefix("- "), doubt="A line of the index, not a topic file.")
            )
    return reading


def project_of(path: str) -> str:
    """The slug in `SLUG/memory/topic.md`."""
    folders = PurePosixPath(path).parts[:-1]
    pairs = pairwise(folders)
    return next((name for name, inner in pairs if inner == "memory" and _SLUG.fullmatch(name)), "")


def session_folder_of(path: str) -> str:
    """The project folder, for the logs and tool output that lie beside its `memory` folder."""
    parts = PurePosixPath(path).parts
    for name, inner in pairwise(parts):
        if _SLUG.fullmatch(name) and re.match(
            r"[0-9a-f]{8}-[0-9a-f]{4}-|agent-\w+\.jsonl|sessions-index", inner
        ):
            return name
    return ""


def slug_for(path: str) -> str:
    return re.sub(r"[^A-Za-z0-9]", "-", path)

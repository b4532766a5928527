"""Claude Code's auto-memory, editors' rules, and any other Markdown file with frontmatter."""

import re
from itertools import pairwise
from pathlib import PurePosixPath

from memoryapp.formats.file_patterns import split_patterns
from memoryapp.formats.memories.dates import read_date
from memoryapp.formats.memories.entries import ParsedNote, Reading
from memoryapp.formats.memories.frontmatter import PATTERN_FIELDS
from memoryapp.formats.memories.labels import category_of, is_section_name, kind_of, opens_with
from memoryapp.formats.memories.markdown import read_sections
from memoryapp.formats.memories.records import first_of, set_options
from memoryapp.formats.memories.reply import is_reply, read_list, scan
from memoryapp.limits import TEXT_LENGTH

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
_ON = ("true", "yes", "on")


def read_topic(fields: dict[str, str], body: str, *, whole: bool = False) -> Reading:
    """A file that is one memory by its own account stays whole. Any other is cut as a document."""
    label = _label_in(fields)
    title = fields.get("title") or fields.get("name", "")
    description = fields.get("description", "")
    is_memory = whole or kind_of(label) or "send" in fields or ("name" in fields and (label or description))
    is_whole = (is_memory and len(body.strip()) <= TEXT_LENGTH) or not body.strip()
    reading = Reading(FORMAT if "name" in fields and label else "markdown")
    if not is_whole:
        lines = scan(body)
        reading.absorb(read_list(lines, "markdown") if is_reply(lines) else read_sections(body, title))
    elif text := body.strip() or description:
        reading.add(ParsedNote(text))
    else:
        reading.skip(title or ", ".join(fields), "It has frontmatter but no text.")
    # With a type, the name is that of one memory. Without, it says who or what the file is about.
    if (len(reading.entries) > 1 or (title == fields.get("name") and not label)) and not is_section_name(
        title
    ):
        name_subject([entry for entry in reading.entries if not entry.is_section], title)
    if len(reading.entries) == 1 and not reading.entries[0].is_section:
        is_file_name = "title" not in fields and re.fullmatch(r"|[a-z0-9]+([_-][a-z0-9]+)+", title)
        reading.entries[0].title = (is_file_name and description) or title or reading.entries[0].title
    apply_fields(fields, reading)
    return reading


def name_subject(entries: list[ParsedNote], subject: str) -> None:
    """Open the notes of a file with who or what the file is about, where they do not say so."""
    for entry in entries if subject else ():
        if not opens_with(entry.lead or entry.text, subject):
            entry.lead = f"{subject} > {entry.lead}" if entry.lead else f"{subject}: "


def apply_fields(fields: dict[str, str], reading: Reading) -> None:
    """What the frontmatter says holds for every note of the file."""
    label = _label_in(fields)
    day, unclear = read_date(first_of(fields, _DATE_FIELDS))
    use_when = first_of(fields, ("use_when", "description")) or ""
    patterns = split_patterns(first_of(fields, PATTERN_FIELDS) or "")
    # Cursor's way to say it, Windsurf's and Copilot's.
    is_always = (
        fields.get("alwaysapply", "").lower() in _ON
        or fields.get("trigger") == "always_on"
        or fields.get("applyto") == "**"
    )
    # Cursor ignores the patterns of a rule that always applies.
    paths = [] if is_always else patterns
    is_rule = is_always or bool(paths) or "alwaysapply" in fields
    send = "always" if is_always else "relevant" if is_rule else ""
    # Those two are read above, under other tools' names too.
    others = fields | {"use_when": "", "paths": ""}
    for entry in reading.entries:
        entry.kind = kind_of(label) or ("preference" if is_rule else entry.kind)
        if not entry.date:
            entry.date, entry.unclear_date = day, entry.unclear_date or unclear
        entry.category = fields.get("category") or category_of(label) or entry.category
        entry.project, entry.project_path = fields.get("project", ""), fields.get("project_path", "")
        entry.enabled = fields.get("enabled", "").lower() not in _OFF
        entry.send = fields["send"] if fields.get("send") in ("always", "relevant") else send
        set_options(entry, others, reading)
        entry.use_when, entry.paths = "" if use_when == entry.text else use_when, paths


def _label_in(fields: dict[str, str]) -> str:
    return first_of(fields, ("kind", "type", "metadata.type")) or ""


def is_index(text: str) -> bool:
    """True when most lines only point to topic files."""
    lines = [line for line in text.split("\n") if line.strip() and not line.startswith("#")]
    return sum(bool(_LINK_LINE.match(line)) for line in lines) * 2 > len(lines)


def read_index(text: str) -> Reading:
    """The links are not notes. What else it says is a document."""
    reading, rest = Reading(FORMAT), []
    for line in text.split("\n"):
        if _LINK_LINE.match(line):
            reading.skip(line, INDEX_LINE)
        else:
            rest.append(line)
    # A heading with nothing under it stood over links.
    reading.entries = [entry for entry in read_sections("\n".join(rest)).entries if not entry.doubt]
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

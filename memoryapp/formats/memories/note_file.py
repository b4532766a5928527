"""One note as a Markdown file in the notes folder."""

import json
import re
from collections.abc import Mapping

import yaml

from memoryapp.formats.memories.dates import read_date
from memoryapp.formats.memories.decoding import decode, refuse_binary
from memoryapp.formats.memories.entries import unreadable
from memoryapp.formats.memories.frontmatter import read_fields, split_frontmatter
from memoryapp.formats.memories.labels import kind_of
from memoryapp.formats.note_fields import OPTIONS, Shape
from memoryapp.text import shorten, tidy

FILE_BYTES = 64 * 1024
# These have a line only where the note has a value.
OPTIONAL_FIELDS = (*(option.name for option in OPTIONS), "replaced_by")
FIELDS = ("id", "title", "kind", "send", "enabled", "project", "category", "date", *OPTIONAL_FIELDS)
_LISTS = {option.name: option for option in OPTIONS if option.shape is Shape.LIST}
_DAYS = {"date", *(option.name for option in OPTIONS if option.shape is Shape.DAY)}
_CHOICES = {"kind", "send", "enabled", *(option.name for option in OPTIONS if option.choices)}
_SWITCH = {"true": "true", "yes": "true", "on": "true", "false": "false", "no": "false", "off": "false"}
_CONFLICT = re.compile(r"^<{7} .*\n(?s:.*?)^>{7} ", re.M)
_OURS = re.compile(rf"([ \t]*)({'|'.join(FIELDS)})[ \t]*[:=]", re.I)
_ANY_FIELD = re.compile(r"[^\s:#-][^:]{0,60}:.*")
# What may stand under a field: more of its value, or a comment.
_UNDER_FIELD = re.compile(r"(?:[\s#\]}-].*)?")
_FENCE = re.compile(r"[-–—]{2,}[ \t]*|\.\.\.")
_ID_LINE = re.compile(r"\W*id:\s*[0-9a-f]{8}-[0-9a-f-]{27}\s*", re.I)
_HEAD_LINES = 40


def read_note_file(data: bytes) -> dict[str, str]:
    """`text`, and whichever of the fields the file has."""
    if len(data) > FILE_BYTES:
        raise unreadable(f"It is over {FILE_BYTES // 1024} KB. Split it into several files.")
    text = decode(data)
    refuse_binary(text)
    if _CONFLICT.search(text):
        raise unreadable("It holds the markers of an unfinished merge. Resolve it.")
    block, body = split_frontmatter(text)
    written = read_fields(block or "")
    if block is None:
        _refuse_loose_front_matter(body)
    else:
        _refuse_unread_lines(block, written)
    values = {name: written[name] for name in FIELDS if name in written}
    if "kind" not in values and (kind := kind_of(written.get("type", ""))):
        values["kind"] = kind
    for name in _CHOICES & values.keys():
        values[name] = values[name].lower()
    if "enabled" in values:
        if values["enabled"] not in _SWITCH:
            raise unreadable("'enabled' must be true or false.")
        values["enabled"] = _SWITCH[values["enabled"]]
    for name in _LISTS.keys() & values.keys():
        values[name] = "\n".join(_LISTS[name].read(values[name]))
    for name in _DAYS & values.keys():
        day, unclear = read_date(values[name])
        if unclear:
            raise unreadable(
                f"The date “{shorten(unclear, 40)}” names no single day. Write it as YYYY-MM-DD."
            )
        values[name] = day.isoformat() if day else ""
    return values | {"text": tidy(body)}


def other_fields(data: bytes) -> str:
    """The lines of a file's front matter that are not ours, such as an editor's tags."""
    block = split_frontmatter(decode(data))[0] or ""
    fields = filter(None, re.split(r"\n(?=[^\s-])", block.strip()))
    return "\n".join(field for field in fields if field.partition(":")[0].strip().lower() not in FIELDS)


def write_note_file(values: Mapping[str, str], others: str = "") -> str:
    written = [name for name in FIELDS if values.get(name) or name not in OPTIONAL_FIELDS]
    lines = [f"{name}: {(_list if name in _LISTS else _scalar)(values[name])}".rstrip() for name in written]
    return "\n".join(["---", *lines, *filter(None, [others]), "---", "", values["text"], ""])


def _refuse_loose_front_matter(text: str) -> None:
    """Fields that have lost their --- would be sent as the note's text, and obeyed by nobody."""
    lines = text.strip().split("\n")[:_HEAD_LINES]
    end = next((number for number, line in enumerate(lines) if number and _FENCE.fullmatch(line)), 0)
    above = [line for line in lines[:end] if not _UNDER_FIELD.fullmatch(line)]
    are_all_fields = above and all(_ANY_FIELD.fullmatch(line) and line[0].islower() for line in above)
    ours = [line for line in lines[: end or 3] if _OURS.match(line) and line.lstrip()[0].islower()]
    if are_all_fields or len(ours) >= (1 if end else 2) or any(map(_ID_LINE.fullmatch, lines[:3])):
        raise unreadable("Its fields must stand between two --- lines, the first at the very top.")


def _refuse_unread_lines(block: str, written: Mapping[str, str]) -> None:
    seen, is_under_ours = set(), False
    for line in block.split("\n"):
        ours = _OURS.match(line)
        name = ours[2].lower() if ours else ""
        if ours and not ours[1]:
            if name in seen:
                raise unreadable(f"It gives '{name}' twice. Remove one of the lines.")
            seen.add(name)
        is_passed_over = ours and name not in written and (is_under_ours or not ours[1])
        if is_passed_over or not (_ANY_FIELD.fullmatch(line) or _UNDER_FIELD.fullmatch(line)):
            raise unreadable(f"“{shorten(line, 40)}” is not a field. Write it as name: value.")
        if line[:1].strip():
            is_under_ours = bool(ours)


def _list(value: str) -> str:
    return json.dumps(value.split("\n"), ensure_ascii=False)


def _scalar(value: str) -> str:
    if re.fullmatch(r"|[\w/][\w ./-]*", value):
        return value
    return yaml.safe_dump(value, default_style='"', allow_unicode=True, width=10_000).strip()

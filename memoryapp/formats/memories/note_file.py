"""One note as a Markdown file in the notes folder."""

import json
import re
from collections.abc import Mapping

import yaml

from memoryapp.formats.file_patterns import split_patterns
from memoryapp.formats.memories.dates import read_date
from memoryapp.formats.memories.decoding import decode, refuse_binary
from memoryapp.formats.memories.entries import unreadable
from memoryapp.formats.memories.frontmatter import read_fields, split_frontmatter
from memoryapp.formats.memories.labels import kind_of
from memoryapp.text import shorten, tidy

FILE_BYTES = 64 * 1024
# These have a line only where the note has a value.
OPTIONAL_FIELDS = ("use_when", "paths", "expires_on")
FIELDS = ("id", "title", "kind", "send", "enabled", "project", "category", "date", *OPTIONAL_FIELDS)
_SWITCH = {"true": "true", "yes": "true", "on": "true", "false": "false", "no": "false", "off": "false"}
_CONFLICT = re.compile(r"^<{7} .*\n(?s:.*?)^>{7} ", re.M)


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
    values = {name: written[name] for name in FIELDS if name in written}
    if "kind" not in values and (kind := kind_of(written.get("type", ""))):
        values["kind"] = kind
    for name in {"kind", "send", "enabled"} & values.keys():
        values[name] = values[name].lower()
    if "enabled" in values:
        if values["enabled"] not in _SWITCH:
            raise unreadable("'enabled' must be true or false.")
        values["enabled"] = _SWITCH[values["enabled"]]
    if "paths" in values:
        values["paths"] = "\n".join(split_patterns(values["paths"]))
    for name in {"date", "expires_on"} & values.keys():
        day, unclear = read_date(values[name])
        if unclear:
            raise unreadable(
                f"The date “{shorten(unclear, 40)}” names no single day. Write it as YYYY-MM-DD."
            )
        values[name] = day.isoformat() if day else ""
    return values | {"text": tidy(body)}


def write_note_file(values: Mapping[str, str], previous: bytes = b"") -> str:
    """Fields of the previous file that are not ours, such as an editor's tags, are kept."""
    written = [name for name in FIELDS if values.get(name) or name not in OPTIONAL_FIELDS]
    lines = [f"{name}: {(_list if name == 'paths' else _scalar)(values[name])}".rstrip() for name in written]
    block = split_frontmatter(decode(previous))[0] or ""
    for field in filter(None, re.split(r"\n(?=[^\s-])", block.strip())):
        if field.partition(":")[0].lower() not in values.keys() - {"text"}:
            lines.append(field)
    return "\n".join(["---", *lines, "---", "", values["text"], ""])


def _list(value: str) -> str:
    return json.dumps(value.split("\n"), ensure_ascii=False)


def _scalar(value: str) -> str:
    if re.fullmatch(r"|[\w/][\w ./-]*", value):
        return value
    return yaml.safe_dump(value, default_style='"', allow_unicode=True, width=10_000).strip()

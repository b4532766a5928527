"""The block of fields at the top of a Markdown file, which is often not quite YAML."""

import re

import yaml

from memoryapp.formats.file_patterns import split_patterns
from memoryapp.formats.memories.entries import unreadable
from memoryapp.formats.note_fields import FIELDS, Shape

_OPENING = re.compile(r"\s*---[ \t]*\n(?=(?:#.*\n|[ \t]*\n)*[\w\"'][\w \"'-]{0,60}:(?!//))")
_CLOSING = re.compile(r"^(?:---|\.\.\.)[ \t]*$", re.M)
_FIELD = re.compile(r"(\s*)([\w-]+)[ \t]*:(?!//)\s*(.*)")
_LONGEST = 16_000
PATTERN_FIELDS = ("paths", "globs", "applyto")
_LISTS = {*PATTERN_FIELDS, *(name for name, field in FIELDS.items() if field.shape is Shape.LIST)}
_LINES = {"name", "description", *(name for name, field in FIELDS.items() if field.shape is Shape.LINE)}


def split_frontmatter(text: str) -> tuple[str | None, str]:
    """The block, or None when there is none, and the body."""
    opening = _OPENING.match(text[:_LONGEST])
    if not opening:
        return None, text
    closing = _CLOSING.search(text, opening.end(), _LONGEST)
    if not closing:
        raise unreadable("The frontmatter has no closing --- line. The file may be cut off.")
    return text[opening.end() : closing.start()], text[closing.end() :]


def read_fields(block: str) -> dict[str, str]:
    """Every value as the text that was typed, nested keys as `metadata.type`, lists an item a line."""
    fields = _loose_fields(block)
    try:
        # The base loader keeps `title: No` and `title: 1.10` as they are written.
        loaded = yaml.load(block, Loader=yaml.BaseLoader)
    except (yaml.YAMLError, RecursionError, ValueError, OverflowError):
        return fields
    for key, value in loaded.items() if isinstance(loaded, dict) else ():
        nested = {f"{key}.{name}": item for name, item in value.items()} if isinstance(value, dict) else {}
        for name, item in ({key: value} | nested).items():
            # To YAML, the "#12" of an unquoted "title: Fix bug #12" is a comment.
            is_cut = name in _LINES and fields.get(name, "").startswith(f"{item} #")
            if (
                isinstance(item, list)
                and all(isinstance(each, str) for each in item)
                and name.lower() in _LISTS
            ):
                fields[name.lower()] = "\n".join(item)
            elif isinstance(item, str) and not is_cut:
                fields[name.lower()] = item.strip()
    return fields


def _loose_fields(block: str) -> dict[str, str]:
    fields: dict[str, str] = {}
    parent = ""
    for line in block.split("\n"):
        match = _FIELD.fullmatch(line.rstrip())
        if match and not match[1]:
            parent = match[2].lower()
            fields[parent] = _loose_list(match[3] or "") if parent in _LISTS else _unquoted(match[3] or "")
        elif parent in _LISTS and line.lstrip().startswith("- "):
            fields[parent] = f"{fields[parent]}\n{_unquoted(line.strip()[2:].strip())}".strip()
        elif match and not fields.get(parent):
            fields[f"{parent}.{match[2].lower()}"] = _unquoted(match[3] or "")
        elif line.startswith(" ") and fields.get(parent):
            fields[parent] = f"{fields[parent]} {line.strip()}".lstrip(">|- ")
    return fields


def _loose_list(value: str) -> str:
    """Patterns that open with a star are not YAML unless they are quoted, and they seldom are."""
    inside = value[1:-1] if value.startswith("[") and value.endswith("]") else value
    return "\n".join(pattern.strip("\"'") for pattern in split_patterns(inside))


def _unquoted(value: str) -> str:
    is_quoted = len(value) > 1 and value[0] == value[-1] and value[0] in "\"'"
    return value[1:-1] if is_quoted else value

"""Laying the approval prompt out as a form that a client shows whole, in a window of 80 by 24."""

import unicodedata
from collections.abc import Collection, Sequence
from itertools import accumulate
from typing import Any, NamedTuple

from memoryapp.clients.table import all_clients

_COLUMNS = 72
# Any more would push the choices off the screen.
_MOST_LINES = 12
# A narrow form shows so many lines of a message, and so many more fields. Every line is cut, and none wraps.
_MESSAGE_LINES, _ROWS = 4, 3
_VALUE_COLUMNS, _DESCRIPTION_COLUMNS = 46, 56


class Summary(NamedTuple):
    heading: str
    text: str
    # Each with a label of at most eight characters.
    details: Sequence[tuple[str, str]]


class Form(NamedTuple):
    message: str
    schema: dict[str, Any]


def approval_form(
    summary: Summary, *, field: str, choices: Sequence[str], clients: Collection[str]
) -> Form | None:
    """None if some of it would be cut off. `clients` are the names by which the client is known."""
    lines = _wrapped(f"{summary.heading}\n“{summary.text}”", _COLUMNS)
    is_narrow = any(client.has_narrow_forms for key, client in all_clients().items() if key in clients)
    room = _MESSAGE_LINES if is_narrow else _MOST_LINES
    rows: list[dict[str, Any]] = []
    for label, value in summary.details:
        more = _wrapped(f"{label}: {value}", _COLUMNS)
        if len(lines + more) <= room:
            lines += more
        else:
            rows += _rows(label, value)
    if len(lines) > room or len(rows) > (_ROWS if is_narrow else 0):
        return None
    # Codex accepts a form without a required field unseen, and cancels one that has a title of its own.
    properties = {f"detail{number}": row for number, row in enumerate(rows)}
    properties[field] = {"type": "string", "title": "Decision", "enum": list(choices)}
    return Form("\n".join(lines), {"type": "object", "properties": properties, "required": [field]})


def _rows(label: str, text: str) -> list[dict[str, Any]]:
    """A field with one choice can't be changed, and shows two lines: its value and its description."""
    rows: list[dict[str, Any]] = []
    while text:
        value, text = _first_line(text, _VALUE_COLUMNS)
        description, text = _first_line(text, _DESCRIPTION_COLUMNS)
        row = {"type": "string", "title": "…" if rows else label, "enum": [value], "default": value}
        rows.append(row | ({"description": description} if description else {}))
    return rows


def _wrapped(text: str, columns: int) -> list[str]:
    lines = []
    for paragraph in text.expandtabs(4).split("\n"):
        rest = paragraph.rstrip()
        while rest:
            line, rest = _first_line(rest, columns)
            lines.append(line)
    return lines


def _first_line(text: str, columns: int) -> tuple[str, str]:
    """What fits, and the rest. A wide character takes two columns."""
    widths = accumulate(1 + (unicodedata.east_asian_width(each) in "WF") for each in text[: columns + 1])
    end = sum(width <= columns for width in widths)
    if end < len(text) and (space := text.rfind(" ", columns // 4, end + 1)) > 0:
        end = space
    return text[:end], text[end:].lstrip(" ")

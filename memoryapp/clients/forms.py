"""Laying the approval prompt out as a form that a client shows whole, in a window of 80 by 24."""

import re
import unicodedata
from collections.abc import Collection, Sequence
from itertools import accumulate
from typing import Any, NamedTuple

from memoryapp.clients.table import all_clients

_COLUMNS = 72
# Any more would push the choices off the screen.
_MOST_LINES = 14
# A narrow form shows so many lines of a message, and the rest as fields, which scroll past on the way to
# the last one. Every line is cut, and none wraps.
_MESSAGE_LINES, _MOST_ROWS = 4, 10
_VALUE_COLUMNS, _DESCRIPTION_COLUMNS = 46, 56
# What lies between two lines. A new paragraph keeps its indentation.
_BREAK = re.compile(r"\A(?:\s*\n| *)")


class Summary(NamedTuple):
    heading: str
    text: str
    # Each with a label of at most eight characters.
    details: Sequence[tuple[str, str]]


class Form(NamedTuple):
    message: str
    schema: dict[str, Any]


def is_narrow(clients: Collection[str]) -> bool:
    """`clients` are the names by which the client is known."""
    return any(client.has_narrow_forms for key, client in all_clients().items() if key in clients)


def form_of(message: str, fields: dict[str, Any], *, required: str) -> Form:
    """Codex accepts a form without a required field unseen, and cancels one that has a title of its own."""
    schema = {"type": "object", "properties": fields, "required": [required]}
    return Form("\n".join(_wrapped(message, _COLUMNS)), schema)


def approval_form(summary: Summary, *, field: str, question: dict[str, Any], narrow: bool) -> Form | None:
    """None if some of it would be cut off. `question` is the schema of the field that decides."""
    room = _MESSAGE_LINES if narrow else _MOST_LINES
    lines: list[str] = []
    rest = f"{summary.heading}\n“{summary.text}”".expandtabs(4)
    while rest and len(lines) < room:
        line, rest = _first_line(rest, _COLUMNS)
        lines.append(line)
    rows = _rows("More", rest)
    for label, value in summary.details:
        more = _wrapped(f"{label}: {value}", _COLUMNS)
        if len(lines + more) <= room:
            lines += more
        else:
            rows += _rows(label, value)
    if len(rows) > (_MOST_ROWS if narrow else 0):
        return None
    fields = {f"detail{number}": row for number, row in enumerate(rows)} | {field: question}
    return form_of("\n".join(lines), fields, required=field)


def _rows(label: str, text: str) -> list[dict[str, Any]]:
    """A field with one choice can't be changed, and shows two lines: its value and its description."""
    rows: list[dict[str, Any]] = []
    while text:
        value, text = _first_line(text, _VALUE_COLUMNS)
        description, text = _first_line(text, _DESCRIPTION_COLUMNS)
        row = {"type": "string", "title": "More" if rows else label, "enum": [value], "default": value}
        rows.append(row | ({"description": description} if description else {}))
    return rows


def _wrapped(text: str, columns: int) -> list[str]:
    lines = []
    while text:
        line, text = _first_line(text, columns)
        lines.append(line)
    return lines


def _first_line(text: str, columns: int) -> tuple[str, str]:
    """What fits, and the rest. A wide character takes two columns, and a blank line none."""
    line = text[: columns + 1].partition("\n")[0]
    widths = accumulate(1 + (unicodedata.east_asian_width(each) in "WF") for each in line)
    end = sum(width <= columns for width in widths)
    if end < len(line) and (space := line.rfind(" ", columns // 4, end + 1)) > 0:
        end = space
    return text[:end].rstrip(), _BREAK.sub("", text[end:], count=1)

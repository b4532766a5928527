"""Laying the approval prompt out as a form that a client shows whole."""

import textwrap
import unicodedata
from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

# Claude Code cuts a message to three screen lines. We can't see its window, and count on 80 columns.
_COLUMNS = 72
_MESSAGE_LINES = 3
# Any more would push the choices off a small screen.
_MOST_LINES = 14


class Form(NamedTuple):
    message: str
    schema: dict[str, Any]


def approval_form(
    lines: Sequence[str], *, field: str, choices: Sequence[str], clients: Collection[str]
) -> Form | None:
    """`lines` are a heading, the text and details. `clients` are the names by which the client is known."""
    heading, text, *details = lines
    message, description = "\n".join([heading, f"“{text}”", *details]), ""
    if _height(message) > _MOST_LINES:
        return None
    if "claude-code" in clients:
        message, description = f"{heading}\n“{text}”", "\n".join(details)
    choice = {"type": "string", "title": "Decision", "enum": list(choices)}
    # Codex accepts a form without a required field unseen, and cancels one that has a title of its own.
    properties = {field: choice | ({"description": description} if description else {})}
    return Form(message, {"type": "object", "properties": properties, "required": [field]})


def _height(text: str) -> int:
    wide = "".join(each * (1 + (unicodedata.east_asian_width(each) in "WF")) for each in text)
    return sum(len(textwrap.wrap(line, _COLUMNS)) or 1 for line in wide.split("\n"))

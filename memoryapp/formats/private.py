"""Text between <private> tags, which is never stored. An unclosed tag hides the rest of its text."""

import re
from collections.abc import Callable, Iterator
from typing import Any

PLACEHOLDER = "[private]"
# Tool arguments are JSON inside a string, where some clients escape these characters.
_SPACE = r"(?:\s|\\+[nt])"
_TAG = re.compile(
    rf"(?:<|\\u003c){_SPACE}*+(?P<closes>\\*+/{_SPACE}*+)?private(?P<words>{_SPACE}[^<>]{{0,1000}}?)?"
    r"(?:>|\\u003e)",
    re.IGNORECASE,
)


def has_private(text: str) -> bool:
    return any(not tag["closes"] for tag in _tags(text))


def is_left_open(text: str) -> bool:
    """Whether a tag hides the rest of the text."""
    return without_private(f"{text}\n.").endswith(PLACEHOLDER)


def without_private(text: str) -> str:
    kept, start, depth = [], 0, 0
    for tag in _tags(text):
        if not tag["closes"]:
            kept += [] if depth else [text[start : tag.start()], PLACEHOLDER]
            depth += 1
        elif depth:
            depth, start = depth - 1, tag.end()
    return "".join(kept if depth else [*kept, text[start:]])


def without_private_json(value: Any) -> Any:
    return change_strings(without_private, value)


def change_strings(change: Callable[[str], str], value: Any) -> Any:
    """A copy of a JSON value with every string changed, keys included."""
    if isinstance(value, str):
        return change(value)
    if isinstance(value, dict):
        return {change(key): change_strings(change, item) for key, item in value.items()}
    return [change_strings(change, item) for item in value] if isinstance(value, list) else value


def _tags(text: str) -> Iterator[re.Match[str]]:
    """What may be a mention, as `<private>` in backticks, <private key> or List<Private>, must be closed."""
    tags = list(_TAG.finditer(text))
    last_closing = max((tag.start() for tag in tags if tag["closes"]), default=-1)
    for tag in tags:
        words = re.sub(r"\\+[nt]?", "", tag["words"] or "").strip()
        before, after = text[max(tag.start() - 1, 0) : tag.start()], text[tag.end() : tag.end() + 1]
        is_code = before == after == "`" or (before.isalnum() and tag[0] == "<Private>")
        if tag.start() <= last_closing or not (is_code or (words and "=" not in words)):
            yield tag

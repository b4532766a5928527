"""Text between <private> tags, which is never stored. An unclosed tag hides the rest of its text."""

import re
from typing import Any

PLACEHOLDER = "[private]"
# Tool arguments are JSON inside a string, where some clients escape these characters.
_TAG = re.compile(r"(?:<|\\u003c)(\\*/)?private\s*(?:>|\\+u003e)", re.IGNORECASE)


def has_private(text: str) -> bool:
    return any(not tag[1] for tag in _TAG.finditer(text))


def without_private(text: str) -> str:
    kept, start, depth = [], 0, 0
    for tag in _TAG.finditer(text):
        if not tag[1]:
            kept += [] if depth else [text[start : tag.start()], PLACEHOLDER]
            depth += 1
        elif depth:
            depth, start = depth - 1, tag.end()
    return "".join(kept if depth else [*kept, text[start:]])


def without_private_json(value: Any) -> Any:
    if isinstance(value, str):
        return without_private(value)
    if isinstance(value, dict):
        return {without_private(key): without_private_json(item) for key, item in value.items()}
    return [without_private_json(item) for item in value] if isinstance(value, list) else value

"""Reading a log from its end, for the parts of a client's live history that may hold our notes."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from memoryapp.formats.loose import Json

# A history that reaches further back than this is left unread.
HISTORY_BYTES = 64 * 1024 * 1024
_BLOCK_BYTES = 1 << 20


class NoHistory(Exception):
    """The log does not tell what the client has."""


def lines_backwards(log: Path, *, holding: tuple[bytes, ...], end: int | None = None) -> Iterator[Json]:
    """The lines before byte `end` that hold one of these strings and are JSON objects, last first."""
    try:
        if not log.is_file():
            raise NoHistory
        with log.open("rb") as file:
            size = file.seek(0, 2)
            position = end = size if end is None else min(end, size)
            rest = b""
            while position > 0:
                if end - position > HISTORY_BYTES:
                    raise NoHistory
                start = file.seek(max(position - _BLOCK_BYTES, 0))
                lines = (file.read(position - start) + rest).split(b"\n")
                position, rest = start, lines.pop(0) if start else b""
                for line in reversed(lines):
                    if any(sign in line for sign in holding) and (value := _parsed(line)):
                        yield value
    except OSError as error:
        raise NoHistory from error


def texts_in(value: Any) -> list[str]:
    """A message's content, which is a text or a list of parts."""
    parts = value if isinstance(value, list) else [value]
    texts = (part.get("text") if isinstance(part, dict) else part for part in parts)
    return [text for text in texts if isinstance(text, str)]


def _parsed(line: bytes) -> Json | None:
    try:
        value = json.loads(line)
    except (ValueError, RecursionError):
        return None
    return value if isinstance(value, dict) else None

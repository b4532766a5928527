"""A log's items, which are usually lines, one at a time: memory use does not grow with the file."""

import codecs
import json
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import IO, NamedTuple

from memoryapp.formats.encoding import WINDOWS_1252, open_text
from memoryapp.formats.loose import Json
from memoryapp.formats.private import has_private, without_private_json

ITEM_LENGTH = 32_000_000
CHUNK_LENGTH = 1 << 20
DECODER = json.JSONDecoder(strict=False)


class LogItem(NamedTuple):
    line: int
    text: str
    # Why it cannot be read, where that is known without parsing it.
    fault: str = ""
    # False for a last line without a line end, which its writer may still be adding to.
    is_closed: bool = True

    def parse(self) -> Json | None:
        try:
            value = DECODER.decode(self.text)
            value = without_private_json(value) if has_private(self.text) else value
        except (ValueError, RecursionError):
            return None
        return value if isinstance(value, dict) else None


def _stray_bytes(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeDecodeError)
    return error.object[error.start : error.end].decode(WINDOWS_1252, "replace"), error.end


codecs.register_error("stray-bytes", _stray_bytes)


@contextmanager
def log_text(file: IO[bytes]) -> Iterator[IO[str]]:
    """Clients write UTF-8, so a byte that is not must cost no more than its own character."""
    with open_text(file) as text:
        if codecs.lookup(text.encoding).name == WINDOWS_1252:
            text.reconfigure(encoding="utf-8", errors="stray-bytes")
        yield text


def line_items(file: IO[bytes]) -> Iterator[LogItem]:
    with log_text(file) as text:
        for number, line in enumerate(iter(lambda: text.readline(ITEM_LENGTH), ""), 1):
            if len(line) == ITEM_LENGTH and not line.endswith("\n"):
                while (rest := text.readline(CHUNK_LENGTH)) and not rest.endswith("\n"):
                    pass
                yield LogItem(number, line[:1_000], f"Longer than {ITEM_LENGTH:,} characters")
            elif stripped := line.strip(" \t\n\x00\x1a\ufeff"):
                yield LogItem(number, stripped, is_closed=line.endswith("\n"))


def parsed(items: Iterable[LogItem]) -> Iterator[Json]:
    """The items that are JSON objects."""
    return (value for item in items if (value := item.parse()) is not None)

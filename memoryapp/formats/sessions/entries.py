"""A log's entries, one at a time, so that memory use does not grow with the file."""

import codecs
import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, Any, NamedTuple

from memoryapp.formats.encoding import WINDOWS_1252, open_text
from memoryapp.formats.loose import Json
from memoryapp.formats.private import has_private, without_private_json

ENTRY_LENGTH = 32_000_000
SESSION_ENTRY = '{"session":'
_CHUNK_LENGTH = 1 << 20
_MESSAGE_START = re.compile(r'\{\s*"(?:info|parts)"\s*:')
_BETWEEN_VALUES = re.compile(r"[\s,:]*")
_DECODER = json.JSONDecoder(strict=False)


class LogEntry(NamedTuple):
    line: int
    text: str
    # Why it cannot be read, where that is known without parsing it.
    fault: str = ""
    # False for a last line without a line end, which its writer may still be adding to.
    is_closed: bool = True

    def parse(self) -> Json | None:
        try:
            value = _DECODER.decode(self.text)
            value = without_private_json(value) if has_private(self.text) else value
        except (ValueError, RecursionError):
            return None
        return value if isinstance(value, dict) else None


def _stray_bytes(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeDecodeError)
    return error.object[error.start : error.end].decode(WINDOWS_1252, "replace"), error.end


codecs.register_error("stray-bytes", _stray_bytes)


@contextmanager
def _log_text(file: IO[bytes]) -> Iterator[IO[str]]:
    """Clients write UTF-8, so a byte that is not must cost no more than its own character."""
    with open_text(file) as text:
        if codecs.lookup(text.encoding).name == WINDOWS_1252:
            text.reconfigure(encoding="utf-8", errors="stray-bytes")
        yield text


def line_entries(file: IO[bytes]) -> Iterator[LogEntry]:
    with _log_text(file) as text:
        for number, line in enumerate(iter(lambda: text.readline(ENTRY_LENGTH), ""), 1):
            if len(line) == ENTRY_LENGTH and not line.endswith("\n"):
                while (rest := text.readline(_CHUNK_LENGTH)) and not rest.endswith("\n"):
                    pass
                yield LogEntry(number, line[:1_000], f"Longer than {ENTRY_LENGTH:,} characters")
            elif stripped := line.strip(" \t\n\x00\x1a\ufeff"):
                yield LogEntry(number, stripped, is_closed=line.endswith("\n"))


def document_entries(file: IO[bytes]) -> Iterator[LogEntry]:
    """Of `{"info": ..., "messages": [...]}`: each message, and the info as `{"session": ...}`."""
    with _log_text(file) as text:
        document = _Document(text)
        document.skip_to(re.compile(r"(?<=\{)"))
        while document.next_character() == '"':
            key = document.take_value().text
            if key == '"messages"' and document.next_character() == "[":
                document.position += 1
                while document.next_character() not in ("]", ""):
                    yield document.take_value()
                document.position += 1
            elif (entry := document.take_value()).fault:
                yield entry
                # What follows the damage is the next message.
                while document.next_character() == "{":
                    yield document.take_value()
            elif key == '"info"':
                yield entry._replace(text=f"{SESSION_ENTRY}{entry.text}}}")


class _Document:
    """A window onto a JSON text that is too large to parse at once."""

    def __init__(self, text: IO[str]) -> None:
        self._text = text
        self._buffer = ""
        self._line = 1
        self._counted = 0
        self.position = 0

    def next_character(self) -> str:
        while True:
            gap = _BETWEEN_VALUES.match(self._buffer, self.position)
            self.position = gap.end() if gap else self.position
            if self.position < len(self._buffer) or not self._read_more():
                return self._buffer[self.position : self.position + 1]

    def take_value(self) -> LogEntry:
        self.next_character()
        line = self._current_line()
        while True:
            try:
                decoded: tuple[Any, int] = _DECODER.raw_decode(self._buffer, self.position)
            except (ValueError, RecursionError) as error:
                if self._may_continue(error) and self._read_more():
                    continue
                start = self._buffer[self.position : self.position + 1_000]
                self.position += 1
                self.skip_to(_MESSAGE_START)
                return LogEntry(line, start, "Damaged or cut short")
            start_at, self.position = self.position, decoded[1]
            return LogEntry(line, self._buffer[start_at : self.position])

    def skip_to(self, pattern: re.Pattern[str]) -> None:
        while not (found := pattern.search(self._buffer, self.position)):
            self.position = max(self.position, len(self._buffer) - 100)
            if not self._read_more():
                self.position = len(self._buffer)
                return
        self.position = found.start()

    def _may_continue(self, error: Exception) -> bool:
        if not isinstance(error, json.JSONDecodeError) or len(self._buffer) - self.position > ENTRY_LENGTH:
            return False
        return error.msg.startswith("Unterminated string") or error.pos > len(self._buffer) - 10

    def _current_line(self) -> int:
        self._line += self._buffer.count("\n", self._counted, self.position)
        self._counted = self.position
        return self._line

    def _read_more(self) -> bool:
        more = self._text.read(max(_CHUNK_LENGTH, len(self._buffer) - self.position))
        if more:
            self._current_line()
            self._buffer, self.position, self._counted = self._buffer[self.position :] + more, 0, 0
        return bool(more)

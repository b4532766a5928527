"""Splitting the one JSON document of `opencode export` into items, without holding it all in memory."""

import json
import re
from collections.abc import Iterator
from typing import IO, Any

from memoryapp.formats.sessions.items import CHUNK_LENGTH, DECODER, ITEM_LENGTH, LogItem, log_text

SESSION_ITEM = '{"session":'
_MESSAGE_START = re.compile(r'\{\s*"(?:info|parts)"\s*:')
_BETWEEN_VALUES = re.compile(r"[\s,:]*")


def document_items(file: IO[bytes]) -> Iterator[LogItem]:
    """Of `{"info": ..., "messages": [...]}`: each message, and the info as `{"session": ...}`."""
    with log_text(file) as text:
        document = _Document(text)
        document.skip_to(re.compile(r"(?<=\{)"))
        while document.next_character() == '"':
            key = document.take_value().text
            if key == '"messages"' and document.next_character() == "[":
                document.position += 1
                while document.next_character() not in ("]", ""):
                    yield document.take_value()
                document.position += 1
            elif (item := document.take_value()).fault:
                yield item
                # What follows the damage is the next message.
                while document.next_character() == "{":
                    yield document.take_value()
            elif key == '"info"':
                yield item._replace(text=f"{SESSION_ITEM}{item.text}}}")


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

    def take_value(self) -> LogItem:
        self.next_character()
        line = self._current_line()
        while True:
            try:
                decoded: tuple[Any, int] = DECODER.raw_decode(self._buffer, self.position)
            except (ValueError, RecursionError) as error:
                if self._may_continue(error) and self._read_more():
                    continue
                start = self._buffer[self.position : self.position + 1_000]
                self.position += 1
                self.skip_to(_MESSAGE_START)
                return LogItem(line, start, "Damaged or cut short")
            start_at, self.position = self.position, decoded[1]
            return LogItem(line, self._buffer[start_at : self.position])

    def skip_to(self, pattern: re.Pattern[str]) -> None:
        while not (found := pattern.search(self._buffer, self.position)):
            self.position = max(self.position, len(self._buffer) - 100)
            if not self._read_more():
                self.position = len(self._buffer)
                return
        self.position = found.start()

    def _may_continue(self, error: Exception) -> bool:
        if not isinstance(error, json.JSONDecodeError) or len(self._buffer) - self.position > ITEM_LENGTH:
            return False
        return error.msg.startswith("Unterminated string") or error.pos > len(self._buffer) - 10

    def _current_line(self) -> int:
        self._line += self._buffer.count("\n", self._counted, self.position)
        self._counted = self.position
        return self._line

    def _read_more(self) -> bool:
        more = self._text.read(max(CHUNK_LENGTH, len(self._buffer) - self.position))
        if more:
            self._current_line()
            self._buffer, self.position, self._counted = self._buffer[self.position :] + more, 0, 0
        return bool(more)

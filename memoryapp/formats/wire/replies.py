"""A reply in any of the formats, streamed or whole, read from its bytes."""

import json
import re
from typing import Any

from memoryapp.formats.loose import Json
from memoryapp.formats.wire import anthropic, completions, responses
from memoryapp.formats.wire.blocks import Reply

KEPT_BYTES = 64 * 1024 * 1024

_READERS = {
    "openai": (completions.join_events, completions.read_reply),
    "responses": (responses.join_events, responses.read_reply),
    "anthropic": (anthropic.join_events, anthropic.read_reply),
}
_DATA_LINE = re.compile(rb"^data:(.*)", re.MULTILINE)


class ReplyReader:
    """Feeding only collects bytes, so that it never slows the stream that it watches."""

    def __init__(self, api: str) -> None:
        self._join_events, self._read_reply = _READERS[api]
        self._received = bytearray()

    def feed(self, chunk: bytes) -> None:
        if len(self._received) < KEPT_BYTES:
            self._received += chunk

    def reply(self) -> Reply:
        """What has arrived. Whatever cannot be read is passed over."""
        whole = _parse(self._received)
        if whole is None:
            events = (_parse(line[1]) for line in _DATA_LINE.finditer(self._received))
            whole = self._join_events([event for event in events if event])
        return self._read_reply(whole)


def _parse(data: bytes | bytearray) -> Json | None:
    try:
        value: Any = json.loads(data.decode(errors="replace"))
    except (ValueError, RecursionError):
        return None
    return value if isinstance(value, dict) else None

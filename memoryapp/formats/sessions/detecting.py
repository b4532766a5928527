"""Which program wrote a file, decided by its content."""

import io
import re
import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice
from typing import IO

from memoryapp.errors import Code, Refusal
from memoryapp.formats.encoding import open_text
from memoryapp.formats.loose import Json
from memoryapp.formats.sessions import claude_code, codex, opencode
from memoryapp.formats.sessions.entries import SESSION_ENTRY, LogEntry, document_entries, line_entries
from memoryapp.formats.sessions.events import Reader
from memoryapp.formats.wire.compression import ZSTD_START, Damaged, zstd_chunks

LOG_BYTES = 1024**3
LOG_ENDINGS = (".jsonl", ".json", ".jsonl.zst")
DOWNLOAD = "memoryapp"
DOWNLOAD_TYPE = "memoryapp-session"

# A log shows what it is within this many entries.
_ENTRIES_TRIED = 2_000
_DOCUMENT_START = re.compile(r'[^{]{0,200}\{\s*"(?:info"\s*:\s*\{|messages"\s*:\s*\[)')
_READERS: dict[str, Callable[[Iterable[Json]], Reader]] = {
    "claude-code": claude_code.ClaudeCodeReader,
    "codex": codex.CodexReader,
    "opencode": opencode.OpenCodeReader,
}


@dataclass(frozen=True)
class LogFile:
    file: IO[bytes]
    format: str
    size: int

    def entries(self) -> Iterator[LogEntry]:
        """From the start. Finish with one pass before beginning the next: they share the file."""
        if self.format != "opencode":
            return line_entries(self.file)
        # The session's own details change with every message, and are the header's business.
        return (entry for entry in document_entries(self.file) if not entry.text.startswith(SESSION_ENTRY))

    def reader(self) -> Reader:
        entries = document_entries(self.file) if self.format == "opencode" else self.entries()
        return _READERS[self.format](_parsed(entries))

    @property
    def percent_read(self) -> int:
        return min(100, 100 * self.file.tell() // self.size)


def check_size(size: int, name: str) -> None:
    if size > LOG_BYTES:
        message = f"{name} is {size / 1024**3:.1f} GB, and a session log can be at most 1 GB."
        raise Refusal(Code.TOO_LARGE, message)


@contextmanager
def unpacked(file: IO[bytes], name: str) -> Iterator[IO[bytes]]:
    """Codex compresses its older logs."""
    file.seek(0)
    if file.read(len(ZSTD_START)) != ZSTD_START:
        yield file
        return
    file.seek(0)
    with tempfile.TemporaryFile() as plain:
        try:
            for chunk in zstd_chunks(file):
                plain.write(chunk)
                if plain.tell() > LOG_BYTES:
                    raise Refusal(
                        Code.TOO_LARGE, f"{name} unpacks to more than 1 GB, the most for a session log."
                    )
            if not plain.tell():
                raise Damaged
        except Damaged:
            raise Refusal(
                Code.INVALID, f"{name} is compressed with zstd, and damaged or cut short."
            ) from None
        yield plain


def open_log(file: IO[bytes], name: str) -> LogFile:
    size = file.seek(0, io.SEEK_END)
    check_size(size, name)
    if not size:
        raise Refusal(Code.INVALID, f"{name} is empty.")
    if found := _format_of(file):
        return LogFile(file, found, size)
    raise Refusal(
        Code.INVALID,
        f"{name} is not a session log, or holds no messages. Choose a Claude Code or Codex .jsonl file, "
        "the output of `opencode export`, or a log downloaded from the inspector.",
    )


def _format_of(file: IO[bytes]) -> str | None:
    with open_text(file) as text:
        is_document = _DOCUMENT_START.match(text.read(1_000))
    if is_document and any(map(opencode.recognises, _parsed(islice(document_entries(file), 10)))):
        return "opencode"
    for entry in _parsed(islice(line_entries(file), _ENTRIES_TRIED)):
        if entry.get("type") == DOWNLOAD_TYPE:
            return DOWNLOAD
        if codex.recognises(entry):
            return "codex"
        if claude_code.recognises(entry):
            return "claude-code"
    return None


def _parsed(entries: Iterable[LogEntry]) -> Iterator[Json]:
    return (value for entry in entries if (value := entry.parse()) is not None)

"""Which program wrote a file, decided by its content."""

import io
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice
from typing import IO

from memoryapp.clients.table import coding_agent_names, coding_agents, listed
from memoryapp.errors import Code, Refusal
from memoryapp.formats.sessions.events import Reader
from memoryapp.formats.sessions.items import LogItem, line_items, parsed
from memoryapp.formats.wire.compression import ZSTD_START, Damaged, zstd_chunks

LOG_BYTES = 1024**3
LOG_ENDINGS = (".jsonl", ".json", ".jsonl.zst")
DOWNLOAD = "memoryapp"
DOWNLOAD_TYPE = "memoryapp-session"

# A log shows what it is within this many items.
_ITEMS_TRIED = 2_000


@dataclass(frozen=True)
class LogFile:
    file: IO[bytes]
    format: str
    size: int

    def items(self) -> Iterator[LogItem]:
        """From the start. Finish with one pass before beginning the next: they share the file."""
        if self.format == DOWNLOAD:
            return line_items(self.file)
        return coding_agents()[self.format].log_items(self.file)

    def reader(self) -> Reader:
        return coding_agents()[self.format].log_reader(self.file)

    @property
    def percent_read(self) -> int:
        return min(100, 100 * self.file.tell() // self.size)


def check_size(size: int, name: str) -> None:
    if size > LOG_BYTES:
        message = f"{name} is {size / 1024**3:.1f} GB, and a session log can be at most 1 GB."
        raise Refusal(Code.TOO_LARGE, message)


@contextmanager
def unpacked(file: IO[bytes], name: str) -> Iterator[IO[bytes]]:
    """The file, decompressed if it is zstd, as a client's older logs may be."""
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
        f"{name} is not a session log, or holds no messages. "
        f"Choose a log of {listed(coding_agent_names().values())}, or one downloaded from the inspector.",
    )


def _format_of(file: IO[bytes]) -> str | None:
    clients = coding_agents().values()
    if found := next((client.key for client in clients if client.recognises_file(file)), None):
        return found
    for line in parsed(islice(line_items(file), _ITEMS_TRIED)):
        if line.get("type") == DOWNLOAD_TYPE:
            return DOWNLOAD
        if found := next((client.key for client in clients if client.recognises_line(line)), None):
            return found
    return None

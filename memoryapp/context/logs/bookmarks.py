"""Going on in a followed log from the byte where the last reading ended."""

import hashlib
import io
import os
from dataclasses import dataclass
from typing import IO, TYPE_CHECKING

from memoryapp.clients.logs import LogFile, check_size, open_log
from memoryapp.formats.sessions.events import Reader

if TYPE_CHECKING:
    from _typeshed import WriteableBuffer

_BLOCK_BYTES = 4_096


@dataclass(frozen=True)
class Place:
    """What a reading knew when it ended."""

    format: str
    reader: Reader
    hash: "hashlib._Hash"
    line: int


class Bookmark:
    """Kept in memory by whoever follows a log. Without one, a log is checked from its start."""

    def __init__(self) -> None:
        self.place: Place | None = None
        self._offset, self._seal = 0, b""

    def open(self, file: IO[bytes], name: str) -> tuple[LogFile, Place | None]:
        """The finished lines after the place, or all of them where the file was cut or rewritten.

        The place is used up, so that a reading which fails leaves none.
        """
        size = file.seek(0, io.SEEK_END)
        check_size(size, name)
        place = self.place if self._seal == _seal(file, self._offset) else None
        start = self._offset if place else 0
        end = _last_line_end(file, start, size)
        self.place, self._offset, self._seal = None, end, _seal(file, end)
        lines = io.BufferedReader(_Stretch(file, start, end))
        if place is None:
            return open_log(lines, name), None
        return LogFile(lines, place.format, max(end - start, 1)), place


def _seal(file: IO[bytes], end: int) -> bytes:
    """Changes when another file takes this one's name, or its start or the text before `end` changes."""
    seal = hashlib.sha256(str(os.fstat(file.fileno()).st_ino).encode())
    for start in (0, max(end - _BLOCK_BYTES, 0)):
        file.seek(start)
        seal.update(file.read(min(end, _BLOCK_BYTES)))
    return seal.digest()


def _last_line_end(file: IO[bytes], start: int, end: int) -> int:
    while end > start:
        begin = file.seek(max(end - _BLOCK_BYTES, start))
        if (found := file.read(end - begin).rfind(b"\n")) >= 0:
            return begin + found + 1
        end = begin
    return start


class _Stretch(io.RawIOBase):
    """Part of a file, which stays the same while its writer adds more."""

    def __init__(self, file: IO[bytes], start: int, end: int) -> None:
        self._file, self._start, self._size, self._position = file, start, end - start, 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._position = offset + (0, self._position, self._size)[whence]
        return self._position

    def readinto(self, buffer: "WriteableBuffer") -> int:
        view = memoryview(buffer)
        self._file.seek(self._start + self._position)
        data = self._file.read(max(min(len(view), self._size - self._position), 0))
        view[: len(data)] = data
        self._position += len(data)
        return len(data)

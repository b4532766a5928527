"""Users' files as text: UTF-8, UTF-16 or Windows-1252, with every kind of line end made a newline."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO

WINDOWS_1252 = "cp1252"
_ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", WINDOWS_1252)
_BLOCK_BYTES = 4_096


@contextmanager
def open_text(file: IO[bytes]) -> Iterator[io.TextIOWrapper]:
    """Streams the file from its start, and leaves it open. A damaged character reads as U+FFFD."""
    import chardet

    found = chardet.detect(_sample(file), include_encodings=_ENCODINGS, compat_names=False)
    file.seek(0)
    # It names no encoding for what it takes to be binary, which is for the caller to refuse.
    text = io.TextIOWrapper(file, found["encoding"] or "utf-8", errors="replace")
    try:
        yield text
    finally:
        if not file.closed:
            text.detach()


def _sample(file: IO[bytes]) -> bytes:
    """A large file's first accent can be anywhere, and the ASCII before it tells nothing."""
    file.seek(0)
    while block := file.read(_BLOCK_BYTES):
        if not block.isascii():
            return block + file.read(_BLOCK_BYTES)
    file.seek(0)
    return file.read(_BLOCK_BYTES)

"""Reads a few facts from a GGUF file's header. The gguf package's reader would take many seconds."""

import functools
import mmap
import struct
from pathlib import Path

from memoryapp.llm.local.sources import DEFAULT_WINDOW, Source, catalogue_entry
from memoryapp.llm.types import Traits

_HEADER_BYTES = 64 * 1024 * 1024
_UINT32, _STRING = 4, 8
_UNREADABLE = (OSError, ValueError, struct.error)


def local_traits(source: Source) -> Traits:
    """The window that we give the model by default, and whether its chat template has a place for tools."""
    try:
        window, template = _read(source.path, source.path.stat().st_mtime_ns)
    except _UNREADABLE:
        entry = catalogue_entry(source.name)
        return Traits(DEFAULT_WINDOW, bool(entry and not entry.only_for_trying))
    return Traits(min(window, DEFAULT_WINDOW), b"tools" in template)


def thinks(source: Source) -> bool:
    try:
        return b"<think>" in _read(source.path, source.path.stat().st_mtime_ns)[1]
    except _UNREADABLE:
        return False


@functools.lru_cache(maxsize=16)
def _read(path: Path, modified: int) -> tuple[int, bytes]:
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        (trained_window,) = struct.unpack_from("<I", data, _value_at(data, b".context_length", _UINT32))
        template = _value_at(data, b"tokenizer.chat_template", _STRING)
        (length,) = struct.unpack_from("<Q", data, template)
        return trained_window, data[template + 8 : min(template + 8 + length, _HEADER_BYTES)]


def _value_at(data: mmap.mmap, key: bytes, value_type: int) -> int:
    """An entry is its key, the number of its type, then its value."""
    opening = key + struct.pack("<I", value_type)
    position = data.find(opening, 0, _HEADER_BYTES)
    if position == -1:
        raise ValueError(f"no {key!r}")
    return position + len(opening)

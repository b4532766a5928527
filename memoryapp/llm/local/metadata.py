"""Reads two facts from a GGUF file's header. The gguf package's reader would take many seconds."""

import functools
import mmap
import struct
from pathlib import Path

from memoryapp.llm.local.sources import DEFAULT_WINDOW, Source, catalogue_entry
from memoryapp.llm.types import Traits

_HEADER_BYTES = 64 * 1024 * 1024
_UINT32, _STRING = 4, 8


def local_traits(source: Source) -> Traits:
    """The window that we give the model by default, and whether its chat template has a place for tools."""
    try:
        return _read(source.path, source.path.stat().st_mtime_ns)
    except (OSError, ValueError, struct.error):
        entry = catalogue_entry(source.name)
        return Traits(DEFAULT_WINDOW, bool(entry and not entry.only_for_trying))


@functools.lru_cache(maxsize=16)
def _read(path: Path, modified: int) -> Traits:
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        (trained_window,) = struct.unpack_from("<I", data, _value_at(data, b".context_length", _UINT32))
        template = _value_at(data, b"tokenizer.chat_template", _STRING)
        (length,) = struct.unpack_from("<Q", data, template)
        takes_tools = data.find(b"tools", template, min(template + 8 + length, _HEADER_BYTES)) != -1
    return Traits(min(trained_window, DEFAULT_WINDOW), takes_tools)


def _value_at(data: mmap.mmap, key: bytes, value_type: int) -> int:
    """An entry is its key, the number of its type, then its value."""
    opening = key + struct.pack("<I", value_type)
    position = data.find(opening, 0, _HEADER_BYTES)
    if position == -1:
        raise ValueError(f"no {key!r}")
    return position + len(opening)

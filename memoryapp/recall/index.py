"""This process's indexes, one for each memory in recent use."""

import threading
from collections import OrderedDict
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING
from uuid import UUID

from memoryapp.models import Memory
from memoryapp.recall.entries import MemoryState, current_state

if TYPE_CHECKING:
    from memoryapp.recall.embedder import Embedder
    from memoryapp.recall.note_index import NoteIndex

# The index in use stays, however large; the others go, least recently used first.
CACHE_BYTES = 400 * 1024 * 1024
CACHE_MEMORIES = 200

_cache: "OrderedDict[UUID, tuple[NoteIndex, threading.Lock]]" = OrderedDict()
_cache_lock = threading.Lock()


@contextmanager
def current_index(memory: Memory, embedder: "Embedder | None") -> "Iterator[tuple[NoteIndex, MemoryState]]":
    """The index, up to date and held by this thread alone. Never write to the database inside."""
    from memoryapp.recall.note_index import NoteIndex

    with _cache_lock:
        if memory.pk not in _cache:
            _cache[memory.pk] = NoteIndex(), threading.Lock()
        _cache.move_to_end(memory.pk)
        index, lock = _cache[memory.pk]
    with lock:
        size_before = index.size_in_bytes
        state = current_state(memory)
        index.catch_up(memory, state.revision)
        index.load_vectors(memory, embedder)
        yield index, state
    if index.size_in_bytes != size_before or len(_cache) > CACHE_MEMORIES:
        _trim()


def drop_cached(memory: Memory) -> None:
    with _cache_lock:
        _cache.pop(memory.pk, None)


def _trim() -> None:
    with _cache_lock:
        size = sum(index.size_in_bytes for index, _ in _cache.values())
        while len(_cache) > CACHE_MEMORIES or (size > CACHE_BYTES and len(_cache) > 1):
            _, (dropped, _) = _cache.popitem(last=False)
            size -= dropped.size_in_bytes

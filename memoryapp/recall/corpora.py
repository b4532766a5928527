"""This process's corpora, one for each memory in recent use."""

import threading
from collections import OrderedDict
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING
from uuid import UUID

from memoryapp.models import Memory
from memoryapp.recall.snapshots import MemoryState, current_state

if TYPE_CHECKING:
    from memoryapp.recall.corpus import Corpus
    from memoryapp.recall.embedder import Embedder

# The corpus in use stays, however large; the others go, least recently used first.
CACHE_BYTES = 400 * 1024 * 1024
CACHE_MEMORIES = 200

_cache: "OrderedDict[UUID, tuple[Corpus, threading.Lock]]" = OrderedDict()
_cache_lock = threading.Lock()


@contextmanager
def current_corpus(memory: Memory, embedder: "Embedder | None") -> "Iterator[tuple[Corpus, MemoryState]]":
    """The corpus, up to date and held by this thread alone. Never write to the database inside."""
    from memoryapp.recall.corpus import Corpus

    with _cache_lock:
        if memory.pk not in _cache:
            _cache[memory.pk] = Corpus(), threading.Lock()
        _cache.move_to_end(memory.pk)
        corpus, lock = _cache[memory.pk]
    with lock:
        size_before = corpus.size_in_bytes
        state = current_state(memory)
        corpus.catch_up(memory, state.revision)
        corpus.load_vectors(memory, embedder)
        yield corpus, state
    if corpus.size_in_bytes != size_before or len(_cache) > CACHE_MEMORIES:
        _trim()


def drop_cached(memory: Memory) -> None:
    with _cache_lock:
        _cache.pop(memory.pk, None)


def _trim() -> None:
    with _cache_lock:
        size = sum(corpus.size_in_bytes for corpus, _ in _cache.values())
        while len(_cache) > CACHE_MEMORIES or (size > CACHE_BYTES and len(_cache) > 1):
            _, (dropped, _) = _cache.popitem(last=False)
            size -= dropped.size_in_bytes

"""BM25 over an inverted index that only grows."""

from array import array
from collections import Counter

import numpy as np

from .columns import Column, Flags, Floats, Slots
from .terms import terms_of

_SATURATION = 1.2
_LENGTH_WEIGHT = 0.4


class KeywordIndex:
    def __init__(self) -> None:
        # For each term, the slots that hold it, each followed by how often it does.
        self._postings: dict[str, array[int]] = {}
        self._lengths = Column(np.float32)
        self._total_length = 0

    def add(self, text: str) -> None:
        slot, terms = len(self._lengths), terms_of(text)
        for term, count in Counter(terms).items():
            if (posting := self._postings.get(term)) is None:
                posting = self._postings[term] = array("i")
            posting.extend((slot, count))
        self._lengths.append(len(terms))
        self._total_length += len(terms)

    def match(self, term: str, among: Flags) -> tuple[Slots, Floats]:
        """The slots that hold the term, and its weight in each: 1 for one use in a note of usual length."""
        posting = np.array(self._postings.get(term, ()), dtype=np.intp)
        slots, counts = posting[::2], posting[1::2].astype(np.float32)
        if len(slots):
            wanted = among[slots]
            slots, counts = slots[wanted], counts[wanted]
            relative_length = self._lengths.values[slots] * (len(self._lengths) / self._total_length)
            damping = _SATURATION * (1 - _LENGTH_WEIGHT + _LENGTH_WEIGHT * relative_length)
            counts = counts * (_SATURATION + 1) / (counts + damping)
        return slots, counts

    @property
    def size_in_bytes(self) -> int:
        return 8 * self._total_length + 200 * len(self._postings)

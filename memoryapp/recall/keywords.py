"""BM25 over an inverted index that only grows."""

import math
from array import array
from collections import Counter
from collections.abc import Set
from typing import NamedTuple

import numpy as np

from .columns import Column, Flags, Floats, Slots
from .terms import is_identifier, is_single_ideograph, terms_of
from .vocabulary import WEAK_TERMS

SATURATION = 1.2
LENGTH_WEIGHT = 0.2
# A long note is not buried for its length.
LONGEST_RELATIVE_LENGTH = 3
# Rarity is taken as if the store held this many more notes, or a store of one would have none.
RARITY_PRIOR = 10
WEAK_WEIGHT = 0.5
# Matching this many rare terms is full evidence, however much else the message says.
CONVINCING_TERMS = 4
# An identifier that more notes hold than this is part of the furniture.
IDENTIFIER_HOLDERS = 10


class KeywordScores(NamedTuple):
    """For each slot."""

    # BM25, as a share of what a note with every term would get.
    share: Floats
    # The same without weak terms, and without punishing a wordy message.
    evidence: Floats
    # The note holds one of the message's identifiers.
    identified: Flags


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

    def holders(self, term: str) -> Slots:
        return np.array(self._postings.get(term, ()), np.intp)[::2]

    def score(self, terms: Set[str], among: Flags) -> KeywordScores:
        strong, weak = np.zeros(len(among), np.float32), np.zeros(len(among), np.float32)
        identified = np.zeros(len(among), np.bool_)
        notes = np.count_nonzero(among) + RARITY_PRIOR
        strong_total = weak_total = 1e-6
        all_weak = terms <= WEAK_TERMS
        for term in sorted(terms):
            slots, weights = self._match(term, among)
            rarity = math.log(notes / (len(slots) + 0.5))
            if term in WEAK_TERMS and not all_weak:
                weak[slots] += WEAK_WEIGHT * rarity * weights
                weak_total += WEAK_WEIGHT * rarity
                continue
            if is_single_ideograph(term):
                rarity *= WEAK_WEIGHT
            strong[slots] += rarity * weights
            strong_total += rarity
            if 0 < len(slots) <= IDENTIFIER_HOLDERS and is_identifier(term):
                identified[slots] = True
        convincing = min(strong_total, CONVINCING_TERMS * math.log(notes / 1.5))
        return KeywordScores((strong + weak) / (strong_total + weak_total), strong / convincing, identified)

    @property
    def size_in_bytes(self) -> int:
        return 8 * self._total_length + 200 * len(self._postings)

    def _match(self, term: str, among: Flags) -> tuple[Slots, Floats]:
        """The slots that hold the term, and its weight in each: 1 for one use in a note of usual length."""
        if term not in self._postings:
            return _NO_MATCH
        posting = np.array(self._postings[term], np.intp).reshape(-1, 2)
        posting = posting[among[posting[:, 0]]]
        slots, counts = posting[:, 0], posting[:, 1].astype(np.float32)
        length = self._lengths.values[slots] * (len(self._lengths) / self._total_length)
        damping = SATURATION * (
            1 - LENGTH_WEIGHT + LENGTH_WEIGHT * np.minimum(length, LONGEST_RELATIVE_LENGTH)
        )
        return slots, counts * (SATURATION + 1) / (counts + damping)


_NO_MATCH = np.empty(0, np.intp), np.empty(0, np.float32)

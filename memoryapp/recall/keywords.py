"""BM25 over an inverted index that only grows."""

import math
from array import array
from collections import Counter
from collections.abc import Set
from itertools import chain
from typing import NamedTuple

import numpy as np

from memoryapp.recall.columns import Column, Flags, Floats, Slots
from memoryapp.recall.endings import Vocabulary
from memoryapp.recall.terms import is_identifier, is_single_ideograph, terms_of
from memoryapp.recall.vocabulary import WEAK_TERMS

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
    # What the message's words weigh together, up to 1 for as much as a word that only one note holds.
    rarity: float


class KeywordIndex:
    def __init__(self) -> None:
        # For each term, the slots that hold it, each followed by how often it does.
        self._postings: dict[str, array[int]] = {}
        self._lengths = Column(np.float32)
        self._total_length = 0
        self._vocabulary = Vocabulary()

    def add(self, text: str) -> None:
        slot, terms = len(self._lengths), terms_of(text)
        for term, count in Counter(terms).items():
            if (posting := self._postings.get(term)) is None:
                posting = self._postings[term] = array("i")
            posting.extend((slot, count))
        self._vocabulary.add(text)
        self._lengths.append(len(terms))
        self._total_length += len(terms)

    def score(self, terms: Set[str], among: Flags, foreign_words: Set[str] = frozenset()) -> KeywordScores:
        """`foreign_words` are the words behind those terms that may have another language's endings."""
        postings = {term: self._postings[term] for term in terms if term in self._postings}
        for word in foreign_words:
            if (
                (forms := self._vocabulary.forms_of(word))
                and len(own := terms_of(word)) == 1
                and own[0] in terms
            ):
                postings[own[0]] = self._merged({term for form in (word, *forms) for term in terms_of(form)})
        known = sorted(postings)
        term_numbers, slots, strengths = self._matches([postings[term] for term in known], among)
        holders = dict(zip(known, np.bincount(term_numbers, minlength=len(known)).tolist(), strict=True))
        notes = int(np.count_nonzero(among)) + RARITY_PRIOR
        weak = frozenset() if terms <= WEAK_TERMS else terms & WEAK_TERMS
        weights = {
            term: math.log(notes / (holders.get(term, 0) + 0.5))
            * (WEAK_WEIGHT if term in weak or is_single_ideograph(term) else 1)
            for term in terms
        }

        def total(by_term: list[float], out_of: float) -> Floats:
            each = (np.array(by_term) / max(out_of, 1e-6))[term_numbers] * strengths
            return np.bincount(slots, each, minlength=len(among)).astype(np.float32)

        strong_weight = math.fsum(weights[term] for term in terms - weak)
        convincing = min(strong_weight, CONVINCING_TERMS * math.log(notes / 1.5))
        identified = np.zeros(len(among), np.bool_)
        for number, term in enumerate(known):
            if holders[term] <= IDENTIFIER_HOLDERS and is_identifier(term):
                identified[slots[term_numbers == number]] = True
        return KeywordScores(
            share=total([weights[term] for term in known], math.fsum(weights.values())),
            evidence=total([0 if term in weak else weights[term] for term in known], convincing),
            identified=identified,
            rarity=min(strong_weight / math.log(notes / 1.5), 1),
        )

    @property
    def size_in_bytes(self) -> int:
        return 8 * self._total_length + 200 * len(self._postings)

    def _merged(self, terms: Set[str]) -> "array[int]":
        counts: Counter[int] = Counter()
        for posting in filter(None, map(self._postings.get, terms)):
            counts.update(dict(zip(posting[::2], posting[1::2], strict=True)))
        return array("i", chain.from_iterable(counts.items()))

    def _matches(self, postings: "list[array[int]]", among: Flags) -> tuple[Slots, Slots, Floats]:
        """For each match: the term's number, the slot, and a strength, 1 for one use in a usual note."""
        pairs = np.frombuffer(b"".join(postings), np.intc)
        slots = pairs[::2].astype(np.intp)
        term_numbers = np.arange(len(postings)).repeat([len(posting) // 2 for posting in postings])
        wanted = among[slots]
        slots, counts = slots[wanted], pairs[1::2][wanted].astype(np.float32)
        length = self._lengths.values[slots] * (len(self._lengths) / max(self._total_length, 1))
        damping = 1 - LENGTH_WEIGHT + LENGTH_WEIGHT * np.minimum(length, LONGEST_RELATIVE_LENGTH)
        return term_numbers[wanted], slots, counts * (SATURATION + 1) / (counts + SATURATION * damping)

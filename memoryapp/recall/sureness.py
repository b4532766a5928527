"""Which matches are sure enough to push beside an index, and on what ground."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from memoryapp.models.receipts import Ground
from memoryapp.recall.columns import Flags, Floats, Slots, largest
from memoryapp.recall.keywords import KeywordScores
from memoryapp.recall.queries import Query
from memoryapp.recall.vectors import VectorIndex

# Nothing is pushed unless the best note has the first figure. One more then needs the second.
SURE, SURE_BESIDE, MOST_SURE = 0.42, 0.32, 2
# Sureness is the centred cosine, plus this much for the message's words and for an identifier.
WORDS, IDENTIFIER = 0.3, 0.1
# A Use when line is worded like a request, so less of a match means more.
USE_WHEN = 0.1
# Each passage of a note, and each part of a message, is one more chance to match by accident.
PER_PASSAGE, PER_PART = 0.1, 0.05
_MOST_OF_THE_WORDS = 0.5
# Weakest first.
_GROUNDS = (Ground.MEANING, Ground.WORDS, Ground.DATE, Ground.IDENTIFIER)


class Sureness(NamedTuple):
    """For each slot."""

    values: Floats
    grounds: Slots

    def best(self, among: Flags, limit: int) -> tuple[list[int], Flags]:
        """The slots to push, and all that are sure enough."""
        is_any = self.values[among].max(initial=0) >= SURE
        sure = among & (self.values >= (SURE_BESIDE if is_any else SURE))
        return largest(self.values, sure, min(limit, MOST_SURE)).tolist(), sure

    def ground(self, slot: int) -> Ground:
        return _GROUNDS[int(self.grounds[slot])]

    def with_dates(self, dated: Flags, *, bonus: float, is_asked_for: bool) -> "Sureness":
        raised = np.maximum(self.values + bonus, SURE if is_asked_for else -1)
        return Sureness(
            np.where(dated, raised, self.values).astype(np.float32),
            np.maximum(self.grounds, dated * _GROUNDS.index(Ground.DATE)),
        )


def by_meaning(query: Query, keywords: KeywordScores, meaning: Floats, vectors: VectorIndex) -> Sureness:
    words = _words(keywords)
    values = meaning + WORDS * words + IDENTIFIER * keywords.identified + USE_WHEN * vectors.has_use_when
    values = values - PER_PASSAGE * np.log(np.maximum(vectors.passages, 1))
    return _sureness(values * query.says_enough, keywords, by_words=words >= _MOST_OF_THE_WORDS)


def by_words_alone(query: Query, keywords: KeywordScores) -> Sureness:
    values = np.maximum(_words(keywords) * query.says_enough, SURE * keywords.identified)
    return _sureness(values, keywords, by_words=values > 0)


def of_any(each: Sequence[Sureness], queries: Sequence[Query]) -> Sureness:
    values = np.array([one.values - query.handicap / 2 for one, query in zip(each, queries, strict=True)])
    grounds = np.array([one.grounds for one in each])[values.argmax(axis=0), np.arange(values.shape[1])]
    return Sureness(values.max(axis=0) - PER_PART * math.log(len(queries) - 1), grounds)


def _words(keywords: KeywordScores) -> Floats:
    """Holding all of a message's words says little when most notes do."""
    return (np.minimum(keywords.evidence, 1) * keywords.rarity).astype(np.float32)


def _sureness(values: Floats, keywords: KeywordScores, *, by_words: Flags) -> Sureness:
    grounds = np.maximum(
        by_words * _GROUNDS.index(Ground.WORDS), keywords.identified * _GROUNDS.index(Ground.IDENTIFIER)
    )
    return Sureness(values.astype(np.float32), grounds)

"""How well each note answers a message, and whether that is well enough to send it.

Every note gets a quick score from its embedding and its keywords. The best few are then compared with
the message token by token. Relevance is decided apart from rank, since some note always ranks first.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from .columns import Flags, Floats, Slots, largest
from .embedder import Reading
from .keywords import KeywordScores
from .note_index import NoteIndex
from .queries import Query
from .vectors import VectorIndex

# Rank. Fitted on part of the public sets; docs/recall.md says how to measure a change.
QUICK_KEYWORDS = 0.4
SHORTLIST = 20
TOKENS = 1.5
KEYWORDS = 0.3
MEANING = 0.2
# The user is asking about themself, and the note is about them.
PERSONAL = 0.08
# Likeness to the best few notes, which finds the rest of a subject that the message only implies.
SUBJECT, SUBJECT_NOTES = 0.25, 4
# A note saved next to a better one makes up this share of the gap, where such notes tend to be related.
NEIGHBOUR, NEIGHBOUR_COHERENCE = 0.6, (0.04, 0.12)

# Relevance. Evidence is the plain cosine, plus this much of the keyword score.
EVIDENCE_KEYWORDS = 0.3
# The best note's evidence must beat what chance gives, and chance gives more in a larger store.
FLOOR, FLOOR_PER_TENFOLD, LARGEST_FLOOR = 0.17, 0.05, 0.32
NO_SUBJECT_FLOOR = 0.42
# The others need this share of the best one's.
SHARE_OF_BEST = 0.5
KEYWORD_FLOOR, KEYWORD_SHARE_OF_BEST = 0.2, 0.25

# Steps that put carefully scored notes above the rest, and relevant ones above those.
_CAREFUL_TIER, _RELEVANT_TIER = 3, 10


@dataclass(frozen=True)
class Scores:
    """For each slot."""

    # Only their order means anything.
    values: Floats
    # From 0 to about 1.
    evidence: Floats
    relevant: Flags

    def best(self, among: Flags, limit: int) -> list[int]:
        slots: list[int] = largest(self.values, among, limit).tolist()
        return slots


def score(index: NoteIndex, queries: Sequence[Query], *, among: Flags, limit: int) -> Scores:
    """Rank the best `limit` notes of `among` with care, and all the others roughly."""
    each = [_score_one(index, query, among, limit) for query in queries]
    if len(each) == 1:
        return each[0]
    # A note ranks by the queries to which it is relevant, ahead of notes that are relevant to none.
    values = [
        one.values - query.handicap + _RELEVANT_TIER * one.relevant
        for one, query in zip(each, queries, strict=True)
    ]
    return Scores(
        np.maximum.reduce(values),
        np.maximum.reduce([one.evidence for one in each]),
        np.logical_or.reduce([one.relevant for one in each]),
    )


def _score_one(index: NoteIndex, query: Query, among: Flags, limit: int) -> Scores:
    keywords = index.keywords.score(query.terms, index.live | among)
    if query.reading is None or index.vectors is None or not among.any():
        return _by_keywords(query, keywords, among)
    index.embed_soonest_needed(keywords.share, among)
    vectors = index.vectors
    cosines = vectors.cosines(query.reading.vector)
    centred = vectors.centred(cosines, query.reading.vector)
    meaning = vectors.by_slot(centred)
    words = keywords.share + keywords.identified

    evidence = vectors.by_slot(cosines) + EVIDENCE_KEYWORDS * keywords.evidence
    floor = min(FLOOR + FLOOR_PER_TENFOLD * math.log10(np.count_nonzero(among)), LARGEST_FLOOR)
    if not query.has_subject:
        floor = NO_SUBJECT_FLOOR
    best = float((evidence * among).max())
    bar = max(SHARE_OF_BEST * best, FLOOR if query.has_subject else floor) if best >= floor else floor
    relevant = (evidence >= bar) | keywords.identified

    values = meaning + QUICK_KEYWORDS * words
    if query.is_personal:
        values += np.float32(PERSONAL) * index.personal
    slots = _shortlist(vectors, values, among, limit) if best >= floor else np.empty(0, np.intp)
    if len(slots):
        rows = vectors.best_rows(slots, centred)
        careful = MEANING * meaning[slots] + KEYWORDS * words[slots]
        careful += _careful_scores(vectors, query.reading, rows)
        if query.is_personal:
            careful += PERSONAL * index.personal[slots]
        values[slots] = _CAREFUL_TIER + _lifted_by_neighbours(vectors, slots, careful)
    return Scores(values, evidence, relevant)


def _by_keywords(query: Query, keywords: KeywordScores, among: Flags) -> Scores:
    relevant = keywords.identified
    if query.has_subject and among.any():
        best = float((keywords.evidence * among).max())
        bar = KEYWORD_SHARE_OF_BEST * best if best >= KEYWORD_FLOOR else KEYWORD_FLOOR
        relevant = relevant | (keywords.evidence >= bar)
    values = keywords.share + keywords.identified + np.float32(_CAREFUL_TIER) * (keywords.share > 0)
    return Scores(values, keywords.evidence, relevant)


def _shortlist(vectors: VectorIndex, values: Floats, among: Flags, limit: int) -> Slots:
    """The best notes in order, then the neighbours of the very best."""
    best = largest(values, among, max(SHORTLIST, limit + 8)).tolist()
    beside = [slot + step for slot in best[:3] for step in (-2, -1, 1, 2) if 0 <= slot + step < len(among)]
    slots = np.array(list(dict.fromkeys(best + beside)), np.intp)
    return vectors.embedded(slots[among[slots]])


def _careful_scores(vectors: VectorIndex, reading: Reading, rows: Slots) -> Floats:
    directions = vectors.directions(rows)
    likeness = directions @ directions[:SUBJECT_NOTES].mean(axis=0)
    scores: Floats = TOKENS * vectors.token_match(reading, rows) + SUBJECT * likeness
    return scores


def _lifted_by_neighbours(vectors: VectorIndex, slots: Slots, scores: Floats) -> Floats:
    none, full = NEIGHBOUR_COHERENCE
    pull = NEIGHBOUR * np.clip((vectors.coherence(slots) - none) / (full - none), 0, 1)
    distance = np.abs(slots[:, None] - slots)
    nearness = (distance == 1) + 0.6 * (distance == 2)
    lifted: Floats = scores + pull * (nearness * (scores - scores[:, None])).max(axis=1)
    return lifted

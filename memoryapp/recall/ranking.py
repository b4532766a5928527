"""How well each note answers a message, and whether that is well enough to send it.

Every note gets a quick score from its embedding and its keywords. The best few are then compared with
the message token by token. Relevance is decided apart from rank, since some note always ranks first.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from memoryapp.recall import sureness
from memoryapp.recall.columns import Flags, Floats, largest
from memoryapp.recall.corpus import Corpus
from memoryapp.recall.keywords import KeywordScores
from memoryapp.recall.queries import Query

# Rank. These were fitted on four of the five stores in each public set.
QUICK_KEYWORDS = 0.25
SHORTLIST = 20
TOKENS = 1.4
KEYWORDS = 0.3
MEANING = 0.25
# Likeness to the best few notes, which finds the rest of a subject that the message only implies.
SUBJECT, SUBJECT_NOTES = 0.4, 5

# Relevance. Evidence is the plain cosine, plus this much for holding all of the message's words.
EVIDENCE_KEYWORDS = 0.25
# A note on the same subject as the best ones needs less of its own.
EVIDENCE_SUBJECT = 0.5
NO_SUBJECT_FLOOR = 0.45

# Confidence that the message asks for a note: the centred cosine, plus this much for the message's words.
CONFIDENCE_KEYWORDS, CONFIDENCE_IDENTIFIER = 0.3, 0.1
# Without a model, the words alone.
CONFIDENCE_KEYWORDS_ALONE = 0.8
NO_SUBJECT_DOUBT = 0.1
CONFIDENT = 0.28
# For being dated in the period that the message names.
DATED = 0.15

# Steps that put carefully scored notes above the rest, and relevant ones above those.
_CAREFUL_TIER, _RELEVANT_TIER = 3, 10


@dataclass(frozen=True)
class Bar:
    """The evidence that a note needs."""

    # The best note must beat chance, and chance gives more in a larger store.
    floor: float
    per_tenfold: float
    highest_floor: float
    # Once it has, the others need this share of its evidence.
    share_of_best: float

    def floor_for(self, notes: int) -> float:
        return min(self.floor + self.per_tenfold * math.log10(max(notes, 1)), self.highest_floor)

    def beside(self, best: float) -> float:
        return max(self.share_of_best * min(best, 1), self.floor)


HYBRID_BAR = Bar(floor=0.19, per_tenfold=0.042, highest_floor=0.32, share_of_best=0.5)
KEYWORD_BAR = Bar(floor=0.08, per_tenfold=0.065, highest_floor=0.25, share_of_best=0.15)


@dataclass(frozen=True)
class Scores:
    """For each slot."""

    # Only their order means anything.
    values: Floats
    # From 0 to about 1.
    evidence: Floats
    relevant: Flags
    confidence: Floats
    sure: sureness.Sureness

    def best(self, among: Flags, limit: int) -> list[int]:
        slots: list[int] = largest(self.values, among, limit).tolist()
        return slots


def score(
    corpus: Corpus,
    queries: Sequence[Query],
    *,
    among: Flags,
    limit: int,
    successors: Mapping[int, int] = {},
) -> Scores:
    """Rank the best `limit` notes of `among` with care, and all the others roughly.

    A note scores at least as well as the replaced notes whose successor it is.
    """
    links = {old: new for old, new in successors.items() if among[new]}
    if not links:
        return _score_all(corpus, queries, among, limit)
    old, new, among = list(links), list(links.values()), among.copy()
    among[old] = True
    scores = _score_all(corpus, queries, among, limit)
    for values in (scores.values, scores.evidence, scores.relevant, scores.confidence, scores.sure.values):
        np.maximum.at(values, new, values[old])
    return scores


def _score_all(corpus: Corpus, queries: Sequence[Query], among: Flags, limit: int) -> Scores:
    each = [_with_dates(corpus, query, _score_one(corpus, query, among, limit)) for query in queries]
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
        np.maximum.reduce(
            [one.confidence - query.handicap / 2 for one, query in zip(each, queries, strict=True)]
        ),
        sureness.of_any([one.sure for one in each], queries),
    )


def _with_dates(corpus: Corpus, query: Query, scores: Scores) -> Scores:
    """Favour the notes of the period that a message names."""
    if query.period is None:
        return scores
    dated = (corpus.days >= query.period.first.toordinal()) & (corpus.days <= query.period.last.toordinal())
    confidence = np.where(dated, scores.confidence + DATED, scores.confidence).astype(np.float32)
    if query.asks_for_period:
        confidence = np.where(dated, np.maximum(confidence, CONFIDENT), confidence)
    relevant = dated & (scores.relevant | (confidence >= CONFIDENT))
    values = (scores.values + _RELEVANT_TIER * relevant).astype(np.float32)
    sure = scores.sure.with_dates(dated, bonus=DATED, is_asked_for=query.asks_for_period)
    return Scores(values, scores.evidence, relevant, confidence, sure)


def _score_one(corpus: Corpus, query: Query, among: Flags, limit: int) -> Scores:
    keywords = corpus.keywords.score(query.terms, corpus.live | among, query.foreign_words)
    notes = int(np.count_nonzero(among))
    if query.reading is None or corpus.vectors is None or not corpus.notes:
        return _by_keywords(query, keywords, among, notes)
    corpus.embed_soonest_needed(keywords.share, among)
    vectors = corpus.vectors
    words = keywords.share + keywords.identified
    cosines = vectors.cosines(query.reading.vector, among=among, head_start=QUICK_KEYWORDS * words)
    centred = vectors.centred(cosines, query.reading.vector)
    meaning, evidence = vectors.by_note(centred), vectors.by_note(cosines)
    values = meaning + QUICK_KEYWORDS * words

    covered = np.minimum(keywords.evidence, 1)
    confidence: Floats = (meaning + CONFIDENCE_KEYWORDS * covered).astype(np.float32)
    confidence[keywords.identified] += CONFIDENCE_IDENTIFIER
    confidence -= 0 if query.has_subject else NO_SUBJECT_DOUBT
    sure = sureness.by_meaning(query, keywords, meaning, vectors)

    floor = NO_SUBJECT_FLOOR
    if query.has_subject:
        # Cubed, because one shared word is usually chance: "the sky is blue", "a blue car".
        evidence += EVIDENCE_KEYWORDS * covered * covered * covered
        floor = HYBRID_BAR.floor_for(notes)
    best = float((evidence * among).max())
    bar = HYBRID_BAR.beside(best) if query.has_subject and best >= floor else floor
    relevant = (evidence >= bar) | keywords.identified
    if best < floor or not len(slots := vectors.embedded(largest(values, among, max(SHORTLIST, limit + 8)))):
        return Scores(values, evidence, relevant, confidence, sure)

    rows = vectors.best_rows(slots, centred)
    directions = vectors.directions(rows)
    likeness = directions @ directions[:SUBJECT_NOTES].T
    careful = MEANING * meaning[slots] + KEYWORDS * words[slots]
    careful += TOKENS * vectors.token_match(query.reading, rows) + SUBJECT * likeness.mean(axis=1)
    values[slots] = _CAREFUL_TIER + careful
    # Only other notes vouch for a note, and only those that are relevant themselves.
    np.fill_diagonal(likeness, 0)
    support = likeness @ relevant[slots[:SUBJECT_NOTES]] / SUBJECT_NOTES
    relevant[slots] |= evidence[slots] + EVIDENCE_SUBJECT * support >= bar
    return Scores(values, evidence, relevant, confidence, sure)


def _by_keywords(query: Query, keywords: KeywordScores, among: Flags, notes: int) -> Scores:
    relevant = keywords.identified
    if query.has_subject:
        best, floor = float((keywords.evidence * among).max(initial=0)), KEYWORD_BAR.floor_for(notes)
        relevant = relevant | (keywords.evidence >= (KEYWORD_BAR.beside(best) if best >= floor else floor))
    values = np.where(keywords.share > 0, _CAREFUL_TIER + keywords.share + keywords.identified, 0)
    by_words = CONFIDENCE_KEYWORDS_ALONE * np.minimum(keywords.evidence, 1) * query.has_subject
    confidence = np.maximum(by_words, np.float32(CONFIDENT) * keywords.identified)
    return Scores(values, keywords.evidence, relevant, confidence, sureness.by_words_alone(query, keywords))

"""The two other questions that the corpus answers: what a search box matches, and what is said twice."""

import numpy as np

from memoryapp.recall.columns import Flags, Floats, largest
from memoryapp.recall.corpus import Corpus
from memoryapp.recall.embedder import Embedder
from memoryapp.recall.endings import foreign_words
from memoryapp.recall.passages import split_passages
from memoryapp.recall.queries import queries_for, query_for
from memoryapp.recall.ranking import score
from memoryapp.recall.terms import plain, terms_of
from memoryapp.recall.vocabulary import is_english

# Paraphrases and contradictions score from about 0.5, and unrelated notes up to about 0.45.
SIMILAR = 0.47
# The same for two notes, with what all the notes have in common left out.
ALIKE, _MOST_ALIKE = 0.47, 2
# A search box is stricter than recall, since a word or two is close to much by chance.
_LOOSE_MATCHES, _LOOSE_EVIDENCE = 10, 0.35
_COMPARED_PASSAGES = 4


def holding_every_word(corpus: Corpus, query: str, among: Flags) -> list[int]:
    """A word is held as typed, as part of a longer one, or with another ending."""
    wordings = corpus.plain_wordings()
    found = among.copy()
    for word in set(plain(query).split()):
        holds = np.zeros_like(among)
        holds[[slot for slot in np.flatnonzero(found).tolist() if word in wordings[slot]]] = True
        if word.isalpha() and len(stems := terms_of(word)) == 1:
            holds |= corpus.keywords.score(set(stems), found, foreign_words(word)).share > 0
        found &= holds
    scores = corpus.keywords.score(set(terms_of(query)), among)
    slots: list[int] = largest(scores.share, found, len(found)).tolist()
    return slots


def close_in_meaning(corpus: Corpus, query: str, among: Flags, embedder: Embedder | None) -> list[int]:
    scores = score(corpus, queries_for(query, embedder), among=among, limit=_LOOSE_MATCHES)
    return scores.best(among & scores.relevant & (scores.evidence >= _LOOSE_EVIDENCE), _LOOSE_MATCHES)


def _likeness_by_words(corpus: Corpus, text: str, among: Flags, *, most: int) -> Floats:
    """For each slot, the share of terms that it has in common with the text. All but the nearest get 0."""
    terms = set(terms_of(text))
    shared = corpus.keywords.score(terms, among).share
    likeness = np.zeros(len(among), np.float32)
    for slot in largest(shared, among & (shared > 0), most).tolist():
        theirs = set(terms_of(corpus.note(slot).wording))
        likeness[slot] = 2 * len(terms & theirs) / (len(terms) + len(theirs))
    return likeness


def likeness_to(corpus: Corpus, slot: int, among: Flags) -> Floats:
    """How alike each note is to this one, beyond what all the notes have in common."""
    text, vectors = corpus.note(slot).wording, corpus.vectors
    likeness = _likeness_by_words(corpus, text, among, most=5)
    vector = vectors.opening(slot) if vectors is not None else None
    if vectors is None or vector is None or not (vectors.embedder.is_multilingual or is_english(text)):
        return likeness
    cosines = vectors.cosines(vector, among=among, head_start=likeness)
    # The model knows better than a count of shared words, unless nearly all are shared.
    by_meaning = vectors.by_text(vectors.centred(cosines, vector))
    return np.asarray(np.maximum(by_meaning, likeness * likeness), dtype=np.float32)


def most_alike(corpus: Corpus, slot: int) -> list[tuple[int, float]]:
    others = corpus.in_scope_of(slot)
    if not others[slot]:
        return []
    others[slot] = False
    likeness = likeness_to(corpus, slot, others)
    slots = largest(likeness, others & (likeness >= ALIKE), _MOST_ALIKE).tolist()
    return [(other, min(float(likeness[other]), 1.0)) for other in slots]


def most_similar(
    corpus: Corpus, text: str, among: Flags, embedder: Embedder | None, limit: int
) -> list[tuple[int, float]]:
    likeness = shared = _likeness_by_words(corpus, text, among, most=5 * limit)
    if corpus.vectors is not None:
        corpus.embed_soonest_needed(shared, among)
        for passage in split_passages(text)[:_COMPARED_PASSAGES]:
            if reading := query_for(passage, embedder).reading:
                cosines = corpus.vectors.cosines(reading.vector, among=among, head_start=0.25 * shared)
                likeness = np.maximum(likeness, corpus.vectors.by_text(cosines))
    slots = largest(likeness, among & (likeness >= SIMILAR), limit).tolist()
    return [(slot, min(float(likeness[slot]), 1.0)) for slot in slots]

"""What a message asks: itself, the ends of a long paste, or a follow-up joined to what came before."""

import re
from dataclasses import dataclass, replace
from datetime import date

from memoryapp.recall.embedder import Embedder, Reading
from memoryapp.recall.endings import foreign_words
from memoryapp.recall.periods import Period, period_in
from memoryapp.recall.terms import identifiers_in, terms_of
from memoryapp.recall.vocabulary import (
    WEAK_TERMS,
    asks_about_self,
    is_english,
    split_by_script,
)
from memoryapp.text import sentences

_SHORT_MESSAGE = 240
_PART_LENGTH = 300
_BODY_LENGTH = 1_000
_SCANNED_LENGTH = 20_000
_FOLLOW_UP_TERMS = 5
_BARE_TERMS = 2
_ASKS = re.compile(r"\?|^\W*(what|which|show|list|remind|summari[sz]e)\b", re.IGNORECASE)
_LINK = re.compile(r"\b(?:https?://|www\.)\S+", re.IGNORECASE)
_REFERS_BACK = re.compile(
    r"^\W*(and|or|but|also|what about|how about)\b"
    r"|\b(it|its|that|this|those|these|they|them|their|he|him|his|she|her|there|one|ones|else|instead)\b"
    r"|[它他她那这呢]|それ|その|あれ",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Query:
    terms: frozenset[str]
    # None where the model cannot read the language, or there is no model.
    reading: Reading | None
    # False for the likes of "ok, try again".
    has_subject: bool
    # Lowers the rank of what only the surroundings of the question call for.
    handicap: float = 0.0
    foreign_words: frozenset[str] = frozenset()
    # The days that the message names, and whether it asks for little else than what was noted then.
    period: Period | None = None
    asks_for_period: bool = False
    # False for the likes of "yes, commit", where one word in passing is all there is to go by.
    says_enough: bool = True


def without_links(message: str) -> str:
    """A link's host and path match notes that have nothing to do with what it leads to."""
    return _LINK.sub(" ", message)


def has_subject(text: str) -> bool:
    return not WEAK_TERMS.issuperset(terms_of(text)) or asks_about_self(text)


def query_for(text: str, embedder: Embedder | None, *, handicap: float = 0.0) -> Query:
    readable = embedder and text.strip() and (embedder.is_multilingual or is_english(text))
    terms = frozenset(terms_of(text))
    is_pointed = _ASKS.search(text) or len(text.split()) == 1 or asks_about_self(text)
    return Query(
        terms=terms,
        reading=embedder.read(text) if embedder and readable else None,
        has_subject=has_subject(text),
        handicap=handicap,
        foreign_words=foreign_words(text),
        says_enough=has_subject(text) and bool(is_pointed or len(terms - WEAK_TERMS) > 1),
    )


def _in_each_script(message: str, embedder: Embedder | None) -> list[Query]:
    """An English-only model reads the English of a mixed message, and keywords do the rest."""
    if message.isascii() or embedder is None or embedder.is_multilingual:
        return [query_for(message, embedder)]
    latin, other = split_by_script(message)
    if not other or not terms_of(latin):
        return [query_for(message, embedder)]
    return [query_for(latin, embedder), query_for(other, None)]


def queries_for(
    message: str, embedder: Embedder | None, *, earlier: str = "", today: date | None = None
) -> list[Query]:
    """A note is as relevant as it is to any one of these."""
    message = message.strip()
    if len(message) > _SHORT_MESSAGE:
        return _queries_for_long(message, embedder)
    queries = _in_each_script(message, embedder)
    if today and (period := period_in(message, today)):
        is_bare = len(set(terms_of(period.rest)) - WEAK_TERMS) <= _BARE_TERMS
        asks = is_bare and _ASKS.search(message) is not None
        queries.append(replace(query_for(period.rest, embedder), period=period, asks_for_period=asks))
    if earlier and message:
        if not has_subject(message):
            queries.append(query_for(earlier, embedder, handicap=0.1))
        elif len(set(terms_of(message))) <= _FOLLOW_UP_TERMS and _REFERS_BACK.search(message):
            queries.append(query_for(f"{earlier} {message}", embedder, handicap=0.1))
    return queries


def _queries_for_long(message: str, embedder: Embedder | None) -> list[Query]:
    """People put their question before or after what they paste, and it would drown in the whole."""
    half = _SCANNED_LENGTH // 2
    ends = message if len(message) <= 2 * half else f"{message[:half]}\n{message[-half:]}"
    said = sentences(ends, by_line=True)
    questions = [sentence for sentence in said if sentence.endswith(("?", "？"))]
    parts = [said[-1], *questions[-2:], said[0]]
    if len(said) > 1 and len(said[-1]) < 40:
        parts.append(said[-2])  # The last may be only a sign-off.
    parts = [part[-_PART_LENGTH:] for part in parts]
    if len(said[0]) > _PART_LENGTH:
        parts.append(said[0][:_PART_LENGTH])

    queries = [query_for(part, embedder) for part in dict.fromkeys(parts)]
    queries.append(query_for(message[:_BODY_LENGTH], embedder, handicap=0.0 if len(said) < 5 else 0.2))
    # An error code counts wherever it stands.
    identifiers = Query(identifiers_in(message), None, has_subject=False, handicap=0.5)
    return [*queries, identifiers]

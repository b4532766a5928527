"""The terms of a text and of a query, and the part of a text that holds them."""

import hashlib
import re
from collections.abc import Iterable
from typing import NamedTuple
from uuid import UUID

from memoryapp.recall.terms import is_single_ideograph, terms_of
from memoryapp.text import CJK, one_line

MOST_QUERY_TERMS = 40
_HIRAGANA_PAIR = re.compile("(?=([\u3041-\u309f][\u3041-\u309f\u30fc]))")
_UNSPACED = re.compile(f"(?:{CJK.pattern}|[\u0e00-\u0eff])+")
_WORD = re.compile(f"{_UNSPACED.pattern}|(?:(?!{_UNSPACED.pattern})[^\\W_]|[\u0300-\u036f\u0900-\u0dff])+")
_LEAD_SHARE = 5


class Piece(NamedTuple):
    text: str
    is_match: bool


def text_terms(text: str) -> list[str]:
    """With every pair of hiragana: a word that is spelled in them can stand anywhere in a sentence."""
    return terms_of(text) + _HIRAGANA_PAIR.findall(text)


def query_terms(query: str) -> list[str]:
    terms: list[str] = []
    for found in map(terms_of, query.split()):
        # One ideograph of a longer word would match far too much.
        pairs = "".join(term for term in found if not is_single_ideograph(term))
        terms += [term for term in found if not (is_single_ideograph(term) and term in pairs)]
    return list(dict.fromkeys(terms))[:MOST_QUERY_TERMS]


def digests(memory_id: UUID, terms: Iterable[str]) -> list[str]:
    """What the index holds in place of words, in an order that tells nothing.

    Both databases leave deleted entries in their files for a while. Digests also make every script plain
    ASCII to them, and keep one person's terms apart from another's.
    """
    known: dict[str, str] = {}
    listed = list(terms)
    for term in set(listed):
        known[term] = "t" + hashlib.blake2b(term.encode(), digest_size=6, salt=memory_id.bytes).hexdigest()
    return sorted(known[term] for term in listed)


def snippet(text: str, terms: list[str], length: int) -> list[Piece]:
    """The stretch with the most of the terms, on one line."""
    text = one_line(text)
    matches = _matches(text, set(terms))

    def variety(index: int) -> int:
        reach = matches[index][0] + length - length // _LEAD_SHARE
        return len({term for _, end, term in matches[index : index + 50] if end <= reach})

    first = matches[max(range(len(matches)), key=variety)][0] if matches else 0
    start = max(0, min(first - length // _LEAD_SHARE, len(text) - length))
    if start:
        start = text.find(" ", start, first) + 1 or start
    end = min(len(text), start + length)
    if end < len(text):
        end = max(text.rfind(" ", end - 20, end), 0) or end
    pieces, done = [Piece("…" if start else "", False)], start
    for match_start, match_end, _ in matches:
        if match_start >= start and done < match_end <= end:
            pieces += [
                Piece(text[done:match_start], False),
                Piece(text[max(done, match_start) : match_end], True),
            ]
            done = match_end
    pieces.append(Piece(text[done:end] + ("…" if end < len(text) else ""), False))
    return [piece for piece in pieces if piece.text]


def _matches(text: str, terms: set[str]) -> list[tuple[int, int, str]]:
    matches = []
    for word in _WORD.finditer(text):
        if _UNSPACED.match(word[0]):
            matches += [
                (word.start() + found.start(), word.start() + found.end(), term)
                for term in terms
                for found in re.finditer(re.escape(term), word[0])
            ]
        elif shared := terms.intersection(terms_of(word[0])):
            matches.append((*word.span(), min(shared)))
    return sorted(matches)

"""Text as keyword search sees it: without case, accents or English endings."""

import re
import threading
import unicodedata
from functools import lru_cache

from memoryapp.recall.stemming import new_stemmer
from memoryapp.recall.vocabulary import CHINESE_STOP_CHARACTERS, ENGLISH_STOP_WORDS

# Scripts written without spaces, or with particles joined on: Thai, Lao, kana, ideographs and Hangul.
_UNSPACED = (
    "\u0e00-\u0eff\u3005\u3041-\u30fa\u30fc\u3400-\u9fff\uac00-\ud7af\uf900-\ufaff\U00020000-\U000323af"
)
_UNSPACED_RUN = re.compile(f"[{_UNSPACED}]+")
_HIRAGANA = re.compile("[\u3041-\u309f]+")
_IDEOGRAPH = re.compile("[\u3400-\u9fff\uf900-\ufaff\U00020000-\U000323af]")
# The range adds the vowel signs of Indic scripts, which \w leaves out.
_LETTERS = r"(?:[^\W_]|[\u0900-\u0963\u0966-\u0dff])++"
_WORD = re.compile(_LETTERS)
_COMPOUND = re.compile(rf"{_LETTERS}(?:[-_./:@]{{1,2}}{_LETTERS})*")
_SEGMENT = re.compile("[^/:@]+")
_CAMEL_HUMP = re.compile(r"(?<=[a-z]{2})(?=[A-Z][a-z])")
_CONTRACTION = re.compile(r"\b\w{1,8}n['’]t\b|(?<=\w)['’](?:s|m|d|re|ve|ll)\b", re.IGNORECASE)
# Hyphenated words, words with vowel signs, years, amounts, dates and times of day.
_ORDINARY = re.compile(
    r"(?:[^\W\d_]|[-/\u0900-\u0dff])+|\d{1,4}(?:[-.:/]\d{1,4})?[a-z]{0,2}|\d+(?:[-:/]\d+){2}"
)
_ACCENT = re.compile("[\u0300-\u036f\u0591-\u05c7\u064b-\u065f]")
_PLAIN_LETTERS = str.maketrans({"ø": "o", "ł": "l", "đ": "d", "ı": "i", "æ": "ae", "œ": "oe"})
_LONGEST_TERM = 80

_per_thread = threading.local()


def plain(text: str) -> str:
    """Without case or accents."""
    return text.lower() if text.isascii() else _without_accents(text).casefold().translate(_PLAIN_LETTERS)


def terms_of(text: str) -> list[str]:
    """Stems, character pairs where there are no spaces, and identifiers both whole and in parts."""
    terms: list[str] = []
    if not text.isascii():
        text = _without_accents(text)
        for run in _UNSPACED_RUN.findall(text):
            terms += _unspaced_terms(run)
        text = _UNSPACED_RUN.sub(" ", text)
    if "'" in text or "’" in text:
        text = _CONTRACTION.sub("", text)
    for token in _COMPOUND.findall(text):
        terms += _token_terms(token[:_LONGEST_TERM])
    return terms


def is_identifier(term: str) -> bool:
    """Such as e4012, max_retries or db.internal: a term that means one thing wherever it stands."""
    return len(term) >= 4 and not term.isalpha() and not _ORDINARY.fullmatch(term)


def identifiers_in(text: str) -> frozenset[str]:
    return frozenset(filter(is_identifier, terms_of(text)))


def is_single_ideograph(term: str) -> bool:
    return len(term) == 1 and _IDEOGRAPH.match(term) is not None


def _without_accents(text: str) -> str:
    return unicodedata.normalize("NFC", _ACCENT.sub("", unicodedata.normalize("NFKD", text)))


def _unspaced_terms(run: str) -> list[str]:
    pairs = [run[start : start + 2] for start in range(len(run) - 1)]
    # Hiragana mostly spells grammar, unless it is all there is.
    if not _HIRAGANA.fullmatch(run):
        pairs = [pair for pair in pairs if not _HIRAGANA.search(pair)] or pairs
    singles = _IDEOGRAPH.findall(run)
    return [term for term in pairs + singles if CHINESE_STOP_CHARACTERS.isdisjoint(term)]


@lru_cache(maxsize=20_000)
def _token_terms(token: str) -> tuple[str, ...]:
    if not hasattr(_per_thread, "stemmer"):
        _per_thread.stemmer = new_stemmer("english")
    words = _WORD.findall(plain(_CAMEL_HUMP.sub(" ", token)))
    stems = [_per_thread.stemmer.stemWord(word) for word in words if word not in ENGLISH_STOP_WORDS]
    if len(words) > 1:
        whole = plain(token)
        stems.append(_per_thread.stemmer.stemWord(whole) if whole.isalpha() else whole)
        # A file or a host is also found at the end of a path or an address.
        if len(segments := _SEGMENT.findall(whole)) > 1:
            stems += [segment for segment in segments if not segment.isalnum()]
    return tuple(stems)

"""Word endings in languages other than English.

A note is often too short to tell its language, so none is guessed: two words count as one if the Snowball
stemmer of any language makes them so. Text that is plainly English is left to the English stemmer.
"""

import re
import threading
from collections import defaultdict
from functools import lru_cache
from itertools import filterfalse

from memoryapp.recall.stemming import LANGUAGES, new_stemmer
from memoryapp.recall.terms import plain
from memoryapp.recall.vocabulary import ENGLISH_STOP_WORDS, OTHER_STOP_WORDS

_LANGUAGES = [name for name in LANGUAGES if name != "english" and "porter" not in name]
_WORD = re.compile(r"(?:[^\W\d_]|[\u0900-\u0963\u0966-\u0dff]){3,40}")
_SHORT_WORD = re.compile(r"[^\W\d_]+")
# So many languages share the Latin alphabet that a shorter stem would join unrelated words.
_SHORTEST_STEM, _SHORTEST_LATIN_STEM = 3, 4
_ENGLISH_SHARE = 0.15
_per_thread = threading.local()


def foreign_words(text: str) -> frozenset[str]:
    """The text's words, unless it is plainly English."""
    text = text.casefold()
    words = _SHORT_WORD.findall(text)
    english = sum(word in ENGLISH_STOP_WORDS for word in words)
    if english > _ENGLISH_SHARE * len(words) and english > sum(word in OTHER_STOP_WORDS for word in words):
        return frozenset(() if text.isascii() else filterfalse(str.isascii, _WORD.findall(text)))
    return frozenset(_WORD.findall(text)) - OTHER_STOP_WORDS - ENGLISH_STOP_WORDS


class Vocabulary:
    """The notes' foreign words, by their first letters."""

    def __init__(self) -> None:
        self._words: dict[str, set[str]] = defaultdict(set)

    def add(self, text: str) -> None:
        for word in foreign_words(text):
            self._words[_opening(word)].add(word)

    def forms_of(self, word: str) -> list[str]:
        others = self._words.get(_opening(word), ())
        return [other for other in others if other != word and not _stems(word).isdisjoint(_stems(other))]


def _opening(word: str) -> str:
    return plain(word)[:_SHORTEST_STEM]


@lru_cache(maxsize=20_000)
def _stems(word: str) -> frozenset[int]:
    """Hashes of each language's stem, as they take less room."""
    if not hasattr(_per_thread, "stemmers"):
        _per_thread.stemmers = [new_stemmer(name) for name in _LANGUAGES]
    shortest = _SHORTEST_LATIN_STEM if plain(word).isascii() else _SHORTEST_STEM
    stems = (plain(stemmer.stemWord(word)) for stemmer in _per_thread.stemmers)
    return frozenset(hash(pair) for pair in enumerate(stems) if len(pair[1]) >= shortest)

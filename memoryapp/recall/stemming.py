"""Snowball's stemmers: the native ones, or the same in plain Python where those have no build."""

from typing import Any

try:
    import Stemmer
except ImportError:
    import snowballstemmer

    LANGUAGES: list[str] = snowballstemmer.algorithms()

    def new_stemmer(language: str) -> Any:
        return snowballstemmer.stemmer(language)

else:
    LANGUAGES = Stemmer.algorithms()

    def new_stemmer(language: str) -> Any:
        # No cache of its own: callers keep one.
        return Stemmer.Stemmer(language, 0)

"""Looking for many strings at once."""

from collections.abc import Iterable
from typing import Protocol

from memoryapp.platforms import lacking


class Finder(Protocol):
    def find_matches_as_indexes(self, text: str, /, overlapping: bool = False) -> list[tuple[int, int, int]]:
        """The number, start and end of each match."""


def finder_for(patterns: Iterable[str]) -> Finder:
    if lacking("ahocorasick_rs"):
        return _OneByOne(patterns)
    from ahocorasick_rs import AhoCorasick, Implementation

    return AhoCorasick(patterns, implementation=Implementation.ContiguousNFA)


class _OneByOne:
    """Slower with many patterns. Its matches may always overlap."""

    def __init__(self, patterns: Iterable[str]) -> None:
        self._patterns = list(patterns)

    def find_matches_as_indexes(self, text: str, /, overlapping: bool = False) -> list[tuple[int, int, int]]:
        matches = []
        for number, pattern in enumerate(self._patterns):
            start = -1
            while (start := text.find(pattern, start + 1)) != -1:
                matches.append((number, start, start + len(pattern)))
        return sorted(matches, key=lambda match: (match[2], match[1]))

"""Finding copies of some texts, in every spelling in which we record them, and blotting them out."""

import json
from collections import defaultdict
from collections.abc import Iterable
from os.path import commonprefix
from typing import Any

from memoryapp.formats.memory_block import escape
from memoryapp.text import estimate_tokens, one_line

ERASED = "[erased]"
# Texts are found by their opening, so that a copy which was cut short is found too.
OPENING_LENGTH = 24
# A shorter text, such as "test", is a copy only where it stands alone; elsewhere it is just a word.
DISTINCTIVE_TOKENS = 3
# The same for titles and quotes, which are often everyday words such as "PostgreSQL" or "yes please".
DISTINCTIVE_CAPTION_TOKENS = 6
OPENS, CLOSES = '>"“\n', '<"”\\\n'
# Values that give a record its shape, whatever a note happens to say.
STRUCTURAL_KEYS = {"id", "kind", "role", "send", "status", "type"}


class Scrubber:
    def __init__(self, texts: Iterable[str], *, captions: Iterable[str] = ()) -> None:
        from ahocorasick_rs import AhoCorasick, Implementation

        by_opening = defaultdict(set)
        for group, least in ((texts, DISTINCTIVE_TOKENS), (captions, DISTINCTIVE_CAPTION_TOKENS)):
            for text in filter(None, group):
                for spelling in _spellings(text):
                    by_opening[spelling[:OPENING_LENGTH]].add((spelling, estimate_tokens(spelling) >= least))
        self._spellings = list(by_opening.values())
        self._finder = AhoCorasick(by_opening, implementation=Implementation.ContiguousNFA)

    def scrub(self, value: Any) -> Any:
        """A string, or any JSON value, without the texts."""
        if isinstance(value, str):
            return self._scrub_text(value)
        if isinstance(value, list):
            return [self.scrub(item) for item in value]
        if isinstance(value, dict):
            return {
                key: item if key in STRUCTURAL_KEYS and isinstance(item, str) else self.scrub(item)
                for key, item in value.items()
            }
        return value

    def _scrub_text(self, text: str) -> str:
        copies = sorted(
            (start, end)
            for index, start, _ in self._finder.find_matches_as_indexes(text, overlapping=True)
            for spelling, is_distinctive in self._spellings[index]
            if (end := _end_of_copy(text, start, spelling, is_distinctive))
        )
        pieces, position = [], 0
        for start, end in copies:
            if start >= position:
                pieces += [text[position:start], ERASED]
            position = max(position, end)
        return "".join([*pieces, text[position:]])


def _spellings(text: str) -> set[str]:
    spellings = {text, one_line(text), escape(text)}
    # Twice, because a tool call's arguments are JSON inside JSON.
    for _ in range(2):
        spellings |= {
            json.dumps(spelling, ensure_ascii=ascii_only)[1:-1]
            for spelling in spellings
            for ascii_only in (True, False)
        }
    return spellings


def _end_of_copy(text: str, start: int, spelling: str, is_distinctive: bool) -> int | None:
    end = start + len(spelling)
    if not text.startswith(spelling, start):
        end = start + len(commonprefix([text[start:end], spelling]))  # noqa: RUF071 - these are not paths
        return end if text[end : end + 1] in ("", "…") else None
    stands_alone = text[max(start - 1, 0) : start] in OPENS and text[end : end + 1] in CLOSES
    return end if stands_alone or is_distinctive else None

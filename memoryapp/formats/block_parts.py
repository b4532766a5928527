"""Dividing a block among several hooks. They finish in any order, so each part stands alone."""

import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

from memoryapp.formats.memory_block import (
    CATEGORY_LEAD,
    CLOSE,
    INDEX_CLOSE,
    INDEX_OPEN,
    OPEN,
    PREAMBLE,
    split_blocks,
)

# A note's own text can hold no closing tag.
_NOTE_OR_LINE = re.compile(r"<note id=.*?</note>|[^\n]+", re.S)


class _Item(NamedTuple):
    text: str
    # The lines that must come before it in its part, outermost first.
    headings: tuple[str, ...]


def divide(text: str, *, cap: int, length_of: Callable[[str], int]) -> list[str]:
    """Parts within `cap`, unless one note alone is over it. Other text stays at the start of the first."""
    if length_of(text) <= cap:
        return [text]
    pieces = split_blocks(text)
    ahead = "".join(piece.text for piece in pieces if not piece.is_memory)
    room = cap - length_of(f"{OPEN}\n{INDEX_CLOSE}\n{CLOSE}")
    parts: list[list[str]] = [[]]
    used, shown = length_of(ahead), set[str]()
    for item in (item for piece in pieces if piece.is_memory for item in _items(piece.text)):
        lines = [*(heading for heading in item.headings if heading not in shown), item.text]
        if used and used + length_of("\n".join(lines)) + 1 > room:
            parts.append([])
            used, shown, lines = 0, set(), [*item.headings, item.text]
        parts[-1] += lines
        used += length_of("\n".join(lines)) + 1
        shown.update(item.headings)
    first, *others = map(_block, parts)
    return list(filter(None, [ahead + first, *others]))


def _items(block: str) -> Iterator[_Item]:
    lines = iter(_NOTE_OR_LINE.findall(block)[1:-1])
    headings: tuple[str, ...] = ()
    for line in lines:
        if line == PREAMBLE:
            headings = (line,)
        elif line == INDEX_OPEN:
            headings = (line, next(lines))
        elif line.startswith(CATEGORY_LEAD):
            headings = (*headings[:2], line)
        elif line != INDEX_CLOSE:
            yield _Item(line, headings)


def _block(lines: list[str]) -> str:
    return "\n".join([OPEN, *lines, *[INDEX_CLOSE] * (INDEX_OPEN in lines), CLOSE]) if lines else ""

"""What the memory blocks in a history add up to: which notes it holds, and in which words."""

import re
from typing import NamedTuple

from memoryapp.formats.memory_block import INDEX_OPEN, escape, split_blocks
from memoryapp.text import one_line

_NOTE = re.compile(r'<note id="([0-9a-f]{8})"[^>]*>(.*?)</note>', re.DOTALL)
_LISTED = re.compile(r"^([0-9a-f]{8}) (.*?)( \[whole[^\]]*\])?$", re.MULTILINE)
# How each retraction opens, and whether it is of whole notes, of the index's lines, or of both.
_RETRACTIONS = {
    "The user changed or withdrew": (False, True),
    "Set aside to make room": (False,),
    "No longer in the index": (True,),
}


class Mention(NamedTuple):
    short_id: str
    words: str
    listed: bool = False
    # A line of the index that is all of the note's text.
    whole: bool = False

    def shows(self, *, title: str, text: str) -> bool:
        if not self.listed:
            return self.words == escape(text)
        shown = escape(one_line(text if self.whole else title))
        return shown == self.words or (self.words.endswith("…") and shown.startswith(self.words[:-1]))


class Block(NamedTuple):
    # Short ids, each with whether it is its line in the index that goes.
    retracted: list[tuple[str, bool]]
    mentions: list[Mention]


def blocks_in(text: str) -> list[Block]:
    return [_read(piece.text) for piece in split_blocks(text) if piece.is_memory]


def _read(block: str) -> Block:
    """Notes and titles can't imitate our tags, so none of their text is taken for anything else."""
    head, _, index = _NOTE.sub("", block).partition(INDEX_OPEN)
    retracted = [
        (short_id, listed)
        for line in head.split("\n")
        for opening, kinds in _RETRACTIONS.items()
        if line.startswith(opening)
        for short_id in re.findall(r"\b[0-9a-f]{8}\b", line)
        for listed in kinds
    ]
    mentions = [Mention(*found) for found in _NOTE.findall(block)]
    mentions += [Mention(each, words, True, bool(mark)) for each, words, mark in _LISTED.findall(index)]
    return Block(retracted, mentions)

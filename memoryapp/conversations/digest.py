"""Conversations as a model reads them to learn: the user's messages cut short, and the ends of answers."""

import re
from collections.abc import Iterable

from memoryapp.memory.agents.history import without_ours
from memoryapp.models import Memory
from memoryapp.text import estimate_tokens, one_line, sentences, text_key

CUT = "[…]"
# A word that a cut has split. Some scripts have no spaces, so a long run of letters is no word.
_FIRST_WORD, _LAST_WORD = re.compile(r"^\S{0,20} "), re.compile(r" \S{0,20}$")


def line_of(speaker: str, text: str) -> str:
    """One line, so that a message cannot pose as the next speaker's."""
    return f"{speaker}: {one_line(text)}"


def abridged(text: str, tokens: int) -> str:
    """Its start and its end, which is where people write around what they paste."""
    text = one_line(text)
    length = _length_for(text, tokens)
    if length >= len(text):
        return text
    start, end = text[: length - length // 3], text[-max(length // 3, 1) :]
    return f"{_LAST_WORD.sub('', start)} {CUT} {_FIRST_WORD.sub('', end)}"


def answer_ends(memory: Memory, answers: Iterable[str], tokens: int) -> list[str]:
    """An answer may repeat a recalled note, which is not to be read."""
    ends = []
    for answer in answers:
        text = without_ours(answer)
        said = sentences(text[-2 * _length_for(text, tokens) :], by_line=True)
        ends.append([sentence.lstrip("-*• ") for sentence in said])
    keys = set(memory.notes.values_list("text_key", flat=True)) if ends else set()
    return [_end_of(" ".join(each for each in said if text_key(each) not in keys), tokens) for said in ends]


def _end_of(text: str, tokens: int) -> str:
    length = _length_for(text, tokens)
    end = text[-length:]
    return one_line(text if length >= len(text) else f"{CUT} {_FIRST_WORD.sub('', end)}")


def _length_for(text: str, tokens: int) -> int:
    """How many of its characters take that many tokens."""
    return max(len(text) * tokens // max(estimate_tokens(text), 1), 1)

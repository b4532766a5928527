"""Finds the sentence of the user's in which an agent's quote stands."""

import re
import unicodedata
from bisect import bisect_left, bisect_right
from dataclasses import dataclass, replace
from datetime import datetime
from itertools import accumulate

from memoryapp.formats.learning import calls_skill
from memoryapp.formats.memory_block import split_blocks
from memoryapp.formats.redaction import redact
from memoryapp.models import Conversation, Proposal, Quote, Record
from memoryapp.text import CJK, fold, sentences, shorten

QUOTE_LENGTH = 1_000
MESSAGES_SEARCHED = 500

_NOT_A_WORD = re.compile(r"[\W_]+")


@dataclass(frozen=True)
class Evidence:
    # Where it was found, the user's whole sentence; or else what the agent gave.
    quote: str = ""
    label: Proposal.Evidence = Proposal.Evidence.NOT_CHECKED
    # When the user last said it.
    said_at: datetime | None = None
    # The words of the sentence that the agent left out, before and after those that it gave.
    before: str = ""
    after: str = ""
    is_latest: bool = False
    # For the latest message, the one before it, which it may complete.
    previous: str = ""
    # It rests on earlier conversations, or the agent has just been asked to read them.
    is_from_history: bool = False
    # Unsaved, and in how many conversations they stand.
    quotes: tuple[Quote, ...] = ()
    said_in: int = 0

    @property
    def found(self) -> bool:
        return self.label == Proposal.Evidence.FOUND

    @property
    def cited(self) -> str:
        """The words that the agent gave."""
        return _bare(self.quote).removeprefix(self.before).removesuffix(self.after)

    @property
    def quote_to_keep(self) -> str:
        return shorten(redact(self.quote), QUOTE_LENGTH)


def check_quote(*, conversation: Conversation | None, quote: str | None) -> Evidence:
    """No quote at all (None) is not checked; an empty one, where there is a record, is not found."""
    quote = quote and redact(quote)
    if quote is None or conversation is None:
        return Evidence(quote or "")
    records = conversation.records.filter(kind=Record.Kind.USER, thread="").order_by("-position")
    messages = list(records.values_list("text", "created_at")[:MESSAGES_SEARCHED])
    if messages and calls_skill(messages[0][0]):
        # Whatever the agent does now may come from what it has read, and no words here ask for it.
        return Evidence(quote, Proposal.Evidence.NOT_FOUND, is_from_history=True)
    for age, (text, said_at) in enumerate(messages):
        if not calls_skill(text) and (evidence := found_in(quote, redact(text), said_at)):
            previous = " ".join(own_pieces(messages[1][0])) if age == 0 and len(messages) > 1 else ""
            return replace(evidence, is_latest=age == 0, previous=previous)
    return Evidence(quote, Proposal.Evidence.NOT_FOUND if messages else Proposal.Evidence.NOT_CHECKED)


def found_in(quote: str, message: str, said_at: datetime | None) -> Evidence | None:
    """The whole sentences in which the quote stands, where it last does."""
    wanted = _bare(quote)
    for piece in reversed(own_pieces(message) if wanted.strip() else []):
        if wanted not in _bare(piece):
            continue
        said = sentences(piece)
        words = [_bare(sentence).lstrip() for sentence in said]
        start = f" {''.join(words)}".rfind(wanted)
        ends = list(accumulate(map(len, words)))
        first, last = bisect_right(ends, start), bisect_left(ends, start + len(wanted) - 1)
        whole = " ".join(said[first : last + 1])
        before, _, after = _bare(whole).rpartition(wanted)
        return Evidence(whole, Proposal.Evidence.FOUND, said_at, before, after)
    return None


def stands_in(quote: str, message: str) -> bool:
    """Word for word, whatever the case and punctuation, and outside any block of recalled notes."""
    wanted = _bare(quote)
    return bool(wanted.strip()) and any(wanted in _bare(piece) for piece in own_pieces(message))


def own_pieces(message: str) -> list[str]:
    return [piece.text for piece in split_blocks(message) if not piece.is_memory]


def _bare(text: str) -> str:
    """Words with a space on each side, so that only whole words match. A CJK character is a word."""
    spaced = CJK.sub(r" \g<0> ", unicodedata.normalize("NFKC", fold(text)))
    return _NOT_A_WORD.sub(" ", f" {spaced} ")

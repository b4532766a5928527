"""Checks that a quote stands in something that the user wrote."""

import re
import unicodedata
from dataclasses import dataclass
from datetime import datetime

from memoryapp.formats.memory_block import split_blocks
from memoryapp.memory.agents.secrets import find_secret
from memoryapp.models import Conversation, Proposal, Record
from memoryapp.text import CJK, fold, shorten

QUOTE_LENGTH = 1_000
MESSAGES_SEARCHED = 500
LEFT_OUT = "(left out, as it holds a secret)"

_SENTENCE_END = re.compile(r"[.!?。！？\n]")
_NOT_A_WORD = re.compile(r"[\W_]+")


@dataclass(frozen=True)
class Evidence:
    quote: str = ""
    label: Proposal.Evidence = Proposal.Evidence.NOT_CHECKED
    # When the user last said it.
    said_at: datetime | None = None
    # The user's sentence goes on past the end of the quote.
    is_cut_short: bool = False

    @property
    def found(self) -> bool:
        return self.label == Proposal.Evidence.FOUND

    @property
    def quote_to_keep(self) -> str:
        quote = shorten(self.quote, QUOTE_LENGTH)
        return LEFT_OUT if find_secret(quote) else quote


def check_quote(*, conversation: Conversation | None, quote: str | None) -> Evidence:
    """No quote at all (None) is not checked; an empty one, where there is a record, is not found."""
    if quote is None or conversation is None:
        return Evidence(quote or "")
    messages = conversation.records.filter(kind=Record.Kind.USER, thread="").order_by("-position")
    label = Proposal.Evidence.NOT_CHECKED
    for text, said_at in messages.values_list("text", "created_at")[:MESSAGES_SEARCHED]:
        if stands_in(quote, text):
            return Evidence(quote, Proposal.Evidence.FOUND, said_at, not _ends_a_sentence(quote, text))
        label = Proposal.Evidence.NOT_FOUND
    return Evidence(quote, label)


def stands_in(quote: str, message: str) -> bool:
    """Word for word, whatever the case and punctuation, and outside any block of recalled notes."""
    wanted = _bare(quote)
    return bool(wanted.strip()) and any(wanted in _bare(piece) for piece in own_pieces(message))


def own_pieces(message: str) -> list[str]:
    return [piece.text for piece in split_blocks(message) if not piece.is_memory]


def _ends_a_sentence(quote: str, message: str) -> bool:
    return any(_bare(sentence).endswith(_bare(quote)) for sentence in _SENTENCE_END.split(message))


def _bare(text: str) -> str:
    """Words with a space on each side, so that only whole words match. A CJK character is a word."""
    spaced = CJK.sub(r" \g<0> ", unicodedata.normalize("NFKC", fold(text)))
    return _NOT_A_WORD.sub(" ", f" {spaced} ")

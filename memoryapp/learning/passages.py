"""What learning may read: the user's messages and the final answers, a passage at a time."""

import re
from dataclasses import dataclass
from datetime import datetime

from django.db.models import Q

from memoryapp.formats.redaction import redact
from memoryapp.memory.agents.evidence import own_pieces
from memoryapp.models import Conversation, Record
from memoryapp.text import estimate_tokens, one_line, sentences, text_key

PASSAGE_TOKENS = 3_000
MESSAGES_PER_PASSAGE = 12
ANSWER_TOKENS = 400

READABLE = Q(thread="", memory_was_on=True) & (
    Q(kind=Record.Kind.USER) | Q(kind=Record.Kind.ASSISTANT, is_final=True)
)
_COMMAND = re.compile(r"/[a-z][\w-]*(?:\s|$)")


@dataclass(frozen=True)
class Line:
    from_user: bool
    # One line, so that a message cannot pose as the next speaker's.
    text: str
    said_at: datetime


@dataclass(frozen=True)
class Passage:
    """The readable part of the records after one position, up to and including another."""

    after: int
    through: int
    lines: list[Line]

    @property
    def user_lines(self) -> list[Line]:
        return [line for line in self.lines if line.from_user]

    @property
    def transcript(self) -> str:
        return "\n".join(f"{'User' if line.from_user else 'Assistant'}: {line.text}" for line in self.lines)


def has_unread(conversation: Conversation) -> bool:
    return conversation.records.filter(READABLE, position__gt=conversation.learned_through).exists()


def next_passage(conversation: Conversation, *, window: int | None) -> Passage | None:
    """A quarter of a small window, which leaves room for the instructions and the reply."""
    size = room = min(PASSAGE_TOKENS, (window or PASSAGE_TOKENS * 4) // 4)
    after = through = conversation.learned_through
    lines: list[Line] = []
    for record in conversation.records.filter(READABLE, position__gt=after)[:MESSAGES_PER_PASSAGE]:
        from_user = record.kind == Record.Kind.USER
        text = _abridged(_readable_text(record), size if from_user else min(size, ANSWER_TOKENS))
        room -= estimate_tokens(text)
        if lines and room < 0:
            break
        through = record.position
        if text:
            lines.append(Line(from_user, text, record.created_at))
    return Passage(after, through, lines) if through > after else None


def _readable_text(record: Record) -> str:
    text = "\n".join(own_pieces(redact(record.text)))
    if record.kind == Record.Kind.USER:
        return "" if _COMMAND.match(text) else one_line(text)
    # An answer may repeat a recalled note, which is not to be read either.
    said = [each.lstrip("-*• ") for each in sentences(_abridged(text, ANSWER_TOKENS), by_line=True)]
    notes = record.conversation.memory.notes.filter(text_key__in=map(text_key, said))
    repeated = set(notes.values_list("text_key", flat=True))
    return one_line(" ".join(sentence for sentence in said if text_key(sentence) not in repeated))


def _abridged(text: str, tokens: int) -> str:
    """Its start and its end, which is where people write around what they paste."""
    size = estimate_tokens(text)
    if size <= tokens:
        return text
    half = max(len(text) * tokens // size // 2, 1)
    return f"{text[:half]} […] {text[-half:]}"

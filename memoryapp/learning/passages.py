"""The digest of one conversation's new messages, a passage at a time."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from uuid import UUID

from django.db.models import Q, QuerySet

from memoryapp.conversations.digest import abridged, answer_ends, line_of
from memoryapp.memory.agents.history import READABLE, history_of, messages_in, typed_text
from memoryapp.memory.agents.wording import words_of
from memoryapp.models import Conversation, Record
from memoryapp.text import estimate_tokens

PASSAGE_TOKENS = 3_000
MESSAGES_PER_PASSAGE = 12
ANSWER_TOKENS = 400
# Messages from the project's other conversations that are like those of a passage.
EARLIER_SHOWN, EARLIER_TOKENS, EARLIER_COMPARED = 4, 60, 2_000
EARLIER_SHARE = 0.4


@dataclass(frozen=True)
class Line:
    from_user: bool
    text: str
    said_at: datetime


@dataclass(frozen=True)
class Passage:
    """The readable part of the records after one position, up to and including another."""

    after: int
    through: int
    lines: list[Line]
    earlier: list[str]

    @property
    def user_lines(self) -> list[Line]:
        return [line for line in self.lines if line.from_user]

    @property
    def transcript(self) -> str:
        said = [line_of("User" if line.from_user else "Assistant", line.text) for line in self.lines]
        return "\n".join([*said, *(line_of("User, in an earlier chat", text) for text in self.earlier)])


def has_unread(conversation: Conversation) -> bool:
    return conversation.records.filter(READABLE, position__gt=conversation.learned_through).exists()


class Surroundings:
    """What a run needs of the project's messages, which it reads once for all its passages."""

    def __init__(self, conversation: Conversation) -> None:
        asked = set(conversation.records.filter(kind=Record.Kind.USER).values_list("position", flat=True))
        messages = list(messages_in(_with_its_project(conversation)))
        # The positions of what a fork has copied.
        self.copies = asked - {each.position for each in messages if each.conversation_id == conversation.pk}
        ids = _others_allowed(conversation)
        others = [each for each in messages if each.conversation_id in ids][-EARLIER_COMPARED:]
        texts = ((each.conversation_id, abridged(each.typed, EARLIER_TOKENS)) for each in others)
        self._earlier = [(pk, text, words_of(text)) for pk, text in texts]

    def said_before(self, conversation: Conversation, lines: Sequence[Line]) -> list[str]:
        """The most alike first. A conversation may have been deleted or made private since the run began."""
        ids = _others_allowed(conversation)
        wanted = [words_of(line.text) for line in lines if line.from_user]
        best = {}
        for pk, text, words in self._earlier:
            if pk in ids:
                shares = (
                    2 * len(words & each) / (len(words) + len(each))
                    for each in wanted
                    if len(words & each) > 1
                )
                best[text] = max(shares, default=0)
        alike = [text for text in best if best[text] >= EARLIER_SHARE]
        return sorted(alike, key=lambda text: -best[text])[:EARLIER_SHOWN]


def next_passage(conversation: Conversation, around: Surroundings, *, window: int | None) -> Passage | None:
    """A quarter of a small window, which leaves room for the instructions and the reply."""
    size = room = min(PASSAGE_TOKENS, (window or PASSAGE_TOKENS * 4) // 4)
    after = through = conversation.learned_through
    lines: list[Line] = []
    records = list(conversation.records.filter(READABLE, position__gt=after)[:MESSAGES_PER_PASSAGE])
    is_copy = False
    for record in records:
        if from_user := record.kind == Record.Kind.USER:
            is_copy = record.position in around.copies
            text = abridged(typed_text(record.text), size)
        else:
            [text] = answer_ends(conversation.memory, [record.text], min(size, ANSWER_TOKENS))
        text = "" if is_copy else text
        room -= estimate_tokens(text)
        if lines and room < 0:
            break
        through = record.position
        if text:
            lines.append(Line(from_user, text, record.created_at))
    earlier = around.said_before(conversation, lines)[: max(room, 0) // EARLIER_TOKENS]
    return Passage(after, through, lines, earlier) if through > after else None


def _with_its_project(conversation: Conversation) -> QuerySet[Conversation]:
    others = history_of(conversation.project) if conversation.project else ()
    return conversation.memory.conversations.filter(Q(pk=conversation.pk) | Q(pk__in=others))


def _others_allowed(conversation: Conversation) -> set[UUID]:
    """The project's other conversations that the user lets this model read."""
    allowed = Q(source=Conversation.Source.CHAT) | Q(agent__learn_from_chats=True)
    others = _with_its_project(conversation).filter(allowed).exclude(source=Conversation.Source.LOG)
    return set(others.values_list("pk", flat=True)) - {conversation.pk}

"""Which of the user's own messages outlive a compaction, in a conversation from any source.

Nothing is guessed to be an instruction, or to cancel one. The built-in chat carries the user's newest words
in one unbroken run, so whatever cancelled a rule in it is in it too. Anything else that is carried, such as
an old message that they ticked or the ends of a long one, goes before the summary, which tells what changed.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from memoryapp.chat.requests.sizes import GAP, ends_of
from memoryapp.chat.requests.withdrawn import saves_to_follow, withdrawn_saves
from memoryapp.context.figures import main_calls
from memoryapp.errors import Code, Refusal
from memoryapp.formats.redaction import redact
from memoryapp.models import Conversation, Record, SessionLog
from memoryapp.models.transactions import write_transaction
from memoryapp.text import estimate_tokens, one_line, sentences, text_key

# What is carried over may take a fifth of the window, and no more than this.
CARRIED_TOKENS = 20_000
UNKNOWN_WINDOW = 20_000
# The most and the least that a message gets where it does not go whole.
LONGEST_PART, SHORTEST_PART = 1_500, 30

_BARE_COMMAND = re.compile(r"/[\w:-]+")
_BULLET = re.compile(r"\s*(?:[-*•]|\d{1,3}[.)])\s+")


@dataclass
class Instruction:
    """A message of the user's, or a sentence of one that they ticked."""

    text: str
    key: str
    # The user's choice, where they made one.
    chosen: bool | None = None
    # What is sent again of it.
    sent: str = ""
    # Some of the user's later words are not sent, and may have cancelled it.
    precedes_gap: bool = False

    @property
    def kept(self) -> bool:
        return bool(self.sent)

    @property
    def is_whole(self) -> bool:
        return self.sent == self.text


def kept_instructions(conversation: Conversation, *, window: int | None = None) -> list[str]:
    """What to send again after a compaction, oldest first. Outside the built-in chat the user picks it."""
    return [each.sent for each in _carried(conversation, None, window) if each.kept]


def around_summary(
    conversation: Conversation, *, through: int, window: int | None, spare: int | None
) -> tuple[list[str], list[str]]:
    """What goes before the summary, and the unbroken run that follows it.

    `spare` is all the room that the request has left.
    """
    said = _carried(conversation, through, window, spare)
    start = max((place + 1 for place, each in enumerate(said) if each.precedes_gap), default=0)
    return [each.sent for each in said[:start] if each.kept], [each.sent for each in said[start:]]


def to_hand_over(conversation: Conversation, *, window: int | None) -> dict[str, Any]:
    """What a hand-over's record holds of them."""
    kept = [each for each in _carried(conversation, None, window) if each.kept]
    return {
        "instructions": [each.sent for each in kept],
        "ticked": [text_key(each.sent) for each in kept if each.chosen],
        **saves_to_follow(conversation),
    }


def messages_through(conversation: Conversation, position: int) -> list[Instruction]:
    """Those that were handed over, and those up to a position, each with what is sent of it."""
    window = main_calls(conversation).values_list("window", flat=True).last()
    said = _carried(conversation, position, window)
    latest = {each.key: each for each in said}
    return [each for each in said if each is latest[each.key]]


def find_instruction(*, conversation: Conversation, key: str) -> Instruction:
    if found := next((each for each in _said(conversation, None) if each.key == key), None):
        return found
    raise Refusal(Code.NOT_FOUND, "This conversation has no such message.")


def choose(*, conversation: Conversation, key: str, kept: bool) -> None:
    find_instruction(conversation=conversation, key=key)
    with write_transaction():
        conversation.instruction_choices.update_or_create(key=key, defaults={"kept": kept})


def is_built_in(conversation: Conversation) -> bool:
    """Or opened from the download of such a chat, which has no session id but its own."""
    copies = SessionLog.objects.filter(conversation=conversation, state__copy_of=conversation.external_id)
    return conversation.source == Conversation.Source.CHAT or copies.exists()


def _messages(conversation: Conversation, through: int | None) -> Iterator[Instruction]:
    """After any that a hand-over brought along, which may have been ticked there or have gaps between."""
    records = conversation.records.filter(thread="")
    for data in records.filter(form=Record.Form.RELAY).values_list("data", flat=True):
        for text in map(str, data.get("instructions", ())):
            key = text_key(text)
            yield Instruction(text, key, key in data.get("ticked", ()) or None, precedes_gap=True)
    if through is not None:
        records = records.filter(position__lte=through)
    for text in records.filter(kind=Record.Kind.USER).values_list("text", flat=True).iterator():
        if (text := redact(text).strip()) and not _BARE_COMMAND.fullmatch(text):
            yield Instruction(text, text_key(text))


def _said(conversation: Conversation, through: int | None) -> list[Instruction]:
    choices = dict(conversation.instruction_choices.values_list("key", "kept"))
    withdrawn = withdrawn_saves(conversation)
    messages = list(_messages(conversation, through))
    # Up to release 1.1, choices were about single sentences.
    by_sentence = bool(withdrawn or choices.keys() - {each.key for each in messages})
    said: list[Instruction] = []
    for message in messages:
        message.chosen = choices.get(message.key, message.chosen)
        for sentence in _sentences(message.text) if by_sentence and message.key not in choices else ():
            chosen = choices.get(text_key(sentence))
            if chosen:
                said.append(Instruction(sentence, text_key(sentence), chosen))
            elif chosen is False or any(save.came_from(sentence) for save in withdrawn):
                message.text, message.precedes_gap = _without(sentence, message.text), True
        if message.text.replace(GAP, "").strip():
            said.append(message)
        elif said:
            said[-1].precedes_gap = True
    # The same words may cancel two rules, so each repeat stays. A tick is for the latest.
    latest = {each.key: each for each in said}
    for each in said:
        each.chosen = None if each.chosen and each is not latest[each.key] else each.chosen
    return said


def _sentences(message: str) -> Iterator[str]:
    for line in message.splitlines():
        yield from sentences(one_line(line[bullet.end() :] if (bullet := _BULLET.match(line)) else line))


def _without(sentence: str, text: str) -> str:
    return re.sub(r"\s+".join(map(re.escape, sentence.split())), GAP, text)


def _carried(
    conversation: Conversation, through: int | None, window: int | None, spare: int | None = None
) -> list[Instruction]:
    said, by_default = _said(conversation, through), is_built_in(conversation)
    room = min(CARRIED_TOKENS, (window or UNKNOWN_WINDOW) // 5, CARRIED_TOKENS if spare is None else spare)
    for each in said:
        if each.chosen:
            each.sent = ends_of(each.text, LONGEST_PART)
            room -= _size(each.sent)
    is_open = by_default
    for each in reversed(said):
        if not is_open or each.chosen is False:
            each.precedes_gap = True
            continue
        room += _size(each.sent)
        if is_open := _size(each.text) <= room:
            each.sent = each.text
            room -= _size(each.text)
            continue
        each.precedes_gap = True
        if not each.chosen and room >= SHORTEST_PART:
            each.sent = ends_of(each.text, min(room - 2, LONGEST_PART))
    return said


def _size(text: str) -> int:
    return estimate_tokens(text) + 2 if text else 0

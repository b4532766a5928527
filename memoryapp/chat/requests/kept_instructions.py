"""Which of the user's standing instructions outlive a compaction, in a conversation from any source."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any

from memoryapp.chat.requests.history import load_history
from memoryapp.chat.requests.standing import all_sentences, worth_keeping
from memoryapp.chat.requests.withdrawn import saves_to_follow, withdrawn_saves
from memoryapp.context.figures import main_calls, main_compactions
from memoryapp.context.parts import request_text
from memoryapp.errors import Code, Refusal
from memoryapp.formats.redaction import redact
from memoryapp.memory.agents.wording import asks_to_drop, words_of
from memoryapp.models import Compaction, Conversation, Record, Send, SessionLog
from memoryapp.models.transactions import write_transaction
from memoryapp.text import estimate_tokens, fold, text_key

# What is carried over may take a fifth of the window, and no more than this.
CARRIED_TOKENS = 4_000
# A longer message is mostly pasted text, so its sentences are the first to give way.
TYPED_LENGTH = 2_000
# After an instruction, a message this short may take it back in any words.
BRIEF_LENGTH = 200
# How many later sentences on its subject an instruction never goes without.
FOLLOWERS = 5


@dataclass(frozen=True)
class Instruction:
    text: str
    key: str
    typed: bool = True
    # False for a statement that only may be an instruction.
    is_certain: bool = True
    # Neither of those: it counts only because it comes after an instruction.
    is_later_word: bool = False
    # It is carried over as room allows, and not only beside an instruction on its subject.
    stands_alone: bool = True
    # The user's choice, where they made one; withdrawing the note that was saved from it counts as one.
    chosen: bool | None = None
    kept: bool = False
    found: bool = False
    saved: bool = False


def kept_instructions(
    conversation: Conversation, *, through: int | None = None, window: int | None = None
) -> list[str]:
    """What to send again after a compaction, word for word and oldest first.

    A built-in chat keeps each instruction unless the user lets it go; elsewhere the user picks them.
    """
    return [each.text for each in _instructions(conversation, through, window) if each.kept]


def to_hand_over(conversation: Conversation, *, window: int | None) -> dict[str, Any]:
    """What a hand-over's record holds of them."""
    kept = [each for each in _instructions(conversation, None, window) if each.kept]
    return {
        "instructions": [each.text for each in kept],
        "statements": [each.key for each in kept if not each.is_certain],
        **saves_to_follow(conversation),
    }


def handed_over(conversation: Conversation) -> list[Instruction]:
    return _instructions(conversation, 0, main_calls(conversation).values_list("window", flat=True).last())


def check_compaction(compaction: Compaction) -> list[Instruction]:
    """The instructions from the compacted part, each looked for in what the model is sent next."""
    conversation = compaction.conversation
    window = main_calls(conversation).values_list("window", flat=True).last()
    instructions = _instructions(conversation, compaction.through_position, window)
    if not instructions:
        return []
    sent = fold("\n".join(_sent_next(compaction, instructions)))
    notes = conversation.memory.notes.live().in_reach_of(conversation.project)
    saved = set(
        notes.filter(text_key__in=[each.key for each in instructions]).values_list("text_key", flat=True)
    )
    return [replace(each, found=_bare(each.text) in sent, saved=each.key in saved) for each in instructions]


def find_instruction(*, conversation: Conversation, key: str) -> Instruction:
    if found := next((each for each in _instructions(conversation, None, None) if each.key == key), None):
        return found
    raise Refusal(Code.NOT_FOUND, "This conversation has no such instruction.")


def choose(*, conversation: Conversation, key: str, kept: bool) -> None:
    find_instruction(conversation=conversation, key=key)
    with write_transaction():
        conversation.instruction_choices.update_or_create(key=key, defaults={"kept": kept})


def _instructions(conversation: Conversation, through: int | None, window: int | None) -> list[Instruction]:
    choices = dict(conversation.instruction_choices.values_list("key", "kept"))
    withdrawn = withdrawn_saves(conversation)
    by_key: dict[str, Instruction] = {}
    for each in _users_words(conversation, through):
        taken_back = any(save.came_from(each.text) for save in withdrawn)
        # Said again, it moves to the end: a later instruction wins over an earlier one.
        by_key.pop(each.key, None)
        by_key[each.key] = replace(each, chosen=choices.get(each.key, False if taken_back else None))
    said = list(by_key.values())
    room = min(CARRIED_TOKENS, window // 5) if window else CARRIED_TOKENS
    fitting = _fitting(said, room, by_default=_is_built_in(conversation))
    listed = (each for each in said if not each.is_later_word or each.key in fitting or each.key in choices)
    return [replace(each, kept=each.key in fitting) for each in listed]


def _is_built_in(conversation: Conversation) -> bool:
    """Or opened from the download of such a chat, which has no session id but its own."""
    copies = SessionLog.objects.filter(conversation=conversation, state__copy_of=conversation.external_id)
    return conversation.source == Conversation.Source.CHAT or copies.exists()


def _users_words(conversation: Conversation, through: int | None) -> Iterator[Instruction]:
    """The user's sentences, after any that a hand-over brought along."""
    records = conversation.records.filter(thread="")
    follows_a_rule = False
    for data in records.filter(form=Record.Form.RELAY).values_list("data", flat=True):
        for text in map(str, data.get("instructions", ())):
            follows_a_rule = True
            yield Instruction(
                text, text_key(text), is_certain=text_key(text) not in data.get("statements", ())
            )
    if through is not None:
        records = records.filter(position__lte=through)
    messages = records.filter(kind=Record.Kind.USER).values_list("text", flat=True)
    for message in map(redact, messages.iterator()):
        certainty, typed = dict(worth_keeping(message)), len(message) <= TYPED_LENGTH
        is_brief = follows_a_rule and len(message) <= BRIEF_LENGTH and not message.startswith("/")
        for text in all_sentences(message):
            if text in certainty:
                follows_a_rule |= certainty[text]
                yield Instruction(text, text_key(text), typed, certainty[text])
            elif follows_a_rule and typed and (not message.startswith("/") or asks_to_drop(text)):
                yield Instruction(
                    text, text_key(text), is_certain=False, is_later_word=True, stands_alone=is_brief
                )


def _fitting(said: list[Instruction], room: int, *, by_default: bool) -> set[str]:
    """What the user picked always stays. The rest takes the room that is left, the likeliest first.

    Of instructions the newest matter most. Statements go oldest first, since rules tend to open a chat.
    """
    followers = _Followers(said)
    instructions = [each for each in reversed(said) if each.is_certain]
    statements = [each for each in said if not each.is_certain and not each.is_later_word]
    later_words = [each for each in reversed(said) if each.is_later_word]
    keys: set[str] = set()
    for each in sorted(
        instructions + statements + later_words, key=lambda each: (not each.chosen, not each.typed)
    ):
        is_wanted = (by_default and each.stands_alone) if each.chosen is None else each.chosen
        if not is_wanted or (room <= 0 and not each.chosen):
            continue
        together = [each, *(() if each.is_later_word else followers.of(each))]
        tokens = sum(estimate_tokens(one.text) + 1 for one in together if one.key not in keys)
        if each.chosen or tokens <= room:
            keys.update(one.key for one in together)
            room -= tokens
    return keys


class _Followers:
    """The later sentences that may change an instruction: on its subject, or dropping something unnamed."""

    def __init__(self, said: list[Instruction]) -> None:
        self._said = said
        self._places = {each.key: place for place, each in enumerate(said)}
        self._by_word: dict[str, list[int]] = defaultdict(list)
        self._dropping: set[int] = set()
        for place, each in enumerate(said):
            if each.typed and each.chosen is not False:
                if asks_to_drop(each.text):
                    self._dropping.add(place)
                # Two instructions that share a word are the user's to pick apart.
                if not each.is_certain or place in self._dropping:
                    for word in words_of(each.text):
                        self._by_word[word].append(place)
        self._unnamed = {place for place in self._dropping if len(words_of(said[place].text)) <= 1}

    def of(self, instruction: Instruction) -> list[Instruction]:
        alike = {place for word in words_of(instruction.text) for place in self._by_word.get(word, ())}
        later = [place for place in alike | self._unnamed if place > self._places[instruction.key]]
        later.sort(key=lambda place: (place in alike and place in self._dropping, place), reverse=True)
        return [self._said[place] for place in later[:FOLLOWERS]]


def _sent_next(compaction: Compaction, instructions: Iterable[Instruction]) -> Iterator[str]:
    """What our own next request will be made of, or else the request that followed."""
    conversation = compaction.conversation
    is_ours = _is_built_in(conversation)
    call = main_calls(conversation).filter(number__gt=compaction.after_call).first()
    yield compaction.summary
    if is_ours and compaction == main_compactions(conversation).last():
        # Here a choice made a moment ago already counts, so the last request would mislead.
        yield from (each.text for each in instructions if each.kept)
        yield from (record.text for record in load_history(conversation).records)
        if conversation.memory.enabled and not conversation.private:
            notes = conversation.memory.notes.sendable().in_reach_of(conversation.project)
            yield from notes.filter(send=Send.ALWAYS).values_list("text", flat=True)
    elif call:
        yield request_text(call)


def _bare(text: str) -> str:
    return fold(text).rstrip(".!?。！？")

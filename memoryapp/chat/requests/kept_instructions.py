"""Which of the user's standing instructions outlive a compaction, in a conversation from any source."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

from django.db.models import F, OuterRef, Subquery

from memoryapp.chat.requests.history import load_history
from memoryapp.chat.requests.standing import worth_keeping
from memoryapp.context.figures import main_calls, main_compactions
from memoryapp.context.parts import request_text
from memoryapp.errors import Code, Refusal
from memoryapp.memory.agents.wording import share_covered
from memoryapp.models import Change, Compaction, Conversation, Record, Send, ToolRun
from memoryapp.models.transactions import write_transaction
from memoryapp.text import estimate_tokens, fold, text_key

# What is carried over may take a fifth of the window, and no more than this.
CARRIED_TOKENS = 4_000
# A longer message is mostly pasted text, so its sentences are the first to give way.
TYPED_LENGTH = 2_000


@dataclass(frozen=True)
class Instruction:
    text: str
    key: str
    typed: bool = True
    # False for a statement that only may be an instruction.
    is_certain: bool = True
    # The user's choice, where they made one; withdrawing the note that was saved from it counts as one.
    chosen: bool | None = None
    kept: bool = False
    found: bool = False
    saved: bool = False


@dataclass(frozen=True)
class _Save:
    text: str
    asked_in: str | None

    def came_from(self, sentence: str, message: str) -> bool:
        if not self.text:  # Erased, so the message is all that is left to go by.
            return message == self.asked_in
        return max(share_covered(self.text, by=sentence), share_covered(sentence, by=self.text)) > 0.6


def kept_instructions(
    conversation: Conversation, *, through: int | None = None, window: int | None = None
) -> list[str]:
    """What to send again after a compaction, word for word and oldest first.

    A built-in chat keeps each instruction unless the user lets it go; elsewhere the user picks them.
    """
    return [each.text for each in _instructions(conversation, through, window) if each.kept]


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
    by_key: dict[str, Instruction] = {}
    withdrawn = _withdrawn_saves(conversation)
    for message in _users_words(conversation, through):
        for text, is_certain in worth_keeping(message):
            key = text_key(text)
            taken_back = any(save.came_from(text, message) for save in withdrawn)
            chosen = choices.get(key, False if taken_back else None)
            # Said again, it moves to the end: a later instruction wins over an earlier one.
            by_key.pop(key, None)
            by_key[key] = Instruction(text, key, len(message) <= TYPED_LENGTH, is_certain, chosen)
    by_default = conversation.source == Conversation.Source.CHAT
    wanted = [each for each in by_key.values() if (by_default if each.chosen is None else each.chosen)]
    fitting = _fitting(wanted, min(CARRIED_TOKENS, window // 5) if window else CARRIED_TOKENS)
    return [replace(each, kept=each.key in fitting) for each in by_key.values()]


def _withdrawn_saves(conversation: Conversation) -> list[_Save]:
    """Carrying over the words behind a note that was undone, deleted or edited would bring it back."""
    saves = conversation.changes.filter(action=Change.Action.ADDED).exclude(
        note__deleted_at=None, note__enabled=True, note__text=F("after__text")
    )
    asked_in = ToolRun.objects.filter(change=OuterRef("pk")).values("turn__message__text")[:1]
    return [_Save(*row) for row in saves.values_list("after__text", Subquery(asked_in))]


def _users_words(conversation: Conversation, through: int | None) -> Iterator[str]:
    """The user's messages, after any instructions that a hand-over brought along."""
    records = conversation.records.filter(thread="")
    for data in records.filter(form=Record.Form.RELAY).values_list("data", flat=True):
        yield from (f"Instructions:\n- {text}" for text in data.get("instructions", ()))
    if through is not None:
        records = records.filter(position__lte=through)
    yield from records.filter(kind=Record.Kind.USER).values_list("text", flat=True).iterator()


def _fitting(wanted: list[Instruction], room: int) -> set[str]:
    """What the user picked always stays. The rest takes the room that is left, the likeliest first.

    Of instructions the newest matter most. Statements go oldest first, since rules tend to open a chat.
    """
    keys = set()
    instructions = [each for each in reversed(wanted) if each.is_certain]
    statements = [each for each in wanted if not each.is_certain]
    for each in sorted(instructions + statements, key=lambda each: (not each.chosen, not each.typed)):
        tokens = estimate_tokens(each.text) + 1
        if each.chosen or tokens <= room:
            keys.add(each.key)
            room -= tokens
    return keys


def _sent_next(compaction: Compaction, instructions: Iterable[Instruction]) -> Iterator[str]:
    """What our own next request will be made of, or else the request that followed."""
    conversation = compaction.conversation
    is_ours = conversation.source == Conversation.Source.CHAT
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

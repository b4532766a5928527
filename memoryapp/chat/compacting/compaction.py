"""Replacing a chat's older turns with a summary, in what is sent. The records stay as they are."""

from collections.abc import Callable

from memoryapp.chat.compacting.compaction_check import kept_instructions
from memoryapp.chat.compacting.summaries import summarise
from memoryapp.chat.requests import drafts, history, prompts, sizes
from memoryapp.chat.requests.briefing import inject
from memoryapp.chat.requests.drafts import Draft
from memoryapp.chat.running.leases import Lease
from memoryapp.chat.setup.connections import ActiveModel
from memoryapp.context.calls import last_call_number
from memoryapp.context.figures import main_calls
from memoryapp.context.records import append_record
from memoryapp.errors import Code, Refusal
from memoryapp.llm.types import ModelError
from memoryapp.models import Compaction, Conversation, ModelCall, Record
from memoryapp.recall.ledger import reset_ledger
from memoryapp.text import estimate_tokens

_WAYS_OUT = {
    drafts.SYSTEM: "Shorten the project's AGENTS.md or CLAUDE.md",
    drafts.NOTES: "Switch some notes off",
    drafts.CARRIED: "Keep fewer instructions",
    drafts.LATEST: "Send a shorter message",
}


def is_due(draft: Draft, window: int | None) -> bool:
    """Near the window's end, unless compacting could not help, or would free too little to be worth it."""
    if window is None or not sizes.fits(draft.fixed, window):
        return False
    if not sizes.fits(draft.size, window):
        return True
    frees = draft.shares[drafts.EARLIER] + draft.overhead
    return draft.size >= window * sizes.COMPACT_AT and frees > sizes.summary_room(window)


def too_large(draft: Draft, window: int | None) -> Refusal:
    shares = draft.shares
    if window and not sizes.fits(draft.fixed, window):
        shares = {name: tokens for name, tokens in shares.items() if name != drafts.EARLIER}
    largest = max(shares, key=lambda name: shares[name])
    limit = f"the model's window of {window:,} tokens" if window else "the model's window"
    return Refusal(
        Code.TOO_LARGE,
        f"This does not fit in {limit} with room to answer, and compacting cannot free enough. "
        f"The largest part is {largest}: about {shares[largest]:,} tokens. "
        f"{_WAYS_OUT.get(largest, 'Start a new chat')}, or choose a model with a larger window.",
    )


def compact(
    lease: Lease, model: ActiveModel, *, measure: Callable[[], Draft], automatic: bool, window: int | None
) -> bool:
    """False when there is nothing to compact. After a ModelError the context is as it was."""
    conversation = lease.conversation
    before = measure()
    window = window or _window_seen(conversation)
    covered = _oldest_turns(conversation, before, window, answering=automatic)
    if not covered:
        return False
    previous = history.last_compaction(conversation)
    with lease.held():
        compaction = conversation.compactions.create(
            state=Compaction.State.RUNNING,
            automatic=automatic,
            through_position=covered[-1].position,
            item_count=len(covered),
            tokens_covered=sum(estimate_tokens(record.text) for record in covered),
            pre_tokens=before.size,
        )
    try:
        compaction.summary = summarise(
            lease,
            model,
            task=prompts.SUMMARISE,
            purpose=ModelCall.Purpose.COMPACTION,
            records=covered,
            so_far=previous.summary if previous else "",
            window=window,
        )
    except ModelError:
        with lease.held():
            compaction.state = Compaction.State.FAILED
            compaction.save()
        raise
    with lease.held():
        compaction.state, compaction.after_call = Compaction.State.DONE, last_call_number(conversation)
        compaction.save()
        data = {"compaction_id": str(compaction.pk)}
        append_record(
            conversation=conversation, kind=Record.Kind.COMPACTION, text=compaction.summary, data=data
        )
        reset_ledger(conversation, replayed=True)
    compaction.post_tokens_estimate = measure().estimate
    with lease.held():
        compaction.save(update_fields=["post_tokens_estimate"])
    return True


def hand_over(lease: Lease, model: ActiveModel) -> None:
    """Open this chat with what the earlier one had reached."""
    earlier = lease.turn.earlier
    if earlier is None:
        raise Refusal(Code.NOT_FOUND, "The chat to continue from was deleted.")
    compaction = history.last_compaction(earlier)
    text = summarise(
        lease,
        model,
        task=prompts.HAND_OVER,
        purpose=ModelCall.Purpose.BACKGROUND,
        records=history.records_in_context(earlier),
        so_far=compaction.summary if compaction else "",
        window=model.window or _window_seen(earlier),
    )
    instructions = kept_instructions(earlier, window=model.window)
    with lease.held():
        inject(
            lease.conversation,
            Record.Form.RELAY,
            "Continue in a new chat",
            f"Hand-over from “{earlier.title}”",
            f"This chat continues “{earlier.title}”.\n\n{text}",
            conversation_id=str(earlier.pk),
            title=earlier.title,
            hand_over=text,
            instructions=instructions,
        )


def _oldest_turns(conversation: Conversation, draft: Draft, window: int, *, answering: bool) -> list[Record]:
    turns = history.split_into_turns(history.records_in_context(conversation))
    finished = turns[:-1] if answering else turns
    turn_sizes = [sum(estimate_tokens(record.text) for record in turn) for turn in finished]
    # The summary, the kept instructions and the recent turns may take half the window between them.
    count = sizes.turns_to_compact(turn_sizes, window=window, keep_recent=draft.fixed < window // 2)
    return [record for turn in finished[:count] for record in turn]


def _window_seen(conversation: Conversation) -> int:
    """For a model of unknown size: it has at least room for the last request that it took."""
    taken = (
        main_calls(conversation)
        .filter(input_tokens__isnull=False)
        .values_list("input_tokens", flat=True)
        .last()
    )
    return max(sizes.MODEST_WINDOW, taken or 0)

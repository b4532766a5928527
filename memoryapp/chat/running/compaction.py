"""Replacing a chat's older turns with a summary, in what is sent. The records stay as they are."""

from collections.abc import Iterable, Iterator

from memoryapp.chat.requests import drafts, history, prompts, sizes
from memoryapp.chat.requests.drafts import Draft
from memoryapp.chat.requests.injections import inject
from memoryapp.chat.requests.kept_instructions import to_hand_over
from memoryapp.chat.running.calling import call_model
from memoryapp.chat.running.leases import Lease
from memoryapp.context.calls import last_call_number
from memoryapp.context.figures import main_calls
from memoryapp.context.records import append_record
from memoryapp.errors import Code, Refusal
from memoryapp.formats.redaction import redact
from memoryapp.llm.types import ErrorKind, Message, ModelError
from memoryapp.models import Compaction, Conversation, ModelCall, Record
from memoryapp.providers.connections import ActiveModel
from memoryapp.recall.ledger import reset_ledger
from memoryapp.text import estimate_tokens

_WAYS_OUT = {
    drafts.SYSTEM: "Shorten the project's AGENTS.md or CLAUDE.md",
    drafts.NOTES: "Switch some notes off",
    drafts.CARRIED: "Keep fewer messages",
    drafts.LATEST: "Send a shorter message",
}


def is_due(draft: Draft, window: int) -> bool:
    """Near the window's end, unless compacting could not help, or would free too little to be worth it."""
    if not sizes.fits(draft.fixed, window):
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
    lease: Lease, model: ActiveModel, before: Draft, *, automatic: bool, window: int | None
) -> Compaction | None:
    """None when there is nothing to compact. After a ModelError the context is as it was."""
    conversation = lease.conversation
    window = window or _window_seen(conversation)
    covered = _oldest_turns(before, window, answering=automatic)
    if not covered:
        return None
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
        compaction.summary = _summarise(
            lease,
            model,
            task=prompts.SUMMARISE,
            purpose=ModelCall.Purpose.COMPACTION,
            records=covered,
            so_far=before.history.summary,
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
    return compaction


def hand_over(lease: Lease, model: ActiveModel) -> None:
    """Open this chat with what the earlier one had reached."""
    earlier = lease.turn.earlier
    if earlier is None:
        raise Refusal(Code.NOT_FOUND, "The chat to continue from was deleted.")
    past = history.load_history(earlier)
    text = _summarise(
        lease,
        model,
        task=prompts.HAND_OVER,
        purpose=ModelCall.Purpose.BACKGROUND,
        records=past.records,
        so_far=past.summary,
        window=model.window or _window_seen(earlier),
    )
    carried = to_hand_over(earlier, window=model.window)
    with lease.held():
        inject(
            lease.conversation,
            Record.Form.RELAY,
            "Continue in a new chat",
            f"Hand-over from “{earlier.title}”",
            # Not its title: that is its first sentence, which the user may withdraw.
            f"This chat continues an earlier one.\n\n{text}",
            conversation_id=str(earlier.pk),
            title=earlier.title,
            hand_over=text,
            **carried,
        )


def _oldest_turns(draft: Draft, window: int, *, answering: bool) -> list[Record]:
    turns = history.split_into_turns(draft.history.records)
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


def _summarise(
    lease: Lease,
    model: ActiveModel,
    *,
    task: str,
    purpose: ModelCall.Purpose,
    records: Iterable[Record],
    so_far: str,
    window: int,
) -> str:
    """History too long for one call goes in pieces, each with the summary of those before it."""
    room = sizes.summary_room(window)
    transcript = "\n\n".join(filter(None, _lines(records, window)))
    for piece in sizes.pieces_of(transcript or "(nothing new)", window * 2 // 5):
        parts = [prompts.tagged("summary-so-far", so_far)] if so_far else []
        parts += [
            prompts.tagged("transcript", piece),
            f"Write it now, covering all of the above, in at most {room // 2} words.",
        ]
        reply, _ = call_model(
            lease,
            model,
            purpose=purpose,
            system=[task],
            messages=[Message("user", "\n\n".join(parts))],
            # More than the summary may take, because a model's reasoning counts too.
            max_tokens=room * 2,
        )
        text = reply.text.strip()
        if reply.end == ModelCall.End.MAX_TOKENS:
            raise ModelError(
                ErrorKind.CUT_SHORT,
                "The model reached its token limit before the summary was complete. "
                "Retry, or choose another model.",
            )
        if not text or reply.end == "refused":
            raise ModelError(ErrorKind.SERVER, "The model wrote no summary. Retry, or choose another model.")
        so_far = sizes.cut_to(redact(text), room)
    return so_far


def _lines(records: Iterable[Record], window: int) -> Iterator[str]:
    """Notes stay out: once in a summary, they could not be withdrawn."""
    for turn in history.split_into_turns(records):
        # Only a message that was refused as too large is cut. A larger model may have read any other.
        was_read = any(record.kind == Record.Kind.ASSISTANT for record in turn)
        for record in turn:
            if record.kind in (Record.Kind.USER, Record.Kind.ASSISTANT):
                text = redact(record.text)
                yield f"{record.get_kind_display()}: {text if was_read else sizes.ends_of(text, window)}"
            elif record.kind == Record.Kind.TOOL_RESULT:
                yield f"Result of {record.data['name']}: {record.data.get('message', record.text)}"
            elif record.form in (Record.Form.RELAY, Record.Form.RECALL):
                yield record.text

"""A request and its reply as the gateway sees them, turned into a call and its records."""

from datetime import timedelta
from typing import Any

from django.utils import timezone

from memoryapp.context.admission import admitted_summary, is_summary, withhold_until, without_erased
from memoryapp.context.calls import THREADED, current_run, finish_call, previous_request, save_call
from memoryapp.context.logs.calls import absorb_logged_twin
from memoryapp.context.merging import merge_records, record_compaction, seen
from memoryapp.context.privacy import opening_of, removed_until
from memoryapp.context.ranges import unpack
from memoryapp.context.records import claim, current_system_prompt, is_worth_recording, record_from
from memoryapp.formats.loose import as_dict, as_text
from memoryapp.formats.redaction import redact
from memoryapp.formats.wire.blocks import FROM_MODEL, Block, Kind, Reply
from memoryapp.formats.wire.pieces import Piece, cut_pieces
from memoryapp.formats.wire.reading import read_request
from memoryapp.models import Conversation, ModelCall, Receipt, Way
from memoryapp.models.transactions import write_transaction

Cut = list[tuple[Block, list[Piece]]]


def begin_exchange(
    *,
    conversation: Conversation,
    api: str,
    body: Any,
    purpose: str = ModelCall.Purpose.MAIN,
    thread: str = "",
    window: int | None = None,
    receipt: Receipt | None = None,
) -> ModelCall:
    """Record the call, and the messages that the request adds to its history."""
    cut = [(block, cut_pieces(block)) for block in read_request(api, body)]
    call = ModelCall(
        conversation=conversation,
        purpose=purpose,
        thread=thread,
        model=as_text(as_dict(body).get("model")),
        window=window,
        receipt=receipt,
        seen_by=Way.REQUEST,
    )
    with write_transaction():
        claim(conversation)
        for block, pieces in _left_out(call, cut):
            block.text = ""
            pieces[:] = [piece._replace(text="") for piece in pieces]
        save_call(call, [piece for _, pieces in cut for piece in pieces])
        if purpose in THREADED:
            _merge_request(call, _added_blocks(call, cut))
    return call


def _left_out(call: ModelCall, cut: Cut) -> Cut:
    """The history that a request resends, where that may hold what was withheld, deleted or dropped."""
    conversation = call.conversation
    history = [each for each in cut if each[0].kind not in (Kind.SYSTEM_PROMPT, Kind.TOOL_DEFINITION)]
    kinds = [block.kind for block, _ in history]
    after_reply = max((place + 1 for place, kind in enumerate(kinds) if kind in FROM_MODEL), default=0)
    if after_reply and not conversation.calls.exists():
        _inherit_gap(conversation, [block for block, _ in history])
    until = conversation.left_out_until
    if until is None:
        return []
    if call.purpose not in THREADED:
        return history
    same_thread = conversation.calls.filter(purpose=call.purpose, thread=call.thread, is_exact=True)
    if same_thread.filter(created_at__gt=until).exists():
        # The latest reply and all that follows it are new.
        start = after_reply
        while start and kinds[start - 1] in FROM_MODEL:
            start -= 1
    else:
        start = max([after_reply, *(place for place, kind in enumerate(kinds) if kind == Kind.USER)])
    summaries = [each for each in history[start:] if conversation.has_gap and is_summary(each[0])]
    return history[:start] + summaries


def _inherit_gap(conversation: Conversation, history: list[Block]) -> None:
    """A session that arrives with a history was begun elsewhere, perhaps while recording was off."""
    had_gap = conversation.project and conversation.project.gaps.exists()
    if had_gap or removed_until(conversation.memory_id, opening_of(history)):
        withhold_until(conversation, timezone.now() - timedelta(seconds=1))


def end_exchange(*, call: ModelCall, reply: Reply | None, error: str = "", interrupted: bool = False) -> None:
    reply = reply or Reply()
    error = reply.error or error
    # A client may hang up as soon as it has read the last event.
    cut_off = interrupted and not reply.stop_reason
    end = ModelCall.End.INTERRUPTED if cut_off else ModelCall.End.ERROR if error else reply.end
    with write_transaction():
        finish_call(call=call, end=end, response_id=reply.response_id, error=error, **vars(reply.usage))
        if not ModelCall.objects.filter(pk=call.pk).exists():
            return
        absorb_logged_twin(call)
        if call.purpose in THREADED:
            _merge_reply(call, reply)
        elif call.purpose == ModelCall.Purpose.COMPACTION and end == ModelCall.End.COMPLETED:
            _note_compaction(call, reply)


def _added_blocks(call: ModelCall, cut: Cut) -> list[Block]:
    """The blocks that the request before lacked, and whatever follows a new reply of the model."""
    previous = previous_request(call)
    carried = set(unpack(previous.part_ranges)) if previous else set()
    numbers = iter(unpack(call.part_ranges))
    prompts = [block.text for block, _ in cut if block.kind == Kind.SYSTEM_PROMPT]
    prompt = Block(Kind.SYSTEM_PROMPT, redact("\n\n".join(prompts)))
    current = current_system_prompt(call.conversation, call.thread)
    is_same = prompt.text == current or without_erased(call.conversation, [prompt.text]) == [current]
    added = [] if is_same else [prompt]
    after_new_reply = False
    for block, pieces in cut:
        is_new = not carried.issuperset([next(numbers) for _ in pieces])
        if block.kind in FROM_MODEL:
            after_new_reply = is_new
        is_kept = block.text or not call.conversation.left_out_until
        is_event = is_kept and block.kind != Kind.SYSTEM_PROMPT and is_worth_recording(block)
        if is_event and (is_new or after_new_reply):
            added.append(block)
    return added


def _merge_request(call: ModelCall, blocks: list[Block]) -> None:
    conversation = call.conversation
    for block in blocks:
        if is_summary(block):
            _note_unannounced_compaction(call, block.text)
    records = [record_from(block, conversation=conversation, thread=call.thread) for block in blocks]
    merge_records(conversation=conversation, records=records, way=Way.REQUEST)
    call.run = current_run(conversation)
    call.save(update_fields=["run"])


def _merge_reply(call: ModelCall, reply: Reply) -> None:
    conversation = call.conversation
    records = [record_from(block, conversation=conversation, thread=call.thread) for block in reply.blocks]
    ends_turn = reply.end == ModelCall.End.COMPLETED and not reply.tool_calls
    for record in records:
        record.call = call
        record.is_final = ends_turn and record.kind == Kind.ASSISTANT
    requested = seen(conversation.records.all(), Way.REQUEST)
    after = requested.filter(thread=call.thread).values_list("position", flat=True).last() or 0
    merge_records(conversation=conversation, records=records, way=Way.REPLY, after=after)


def _note_compaction(call: ModelCall, reply: Reply) -> None:
    summary = "\n".join(block.text for block in reply.blocks if block.kind == Kind.ASSISTANT)
    answered = call.conversation.calls.filter(purpose=ModelCall.Purpose.MAIN).last()
    since = call.conversation.compactions.filter(
        thread=call.thread, after_call__gte=answered.number if answered else 0
    )
    # A client asks again when it cannot use the first summary.
    if not seen(since, Way.REPLY).update(summary=admitted_summary(call.conversation, summary)):
        record_compaction(conversation=call.conversation, summary=summary, thread=call.thread, way=Way.REPLY)


def _note_unannounced_compaction(call: ModelCall, summary: str) -> None:
    """A history that newly opens with a summary was compacted, whether or not we saw it happen."""
    previous = previous_request(call)
    compactions = call.conversation.compactions.filter(thread=call.thread)
    if previous is None or compactions.filter(after_call__gte=previous.number).exists():
        return
    compaction = record_compaction(
        conversation=call.conversation, summary=summary, thread=call.thread, way=Way.REQUEST
    )
    compaction.after_call = call.number - 1
    compaction.save(update_fields=["after_call"])
    call.findings.filter(kind="cache_break").delete()

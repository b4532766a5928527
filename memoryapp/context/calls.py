"""Recording model calls: the exact request when it leaves, the provider's figures when it ends."""

from collections.abc import Sequence
from datetime import timedelta
from typing import Any

from django.db.models import Max
from django.utils import timezone

from memoryapp.context import findings
from memoryapp.context.parts import number_repeats, store_parts
from memoryapp.context.ranges import pack, unpack
from memoryapp.context.records import NAME_LENGTH, claim
from memoryapp.formats.loose import Json, as_count
from memoryapp.formats.private import without_private_json
from memoryapp.formats.redaction import redact
from memoryapp.formats.wire.pieces import Piece, cut_pieces
from memoryapp.formats.wire.reading import parse_body, read_request
from memoryapp.models import Conversation, Finding, ModelCall, Receipt, Record, Slice
from memoryapp.models.transactions import write_transaction
from memoryapp.text import storable

ERROR_LENGTH = 2_000
LONGEST_CALL = timedelta(hours=1)
# Calls that continue a history, and so can be compared with the call before.
THREADED = (ModelCall.Purpose.MAIN, ModelCall.Purpose.SUBAGENT)


def start_call(
    *,
    conversation: Conversation,
    api: str,
    body: Any,
    purpose: str = ModelCall.Purpose.MAIN,
    thread: str = "",
    model: str = "",
    window: int | None = None,
    receipt: Receipt | None = None,
) -> ModelCall:
    """`api` is "openai", "responses" or "anthropic", and `body` the request's JSON, parsed or not."""
    # Before it is cut up, which could part a private text from its tags.
    blocks = read_request(api, without_private_json(parse_body(body) if isinstance(body, bytes) else body))
    pieces = [piece for block in blocks for piece in cut_pieces(block)]
    call = ModelCall(
        conversation=conversation, purpose=purpose, thread=thread, model=model, window=window, receipt=receipt
    )
    with write_transaction(savepoint=False):
        _claim_for(call)
        save_call(call, pieces)
    return call


def save_call(call: ModelCall, pieces: list[Piece]) -> None:
    """Number a new call and store its request. Call it with the conversation claimed."""
    conversation = call.conversation
    numbers = store_parts(conversation, number_repeats(pieces))
    call.number = last_call_number(conversation) + 1
    call.run = current_run(conversation)
    call.thread = storable(call.thread)[:NAME_LENGTH]
    call.model = storable(call.model)[:NAME_LENGTH]
    call.window = as_count(call.window) or None
    call.part_ranges = pack(numbers)
    call.estimates = dict.fromkeys(Slice.values, 0)
    for piece in pieces:
        call.estimates[piece.slice] += piece.tokens
    call.save()
    if call.purpose in THREADED:
        previous = previous_request(call)
        carried = set(unpack(previous.part_ranges)) if previous else set()
        new_numbers = [number for number in numbers if number not in carried]
        found = findings.oversized_results(call, new_numbers) + findings.cache_breaks(call, previous)
        Finding.objects.bulk_create(found)


def finish_call(
    *,
    call: ModelCall,
    end: str = ModelCall.End.COMPLETED,
    input_tokens: int | None = None,
    cached_tokens: int | None = None,
    output_tokens: int | None = None,
    reasoning_tokens: int | None = None,
    cache_write_tokens: int | None = None,
    hour_cache_write_tokens: int | None = None,
    passes: Sequence[Json] = (),
    response_id: str = "",
    error: str = "",
) -> None:
    """`input_tokens` is the whole prompt, cached tokens included. Leave out what was not reported."""
    figures = {
        "end": end,
        # No prompt is empty: a server that reports 0 has not counted.
        "input_tokens": as_count(input_tokens) or None,
        "cached_tokens": as_count(cached_tokens),
        "output_tokens": as_count(output_tokens),
        "reasoning_tokens": as_count(reasoning_tokens),
        "cache_write_tokens": as_count(cache_write_tokens),
        "hour_cache_write_tokens": as_count(hour_cache_write_tokens),
        "passes": list(passes),
        "response_id": storable(response_id)[:NAME_LENGTH],
        "error": redact(error)[:ERROR_LENGTH],
    }
    for name, value in figures.items():
        setattr(call, name, value)
    with write_transaction():
        # The conversation may have been deleted while the model was answering.
        if not ModelCall.objects.filter(pk=call.pk).exists():
            return
        _claim_for(call)
        ModelCall.objects.filter(pk=call.pk).update(**figures)
        Finding.objects.bulk_create(findings.silent_cuts(call, previous_request(call)))


def close_abandoned_calls() -> None:
    """A process that was killed in the middle of a call could not say that it had ended."""
    running = ModelCall.objects.filter(
        end=ModelCall.End.RUNNING, created_at__lt=timezone.now() - LONGEST_CALL
    )
    if abandoned := list(running.values_list("pk", flat=True)[:1_000]):
        with write_transaction():
            running.filter(pk__in=abandoned).update(end=ModelCall.End.INTERRUPTED)


def _claim_for(call: ModelCall) -> None:
    # Learning reads a chat that has gone quiet, and does not make it recent again.
    claim(call.conversation, is_activity=call.purpose != ModelCall.Purpose.LEARNING)


def previous_request(call: ModelCall) -> ModelCall | None:
    """The last exactly recorded call of the same history before this one."""
    if call.purpose not in THREADED:
        return None
    same_history = call.conversation.calls.filter(purpose=call.purpose, thread=call.thread, is_exact=True)
    return same_history.filter(number__lt=call.number).last()


def last_call_number(conversation: Conversation) -> int:
    return conversation.calls.aggregate(last=Max("number"))["last"] or 0


def current_run(conversation: Conversation) -> int:
    return conversation.records.filter(kind=Record.Kind.USER, thread="").count()

"""Noticing, as a call is recorded, what its owner could act on."""

from datetime import datetime, timedelta

from memoryapp.context.parts import parts_in
from memoryapp.context.ranges import pack, unpack
from memoryapp.formats.wire.blocks import Kind
from memoryapp.models import Compaction, Finding, ModelCall

OVERSIZED_TOKENS = 10_000
OVERSIZED_SHARE_OF_WINDOW = 0.1
SMALLEST_OVERSIZED = 500
# Providers do not cache shorter prompts.
SMALLEST_CACHED_PROMPT = 1_024
MISSED_TOKENS = 5_000
CACHE_LIFETIME = timedelta(minutes=5)
# An estimate is seldom a third too high, so a report under this share of it lacks part of the prompt.
CUT_SHARE = 0.6
CUT_TOKENS = 500


def oversized_limit(window: int | None) -> int:
    share = int(window * OVERSIZED_SHARE_OF_WINDOW) if window else OVERSIZED_TOKENS
    return max(SMALLEST_OVERSIZED, min(OVERSIZED_TOKENS, share))


def oversized_results(call: ModelCall, new_numbers: list[int]) -> list[Finding]:
    large = parts_in(call.conversation, pack(new_numbers)).filter(
        kind=Kind.TOOL_RESULT, tokens__gte=oversized_limit(call.window)
    )
    return [
        _finding(call, Finding.Kind.OVERSIZED_RESULT, tokens, part_id=part_id)
        for part_id, tokens in large.values_list("pk", "tokens")
    ]


def cache_breaks(call: ModelCall, previous: ModelCall | None) -> list[Finding]:
    """The first part where this request stops repeating the one before. A compaction is meant to."""
    if previous is None or previous.estimated_tokens < SMALLEST_CACHED_PROMPT:
        return []
    before, now = unpack(previous.part_ranges), unpack(call.part_ranges)
    index = next((i for i, pair in enumerate(zip(before, now, strict=False)) if pair[0] != pair[1]), None)
    if index is None or _compacted(call, previous):
        return []
    lost = parts_in(call.conversation, pack(before[index:])).values_list("tokens", flat=True)
    if (tokens := sum(lost)) < CUT_TOKENS:
        return []
    cause, number = {
        (True, True): ("moved", now[index]),
        (True, False): ("added", now[index]),
        (False, True): ("removed", before[index]),
        (False, False): ("changed", now[index]),
    }[before[index] in now, now[index] in before]
    part_id = call.conversation.parts.values_list("pk", flat=True).get(number=number)
    return [_finding(call, Finding.Kind.CACHE_BREAK, tokens, part_id=part_id, cause=cause)]


def cache_misses(call: ModelCall, previous_size: int | None, previous_time: datetime) -> list[Finding]:
    """For a log, which shows that the cache was missed but not the requests that would say why."""
    repeated = min(previous_size or 0, call.input_tokens or 0)
    missed = repeated - (call.cached_tokens or 0)
    if call.cached_tokens is None or missed < max(MISSED_TOKENS, repeated / 2):
        return []
    cause = "pause" if call.created_at - previous_time > CACHE_LIFETIME else ""
    return [_finding(call, Finding.Kind.CACHE_BREAK, missed, cause=cause)]


def silent_cuts(call: ModelCall, previous: ModelCall | None) -> list[Finding]:
    """The server counted far less than was sent, or no more than last time although the request grew."""
    if not call.input_tokens:
        return []
    missing = call.estimated_tokens - call.input_tokens
    far_less = call.input_tokens < call.estimated_tokens * CUT_SHARE
    stuck = (
        previous is not None
        and call.model == previous.model
        and call.input_tokens <= (previous.input_tokens or 0)
        and call.estimated_tokens - previous.estimated_tokens >= CUT_TOKENS
    )
    if missing >= CUT_TOKENS and (far_less or stuck):
        return [_finding(call, Finding.Kind.SILENT_CUT, missing)]
    return []


def _compacted(call: ModelCall, previous: ModelCall) -> bool:
    done = call.conversation.compactions.filter(state=Compaction.State.DONE, thread=call.thread)
    return done.filter(after_call__gte=previous.number).exists()


def _finding(
    call: ModelCall, kind: str, tokens: int, *, part_id: int | None = None, cause: str = ""
) -> Finding:
    return Finding(
        conversation_id=call.conversation_id,
        call=call,
        kind=kind,
        tokens=tokens,
        part_id=part_id,
        cause=cause,
    )

"""An SDK's stream, as deltas and then a Reply."""

import uuid
from collections.abc import Callable, Generator
from dataclasses import replace
from typing import Any

from memoryapp.formats.wire.blocks import Kind
from memoryapp.formats.wire.reading import assemble_reply
from memoryapp.llm import failures
from memoryapp.llm.endpoint import Endpoint
from memoryapp.llm.types import Event, Json, ReasoningDelta, Reply, TextDelta
from memoryapp.text import storable


def read_stream(
    endpoint: Endpoint, stream: Any, read_delta: Callable[[Json], tuple[str, str]]
) -> Generator[Event, None, Reply]:
    """Yields the deltas and returns the Reply. `read_delta` gives an event's reasoning and text."""
    events: list[Json] = []
    with stream:
        if "event-stream" not in stream.response.headers.get("content-type", ""):
            raise failures.not_an_api(endpoint)
        for event in stream:
            # The SDKs pass on as it is whatever is no JSON object.
            if hasattr(event, "to_dict"):
                events.append(event.to_dict(warnings=False))
                reasoning, text = read_delta(events[-1])
                if reasoning:
                    yield ReasoningDelta(storable(reasoning))
                if text:
                    yield TextDelta(storable(text))
    reply = assemble_reply(endpoint.api, events)
    if reply.end == "error":
        raise failures.refusal(endpoint, 200, reply.error or reply.stop_reason)
    if not reply.stop_reason:
        raise failures.cut_short(endpoint)
    taken = {""}
    for block in reply.blocks:
        block.text, block.name, block.call_id = map(storable, (block.text, block.name, block.call_id))
        # Some servers give no id, or the same one twice.
        if block.kind == Kind.TOOL_CALL and block.call_id in taken:
            block.call_id = f"call_{uuid.uuid4().hex[:16]}"
        taken.add(block.call_id)
    return replace(reply, response_id=storable(reply.response_id)[:255])

"""Requests and replies in any of the formats: "openai" (Chat Completions), "responses" or "anthropic"."""

import json
import re
from typing import Any

from memoryapp.formats.loose import Json, to_text
from memoryapp.formats.wire import anthropic, completions, responses
from memoryapp.formats.wire.blocks import Block, Kind, Reply, unknown_block

KEPT_BYTES = 64 * 1024 * 1024

_FORMATS = {"openai": completions, "responses": responses, "anthropic": anthropic}
_DATA_LINE = re.compile(rb"^data:(.*)", re.MULTILINE)


def parse_body(body: bytes) -> Any:
    """Its JSON, or else its text."""
    text = body.decode("utf-8-sig", errors="replace")
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return text


def read_request(api: str, body: Any) -> list[Block]:
    """Blocks in the order that the model reads them. A body that is no JSON object is kept as unknown."""
    body = parse_body(body) if isinstance(body, bytes) else body
    if not isinstance(body, dict):
        return [unknown_block(to_text(body))]
    blocks: list[Block] = _FORMATS[api].read_request(body)
    names = {block.call_id: block.name for block in blocks if block.kind == Kind.TOOL_CALL}
    for block in blocks:
        if block.kind == Kind.TOOL_RESULT:
            block.name = names.get(block.call_id, "")
    return blocks


def read_reply(api: str, body: bytes) -> Reply:
    """A response's body, streamed or whole. Whatever cannot be read is passed over."""
    if isinstance(whole := parse_body(body), dict):
        reply: Reply = _FORMATS[api].read_reply(whole)
        return reply
    events = (parse_body(line[1]) for line in _DATA_LINE.finditer(body))
    return assemble_reply(api, [event for event in events if isinstance(event, dict)])


def assemble_reply(api: str, events: list[Json]) -> Reply:
    """Tolerant of odd shapes, since many servers only nearly follow the API that they claim."""
    reply: Reply = _FORMATS[api].read_reply(_FORMATS[api].join_events(events))
    return reply

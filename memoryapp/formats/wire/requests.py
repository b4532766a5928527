"""A request in any of the formats, as blocks in the order that the model reads them."""

import json
from typing import Any

from memoryapp.formats.loose import to_text
from memoryapp.formats.wire import anthropic, completions, responses
from memoryapp.formats.wire.blocks import Block, Kind, unknown_block

_READERS = {
    "openai": completions.read_request,
    "responses": responses.read_request,
    "anthropic": anthropic.read_request,
}


def read_request(api: str, body: Any) -> list[Block]:
    """`body` is the parsed JSON or its bytes. One that is no JSON object is kept whole, as unknown."""
    if isinstance(body, bytes | str):
        try:
            body = json.loads(body)
        except (ValueError, RecursionError):
            body = body.decode(errors="replace") if isinstance(body, bytes) else body
    if not isinstance(body, dict):
        return [unknown_block(to_text(body))]
    blocks = _READERS[api](body)
    names = {block.call_id: block.name for block in blocks if block.kind == Kind.TOOL_CALL}
    for block in blocks:
        if block.kind == Kind.TOOL_RESULT:
            block.name = names.get(block.call_id, "")
    return blocks

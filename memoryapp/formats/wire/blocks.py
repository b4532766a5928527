"""What requests, replies and session logs are made of, whatever their format."""

import hashlib
import json
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any

from memoryapp.formats.loose import Json, to_text


class Kind(StrEnum):
    USER = "user"
    ASSISTANT = "assistant"
    REASONING = "reasoning"
    TOOL_CALL = "tool_call"
    TOOL_RESULT = "tool_result"
    SYSTEM_PROMPT = "system_prompt"
    INJECTION = "injection"
    UNKNOWN = "unknown"
    TOOL_DEFINITION = "tool_definition"


FROM_MODEL = (Kind.ASSISTANT, Kind.REASONING, Kind.TOOL_CALL)


@dataclass(slots=True)
class Block:
    kind: Kind
    text: str
    # A tool's name, an injection's producer, or the type of unknown content.
    name: str = ""
    call_id: str = ""
    slice: str = "messages"
    form: str = ""
    data: Json = field(default_factory=dict)
    # A digest of content that is not text, such as an image. `text` then only describes it.
    opaque: str = ""


@dataclass(frozen=True)
class ToolCall:
    id: str
    name: str
    # As the model wrote them, which need not be JSON.
    arguments: str

    @property
    def parsed_arguments(self) -> Json | None:
        """None when the model did not write a JSON object."""
        try:
            value = json.loads(self.arguments or "{}")
        except (ValueError, RecursionError):
            return None
        return value if isinstance(value, dict) else None


@dataclass(frozen=True)
class Usage:
    """As the provider reported it. None is unavailable, and input includes cached tokens."""

    input_tokens: int | None = None
    cached_tokens: int | None = None
    output_tokens: int | None = None
    reasoning_tokens: int | None = None
    # The part of the input that was written to the cache, and the part of that which is kept for an hour.
    cache_write_tokens: int | None = None
    hour_cache_write_tokens: int | None = None
    # What was billed, as `passes.Pass` reads it. Empty for one pass of these counts at the standard price.
    passes: list[Json] = field(default_factory=list)


@dataclass(slots=True)
class Reply:
    blocks: list[Block] = field(default_factory=list)
    # The same in the provider's own form and order, with its signatures, for sending back.
    output: list[Any] = field(default_factory=list)
    usage: Usage = field(default_factory=Usage)
    response_id: str = ""
    # The provider's word for why it stopped; empty if the reply was cut off.
    stop_reason: str = ""
    error: str = ""
    # What a model client wants back in this reply's Message.
    thinking: Json | None = None

    @property
    def text(self) -> str:
        return "".join(block.text for block in self._of(Kind.ASSISTANT))

    @property
    def reasoning(self) -> str:
        return "".join(block.text for block in self._of(Kind.REASONING))

    @property
    def tool_calls(self) -> tuple[ToolCall, ...]:
        return tuple(ToolCall(block.call_id, block.name, block.text) for block in self._of(Kind.TOOL_CALL))

    def _of(self, kind: Kind) -> list[Block]:
        return [block for block in self.blocks if block.kind == kind and not block.opaque]

    @property
    def end(self) -> str:
        if self.error:
            return "error"
        return end_state(self.stop_reason) if self.stop_reason else "interrupted"


_END_STATES = {
    "length": "max_tokens",
    "max_tokens": "max_tokens",
    "max_output_tokens": "max_tokens",
    "model_context_window_exceeded": "max_tokens",
    "refusal": "refused",
    "content_filter": "refused",
    "content-filter": "refused",
    "cancelled": "interrupted",
    "error": "error",
    "failed": "error",
    "schema_enforcement_failed": "error",
}


def end_state(stop_reason: str) -> str:
    return _END_STATES.get(stop_reason, "completed")


def digest(*texts: str) -> str:
    return hashlib.blake2b("\x1f".join(texts).encode(errors="replace"), digest_size=12).hexdigest()


def opaque_block(kind: Kind, description: str, content: Any) -> Block:
    """Stands for content whose tokens we cannot estimate and whose bytes we do not keep."""
    return Block(kind, f"[{description}]", opaque=digest(to_text(content)))


def unknown_block(value: Any) -> Block:
    name = value.get("type") if isinstance(value, dict) else ""
    return Block(Kind.UNKNOWN, to_text(value), name=name if isinstance(name, str) else "")

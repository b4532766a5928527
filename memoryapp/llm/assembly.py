"""Builds a Reply from a provider's stream events."""

import json
import uuid
from abc import ABC, abstractmethod
from typing import Any, Literal

from memoryapp.formats.loose import as_count, as_dict, as_list, as_text
from memoryapp.llm.types import Json, ReasoningDelta, Reply, TextDelta, ToolCall, Usage
from memoryapp.text import storable, storable_json

Delta = TextDelta | ReasoningDelta
_ENDS: dict[str, Literal["max_tokens", "refused"]] = {
    "length": "max_tokens",
    "max_tokens": "max_tokens",
    "model_context_window_exceeded": "max_tokens",
    "content_filter": "refused",
    "refusal": "refused",
}


def _whole(text: str) -> str:
    """A surrogate pair can be split over two events; join its halves before cleaning."""
    return storable(text.encode("utf-16", "surrogatepass").decode("utf-16", "replace"))


class Assembler(ABC):
    """Tolerant of odd shapes, since many servers only nearly follow the API that they claim."""

    def __init__(self) -> None:
        self.text: list[str] = []
        self.reasoning: list[str] = []
        self.usage = Usage()
        self.response_id = ""
        # Empty until the provider says why it stopped.
        self.stop_reason = ""

    @abstractmethod
    def feed(self, event: Json) -> list[Delta]: ...

    @abstractmethod
    def calls(self) -> list[ToolCall]: ...

    def reply(self) -> Reply:
        calls: dict[str, ToolCall] = {}
        for call in self.calls():
            # Some servers give no id, or the same one twice.
            name = storable(call.id) if call.id and call.id not in calls else f"call_{uuid.uuid4().hex[:16]}"
            calls[name] = ToolCall(name, storable(call.name), _whole(call.arguments))
        return Reply(
            text=_whole("".join(self.text)),
            tool_calls=tuple(calls.values()),
            reasoning=_whole("".join(self.reasoning)),
            end=_ENDS.get(self.stop_reason, "completed"),
            usage=self.usage,
            response_id=storable(self.response_id)[:255],
        )

    def _add(self, *, text: Any = None, reasoning: Any = None) -> list[Delta]:
        deltas: list[Delta] = []
        if as_text(reasoning):
            self.reasoning.append(reasoning)
            deltas.append(ReasoningDelta(storable(reasoning)))
        if as_text(text):
            self.text.append(text)
            deltas.append(TextDelta(storable(text)))
        return deltas


class ChatCompletionsAssembler(Assembler):
    def __init__(self) -> None:
        super().__init__()
        self._calls: list[dict[str, str]] = []
        self._call_at: dict[int | None, dict[str, str]] = {}

    def feed(self, event: Json) -> list[Delta]:
        self.response_id = self.response_id or as_text(event.get("id"))
        if usage := as_dict(event.get("usage")):
            self.usage = Usage(
                as_count(usage.get("prompt_tokens")),
                as_count(as_dict(usage.get("prompt_tokens_details")).get("cached_tokens")),
                as_count(usage.get("completion_tokens")),
            )
        choice = next(
            (each for each in map(as_dict, as_list(event.get("choices"))) if not each.get("index")), {}
        )
        delta = as_dict(choice.get("delta"))
        if delta.get("refusal"):
            self.stop_reason = "refusal"
        self.stop_reason = self.stop_reason or as_text(choice.get("finish_reason"))
        for piece in map(as_dict, as_list(delta.get("tool_calls"))):
            self._extend_call(piece)
        return self._add(
            text=delta.get("content") or delta.get("refusal"),
            reasoning=delta.get("reasoning_content") or delta.get("reasoning"),
        )

    def _extend_call(self, piece: Json) -> None:
        index, call_id = as_count(piece.get("index")), as_text(piece.get("id"))
        function = as_dict(piece.get("function"))
        name, arguments = as_text(function.get("name")), function.get("arguments") or ""
        call = self._call_at.get(index)
        # Some servers number every call 0, or not at all.
        if call is None or (name and call["name"] and (index is None or call_id not in ("", call["id"]))):
            call = self._call_at[index] = {"id": "", "name": "", "arguments": ""}
            self._calls.append(call)
        call["id"] = call["id"] or call_id
        call["name"] = call["name"] or name
        call["arguments"] += arguments if isinstance(arguments, str) else json.dumps(arguments)

    def calls(self) -> list[ToolCall]:
        return [ToolCall(**call) for call in self._calls]


class MessagesAssembler(Assembler):
    def __init__(self) -> None:
        super().__init__()
        self._blocks: dict[int | None, Json] = {}
        self._counts: dict[str, int] = {}

    def feed(self, event: Json) -> list[Delta]:
        index, delta = as_count(event.get("index")), as_dict(event.get("delta"))
        match event.get("type"):
            case "message_start":
                message = as_dict(event.get("message"))
                self.response_id = as_text(message.get("id"))
                self._note_end(None, message.get("usage"))
            case "content_block_start":
                return self._open(index, as_dict(event.get("content_block")))
            case "content_block_delta":
                block = self._blocks.setdefault(index, {})
                for name in ("thinking", "signature", "partial_json"):
                    if as_text(delta.get(name)):
                        block[name] = as_text(block.get(name)) + delta[name]
                return self._add(text=delta.get("text"), reasoning=delta.get("thinking"))
            case "message_delta":
                self._note_end(delta.get("stop_reason"), event.get("usage"))
        return []

    def _open(self, index: int | None, block: Json) -> list[Delta]:
        self._blocks[index] = dict(block)
        return self._add(text=block.get("text"), reasoning=block.get("thinking"))

    def _note_end(self, stop_reason: Any, usage: Any) -> None:
        self.stop_reason = as_text(stop_reason) or self.stop_reason
        counts = self._counts
        counts.update({name: count for name, count in as_dict(usage).items() if as_count(count) is not None})
        cached, prompt = counts.get("cache_read_input_tokens"), counts.get("input_tokens")
        if prompt is not None:
            prompt += (cached or 0) + counts.get("cache_creation_input_tokens", 0)
        self.usage = Usage(as_count(prompt), cached, counts.get("output_tokens"))

    def calls(self) -> list[ToolCall]:
        return [
            ToolCall(
                as_text(block.get("id")),
                as_text(block.get("name")),
                as_text(block.get("partial_json")) or json.dumps(block.get("input", {})),
            )
            for block in self._blocks.values()
            if block.get("type") == "tool_use"
        ]

    def thinking_blocks(self) -> list[Json]:
        kinds = ("thinking", "redacted_thinking")
        return [storable_json(block) for block in self._blocks.values() if block.get("type") in kinds]

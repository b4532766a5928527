"""Anthropic's Messages API, with its cache markers and signed thinking."""

import hashlib
import json
import re
from collections.abc import Generator
from dataclasses import dataclass

from memoryapp.formats.loose import as_dict, as_list, as_text
from memoryapp.formats.wire.anthropic import read_delta
from memoryapp.llm import echo
from memoryapp.llm.client import ModelClient, Request
from memoryapp.llm.endpoint import Endpoint
from memoryapp.llm.types import Event, Json, Message
from memoryapp.text import storable_json

# The API insists on a limit.
DEFAULT_MAX_TOKENS = 8_192


@dataclass(frozen=True)
class AnthropicClient(ModelClient):
    endpoint: Endpoint
    model: str

    def send(self, request: Request) -> Generator[Event, None, None]:
        import anthropic

        from memoryapp.llm import failures, streaming, transport

        body, context_digest = self._body(request)
        with (
            failures.explained(self.endpoint, anthropic.APIError, request.cancel),
            transport.http_client(
                self.endpoint, on_request=request.on_request, cancel=request.cancel
            ) as http,
        ):
            sdk = anthropic.Anthropic(
                api_key="unused",  # The transport sets the real key, or none.
                base_url=self.endpoint.url,
                max_retries=0,
                http_client=http,
                open_telemetry=False,
            )
            stream = sdk.messages.create(**storable_json(body))
            reply = yield from streaming.read_stream(self.endpoint, stream, read_delta)
        is_signed = any(block.get("type") in ("thinking", "redacted_thinking") for block in reply.output)
        source = self.endpoint.source(self.model)
        yield echo.keeping(reply, reply.output if is_signed else [], source=source, after=context_digest)

    def _body(self, request: Request) -> tuple[Json, str]:
        """The request, and a digest of the content that the reply's thinking will be signed over."""
        body: Json = {"model": self.model}
        if request.tools:
            body["tools"] = [
                {"name": tool.name, "description": tool.description, "input_schema": tool.parameters}
                for tool in request.tools
            ]
        if request.system:
            body["system"] = [{"type": "text", "text": text} for text in request.system]

        context = hashlib.sha256(json.dumps(body, sort_keys=True).encode())
        turns: list[Json] = []
        for message in request.messages:
            blocks = _blocks(message)
            if not blocks:
                continue
            # Thinking is signed over all that came before it, so a withdrawn note or a compaction voids it.
            if message.thinking and message.thinking.get("after") == context.hexdigest():
                blocks = self._as_given(message, blocks)
            context.update(json.dumps(blocks, sort_keys=True).encode())
            role = "assistant" if message.role == "assistant" else "user"
            if turns and turns[-1]["role"] == role:
                turns[-1]["content"] += blocks
            else:
                turns.append({"role": role, "content": blocks})

        # The first marker serves every chat with this opening; the second, this chat's next request.
        for marked in (body.get("system"), turns[-1]["content"] if turns else None):
            if marked:
                marked[-1]["cache_control"] = {"type": "ephemeral"}
        body |= {"messages": turns, "max_tokens": request.max_tokens or DEFAULT_MAX_TOKENS, "stream": True}
        if request.json_schema:
            body["output_config"] = {
                "format": {"type": "json_schema", "schema": _accepted(request.json_schema)}
            }
        return body, context.hexdigest()

    def _as_given(self, message: Message, plain: list[Json]) -> list[Json]:
        """The blocks in the model's own order, with its thinking between them."""
        kept = echo.kept_output(message, source=self.endpoint.source(self.model), after=None)
        if not kept:
            # Version 1.0 stored the thinking blocks alone, with no seal to show an erasure.
            blocks = list(map(as_dict, as_list(as_dict(message.thinking).get("blocks"))))
            return plain if "[erased]" in json.dumps(blocks) else [*blocks, *plain]
        calls = (block for block in plain if block["type"] == "tool_use")
        return [
            block | next(calls, {}) if block.get("type") == "tool_use" else block
            for block in kept
            # The model may write a blank text block, but the API takes none.
            if block.get("type") != "text" or as_text(block.get("text")).strip()
        ]


def _blocks(message: Message) -> list[Json]:
    if message.role == "tool":
        result = {
            "type": "tool_result",
            "tool_use_id": _tool_id(message.tool_call_id),
            "content": message.text,
        }
        return [{**result, "is_error": True} if message.is_error else result]
    text: list[Json] = [{"type": "text", "text": message.text}] if message.text.strip() else []
    return text + [
        {"type": "tool_use", "id": _tool_id(call.id), "name": call.name, "input": call.parsed_arguments or {}}
        for call in message.tool_calls
    ]


def _tool_id(call_id: str) -> str:
    """A chat may have begun with another provider, whose ids hold characters that this one refuses."""
    return re.sub(r"[^A-Za-z0-9_-]", "_", call_id)


def _accepted(schema: Json) -> Json:
    """Moves constraints that the API refuses, such as maxLength, into descriptions."""
    import anthropic

    return anthropic.transform_schema(schema)

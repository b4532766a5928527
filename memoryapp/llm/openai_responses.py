"""OpenAI's Responses API. Nothing is stored there, so each request carries the whole conversation."""

from collections.abc import Generator
from dataclasses import dataclass

from memoryapp.formats.loose import as_dict, as_text
from memoryapp.llm import echo
from memoryapp.llm.client import ModelClient, Request
from memoryapp.llm.endpoint import Endpoint
from memoryapp.llm.openai_chat import arguments_of, openai_sdk
from memoryapp.llm.types import Event, Json, Message, ToolCall
from memoryapp.text import storable_json

_LOWEST_LIMIT = 16


@dataclass(frozen=True)
class ResponsesClient(ModelClient):
    endpoint: Endpoint
    model: str
    # Some models that do not reason refuse to be asked for their reasoning.
    asks_for_reasoning: bool = True

    def send(self, request: Request) -> Generator[Event, None, None]:
        from memoryapp.llm import streaming

        source = self.endpoint.source(self.model)
        with openai_sdk(self.endpoint, request) as sdk:
            stream = sdk.responses.create(**storable_json(self._body(request, source)))
            reply = yield from streaming.read_stream(self.endpoint, stream, _read_delta)
        # Reasoning without its content is a mere reference to a stored item, and the other items need it.
        reasoning = (item for item in map(as_dict, reply.output) if item.get("type") == "reasoning")
        output = reply.output if all(item.get("encrypted_content") for item in reasoning) else []
        yield echo.keeping(reply, output, source=source, after=echo.notes_digest(request))

    def _body(self, request: Request, source: str) -> Json:
        messages = echo.with_kept_output(request, source=source)
        body: Json = {
            "model": self.model,
            "input": [item for message, kept in messages for item in _items(message, kept)],
            "store": False,
            "stream": True,
        }
        if self.asks_for_reasoning:
            body["include"] = ["reasoning.encrypted_content"]
        if request.system:
            body["instructions"] = "\n\n".join(request.system)
        if request.tools:
            # Strict, the default here, would have the model fill in every optional argument.
            body["tools"] = [{"type": "function", **vars(tool), "strict": False} for tool in request.tools]
        if request.max_tokens:
            body["max_output_tokens"] = max(request.max_tokens, _LOWEST_LIMIT)
        if request.json_schema:
            schema = {"name": "answer", "schema": request.json_schema, "strict": False}
            body["text"] = {"format": {"type": "json_schema", **schema}}
        return body


def _items(message: Message, kept: list[Json]) -> list[Json]:
    if message.role == "tool":
        return [{"type": "function_call_output", "call_id": message.tool_call_id, "output": message.text}]
    calls = map(_call, message.tool_calls)
    if kept:
        return [item | next(calls, {}) if item.get("type") == "function_call" else item for item in kept]
    return [*([{"role": message.role, "content": message.text}] if message.text else []), *calls]


def _call(call: ToolCall) -> Json:
    return {"type": "function_call", "call_id": call.id, "name": call.name, "arguments": arguments_of(call)}


def _read_delta(event: Json) -> tuple[str, str]:
    kind, delta = as_text(event.get("type")), as_text(event.get("delta"))
    if kind in ("response.reasoning_summary_text.delta", "response.reasoning_text.delta"):
        return delta, ""
    return "", delta if kind in ("response.output_text.delta", "response.refusal.delta") else ""

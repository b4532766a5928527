"""Chat Completions, which most servers speak."""

from collections.abc import Generator, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING

from memoryapp.formats.loose import as_dict, as_list
from memoryapp.formats.wire.completions import read_delta
from memoryapp.llm import echo
from memoryapp.llm.client import ModelClient, Request
from memoryapp.llm.endpoint import Endpoint
from memoryapp.llm.types import Event, Json, Message, ToolCall
from memoryapp.text import storable_json

if TYPE_CHECKING:
    from openai import OpenAI

# The fields of a message or a call that are meant to come back. Servers refuse some others that they send.
_ECHOED = ("reasoning", "reasoning_content", "reasoning_details", "extra_content")
# What Google documents for a call that its model did not sign.
_UNSIGNED = {"extra_content": {"google": {"thought_signature": "skip_thought_signature_validator"}}}
# A small model would think until the limit, where all that is wanted is a filled-in form.
_THINKING_OFF: dict[str, Json] = {
    "ollama": {"reasoning_effort": "none"},
    "llama-cpp": {"chat_template_kwargs": {"enable_thinking": False}},
}


@contextmanager
def openai_sdk(endpoint: Endpoint, request: Request) -> Iterator["OpenAI"]:
    import openai

    from memoryapp.llm import failures, transport

    with (
        failures.explained(endpoint, openai.APIError, request.cancel),
        transport.http_client(endpoint, on_request=request.on_request, cancel=request.cancel) as http,
    ):
        # The transport sets the real key, or none.
        yield openai.OpenAI(api_key="unused", base_url=endpoint.url, max_retries=0, http_client=http)


def arguments_of(call: ToolCall) -> str:
    """Servers parse earlier calls, and refuse the request over a malformed one."""
    return call.arguments if call.arguments and call.parsed_arguments is not None else "{}"


@dataclass(frozen=True)
class OpenAIClient(ModelClient):
    endpoint: Endpoint
    model: str
    takes_temperature: bool = False

    def send(self, request: Request) -> Generator[Event, None, None]:
        from memoryapp.llm import streaming

        source = self.endpoint.source(self.model)
        with openai_sdk(self.endpoint, request) as sdk:
            stream = sdk.chat.completions.create(**storable_json(self._body(request, source)))
            reply = yield from streaming.read_stream(self.endpoint, stream, read_delta)
        message = as_dict(reply.output[0])
        parts = [_echoed(part) for part in (message, *map(as_dict, as_list(message.get("tool_calls"))))]
        yield echo.keeping(
            reply, parts if any(parts) else [], source=source, after=echo.notes_digest(request)
        )

    def _body(self, request: Request, source: str) -> Json:
        system = [{"role": "system", "content": "\n\n".join(request.system)}] if request.system else []
        body: Json = {
            "model": self.model,
            "messages": system + self._messages(request, source),
            "stream": True,
            "stream_options": {"include_usage": True},
        }
        if request.tools:
            body["tools"] = [{"type": "function", "function": vars(tool)} for tool in request.tools]
        if request.max_tokens:
            # OpenAI's reasoning models refuse the old name, and many other servers ignore the new one.
            is_openai = self.endpoint.known_provider == "openai"
            body["max_completion_tokens" if is_openai else "max_tokens"] = request.max_tokens
        if request.json_schema:
            schema = {"name": "answer", "schema": request.json_schema}
            body["response_format"] = {"type": "json_schema", "json_schema": schema}
            body["extra_body"] = _THINKING_OFF.get(self.endpoint.provider)
        if self.takes_temperature and request.temperature is not None:
            body["temperature"] = request.temperature
        return body

    def _messages(self, request: Request, source: str) -> list[Json]:
        sent: list[Json] = []
        for message, kept in echo.with_kept_output(request, source=source):
            if message.role == "tool":
                sent.append({"role": "tool", "content": message.text, "tool_call_id": message.tool_call_id})
            elif not message.text and not message.tool_calls:
                continue
            elif sent and sent[-1]["role"] == message.role and not message.tool_calls:
                # Many chat templates insist that roles alternate.
                sent[-1]["content"] += "\n\n" + message.text
            elif message.role == "user":
                sent.append({"role": "user", "content": message.text})
            else:
                sent.append(self._answer(message, kept))
        return sent

    def _answer(self, message: Message, kept: list[Json]) -> Json:
        """`kept` has the fields of the message, then those of each call."""
        fields = iter(kept)
        entry: Json = {"role": "assistant", "content": message.text, **next(fields, {})}
        calls = [
            {
                "id": call.id,
                "type": "function",
                "function": {"name": call.name, "arguments": arguments_of(call)},
                **next(fields, {}),
            }
            for call in message.tool_calls
        ]
        # These two insist on the field even where we have nothing for it, as after a change of model.
        if self.endpoint.provider == "deepseek":
            entry.setdefault("reasoning_content", "")
        if self.endpoint.provider == "gemini" and calls:
            calls[0] = _UNSIGNED | calls[0]
        return entry | {"tool_calls": calls} if calls else entry


def _echoed(part: Json) -> Json:
    return {name: part[name] for name in _ECHOED if part.get(name)}

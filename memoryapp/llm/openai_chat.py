"""Chat Completions, for OpenAI and every server that speaks its API."""

from collections.abc import Generator, Iterable
from dataclasses import dataclass

from memoryapp.formats.wire.completions import read_delta
from memoryapp.llm.client import ModelClient, Request
from memoryapp.llm.endpoint import Endpoint
from memoryapp.llm.types import Event, Json, Message
from memoryapp.text import storable_json


@dataclass(frozen=True)
class OpenAIClient(ModelClient):
    endpoint: Endpoint
    model: str
    takes_temperature: bool = False

    def send(self, request: Request) -> Generator[Event, None, None]:
        import openai

        from memoryapp.llm import failures, streaming, transport

        with (
            failures.explained(self.endpoint, openai.APIError, request.cancel),
            transport.http_client(
                self.endpoint, on_request=request.on_request, cancel=request.cancel
            ) as http,
        ):
            # The transport sets the real key, or none.
            sdk = openai.OpenAI(api_key="unused", base_url=self.endpoint.url, max_retries=0, http_client=http)
            stream = sdk.chat.completions.create(**storable_json(self._body(request)))
            reply = yield from streaming.read_stream(self.endpoint, stream, read_delta)
        yield reply

    def _body(self, request: Request) -> Json:
        system = [{"role": "system", "content": "\n\n".join(request.system)}] if request.system else []
        body: Json = {
            "model": self.model,
            "messages": system + _messages(request.messages),
            "stream": True,
            "stream_options": {"include_usage": True},
        }
        if request.tools:
            body["tools"] = [
                {
                    "type": "function",
                    "function": {
                        "name": tool.name,
                        "description": tool.description,
                        "parameters": tool.parameters,
                    },
                }
                for tool in request.tools
            ]
        if request.max_tokens:
            # OpenAI's reasoning models refuse the old name, and many other servers ignore the new one.
            is_openai = self.endpoint.host.endswith((".openai.com", ".openai.azure.com"))
            body["max_completion_tokens" if is_openai else "max_tokens"] = request.max_tokens
        if request.json_schema:
            schema = {"name": "answer", "schema": request.json_schema}
            body["response_format"] = {"type": "json_schema", "json_schema": schema}
        if self.takes_temperature and request.temperature is not None:
            body["temperature"] = request.temperature
        return body


def _messages(messages: Iterable[Message]) -> list[Json]:
    sent: list[Json] = []
    for message in messages:
        entry: Json = {"role": message.role, "content": message.text}
        if message.role == "tool":
            entry["tool_call_id"] = message.tool_call_id
        elif message.tool_calls:
            entry["tool_calls"] = [
                {
                    "id": call.id,
                    "type": "function",
                    # Servers parse earlier calls, and refuse the request over a malformed one.
                    "function": {
                        "name": call.name,
                        "arguments": call.arguments if call.parsed_arguments else "{}",
                    },
                }
                for call in message.tool_calls
            ]
        elif not message.text:
            continue
        elif sent and sent[-1]["role"] == message.role:
            # Many chat templates insist that roles alternate.
            sent[-1]["content"] += "\n\n" + message.text
            continue
        sent.append(entry)
    return sent

"""The client for a server: it picks the API, and asks in another form where the server refuses one."""

import json
from collections.abc import Generator
from contextlib import closing
from dataclasses import dataclass, replace

from memoryapp.llm.anthropic_messages import AnthropicClient
from memoryapp.llm.client import ModelClient, Request
from memoryapp.llm.endpoint import Endpoint
from memoryapp.llm.openai_chat import OpenAIClient
from memoryapp.llm.openai_responses import ResponsesClient
from memoryapp.llm.types import ErrorKind, Event, ModelError

# What the record says of a request that was followed by one in another form.
ASKED_AGAIN = "The server refused this form of the request, so it was sent again in another."


@dataclass(frozen=True)
class _Form:
    responses: bool
    asks_for_reasoning: bool = True
    # Otherwise the system prompt asks for the schema.
    has_schema: bool = True


# The form that each model last answered, where that is not its first.
_answered: dict[tuple[Endpoint, str], _Form] = {}


@dataclass(frozen=True)
class ServerClient(ModelClient):
    endpoint: Endpoint
    model: str

    def send(self, request: Request) -> Generator[Event, None, None]:
        key = (self.endpoint, self.model)
        tried = [_answered.get(key) or _Form(responses=self.endpoint.provider == "openai")]
        while True:
            has_begun = False
            try:
                with closing(self._send_as(tried[-1], request)) as events:
                    for event in events:
                        has_begun = True
                        if len(tried) > 1:
                            _answered[key] = tried[-1]
                        yield event
                return
            except ModelError as error:
                other = self._after(error, tried[-1], request)
                if has_begun or other in tried:
                    raise
                tried.append(other)

    def _send_as(self, form: _Form, request: Request) -> Generator[Event, None, None]:
        if request.json_schema and not form.has_schema:
            wanted = (
                f"Answer with one JSON object alone, fitting this schema: {json.dumps(request.json_schema)}"
            )
            request = replace(request, system=(*request.system, wanted), json_schema=None)
        if self.endpoint.api == "anthropic":
            return AnthropicClient(self.endpoint, self.model).send(request)
        if form.responses:
            endpoint = replace(self.endpoint, api="responses")
            return ResponsesClient(endpoint, self.model, form.asks_for_reasoning).send(request)
        return OpenAIClient(self.endpoint, self.model).send(request)

    def _after(self, error: ModelError, form: _Form, request: Request) -> _Form:
        """The form to try next: the same one, where no other would help."""
        if error.kind not in (ErrorKind.BAD_REQUEST, ErrorKind.NOT_FOUND):
            return form
        if not form.responses and "/v1/responses" in error.message:
            return replace(form, responses=True)
        if form.responses and error.kind == ErrorKind.NOT_FOUND and not self.endpoint.known_provider:
            return replace(form, responses=False)
        if form.responses and "Encrypted content is not supported" in error.message:
            return replace(form, asks_for_reasoning=False)
        return replace(form, has_schema=False) if request.json_schema else form

"""A scripted model server on loopback. It speaks Chat Completions, Responses and Messages, streamed or not.

model_server.connect(memory, api="anthropic", window=4000)
model_server.script(Answer(calls=[("remember", {"text": "Likes tea"})]), "Saved.")
...
assert "Likes tea" in model_server.requests[-1].text
"""

import json
import select
import socket
import threading
from collections import deque
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from tests.support import model_wire


@dataclass
class Answer:
    text: str = ""
    # (name, arguments) pairs. Arguments given as a string are sent as they are, so they can be malformed.
    calls: list = field(default_factory=list)
    reasoning: str = ""
    end: str = "completed"  # or "max_tokens", or "refused"
    # By default a quarter of the request's length. Includes the cached tokens.
    input_tokens: int | None = None
    cached_tokens: int = 0
    output_tokens: int = 7
    reports_usage: bool = True
    # The stream stops after its first word until this is set, or until the client hangs up.
    hold: threading.Event | None = None
    # The connection drops after the first word.
    cut_short: bool = False


@dataclass
class Failure:
    """An error in the protocol's own form."""

    status: int = 500
    message: str = "The server had a fault."
    code: str = "api_error"


@dataclass
class Raw:
    """Exactly these bytes."""

    body: bytes
    status: int = 200
    headers: dict = field(default_factory=lambda: {"Content-Type": "text/event-stream"})


WRONG_KEY = Failure(401, "Incorrect API key provided.", "authentication_error")
OVERFLOW = Failure(400, "This model's maximum context length is 4096 tokens.", "context_length_exceeded")
NO_TOOLS = Failure(400, "registry/tiny does not support tools", "invalid_request_error")


@dataclass
class Received:
    api: str
    path: str
    headers: dict
    raw: bytes
    # What the server wrote in reply, without HTTP framing.
    sent: bytes = b""
    # The provider that the server stood in for, if any.
    provider: object = None
    hung_up: threading.Event = field(default_factory=threading.Event)

    @property
    def body(self):
        return json.loads(self.raw)

    @property
    def text(self):
        """Every string in the body, one a line, free of JSON's escapes."""
        return "\n".join(_strings(self.body))

    @property
    def tool_names(self):
        return [tool.get("function", tool).get("name") for tool in self.body.get("tools", [])]


def _strings(value):
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _strings(item)


class ModelServer:
    def __init__(self):
        # Calls to a model, in order; `lookups` has every other request.
        self.requests = []
        self.lookups = []
        # Used when the script has run out: a step like any other.
        self.default = "OK."
        # When set, requests without this key are refused.
        self.key = None
        # JSON for paths other than the three APIs.
        self.pages = {"/v1/models": {"object": "list", "data": [{"id": "scripted"}], "has_more": False}}
        # One of providers.py, and the requests that it refused, with why.
        self.provider = None
        self.refusals = []
        self.closing = threading.Event()
        self._steps = deque()
        self._http = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._http.model_server = self
        self.origin = f"http://127.0.0.1:{self._http.server_port}"

    def __enter__(self):
        threading.Thread(target=self._http.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *_):
        self.closing.set()
        self._http.shutdown()
        self._http.server_close()

    def script(self, *steps):
        """Queue a step for each coming call: text, Answer, Failure, Raw, or a function of the Received."""
        self._steps.extend(steps)

    def url(self, api="openai"):
        return self.origin if api == "anthropic" else f"{self.origin}/v1"

    def environment(self, api="openai", window=100_000):
        """The variables that point a separate memoryapp process here."""
        return {
            "MEMORYAPP_MODEL_API": api,
            "MEMORYAPP_MODEL_URL": self.url(api),
            "MEMORYAPP_MODEL_KEY": self.key or "made-up-key",
            "MEMORYAPP_MODEL": "scripted",
            "MEMORYAPP_MODEL_WINDOW": str(window or ""),
        }

    def connect(self, memory, api="openai", window=100_000, **fields):
        """Make this the model of the memory's tenant. `fields` may hold supports_tools and learns."""
        connections = memory.tenant.model_connections
        connections.update(is_active=False)
        fields = {"model": "scripted", "url": self.url(api), **fields}
        return connections.create(api=api, window=window, is_active=True, **fields)

    def next_step(self, request):
        if request.provider and (refusal := next(request.provider.refusals(request), None)):
            self.refusals.append((request, refusal))
            return refusal
        step = self._steps.popleft() if self._steps else self.default
        step = step(request) if callable(step) else step
        return Answer(step) if isinstance(step, str) else step


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        server = self.server.model_server
        path = self.path.partition("?")[0]
        api = next((api for ending, api in model_wire.PATHS.items() if path.endswith(ending)), "")
        headers = {name.lower(): value for name, value in self.headers.items()}
        request = Received(api, self.path, headers, self.rfile.read(int(headers.get("content-length", 0))))
        request.provider = server.provider
        (server.requests if api else server.lookups).append(request)
        key = headers.get("x-api-key") or headers.get("authorization", "").removeprefix("Bearer ")
        if server.key and key != server.key:
            step = WRONG_KEY
        elif api:
            step = server.next_step(request)
        elif server.provider and (page := server.provider.page(path, request)):
            step = page
        elif path in server.pages:
            step = server.pages[path]
        else:
            step = Failure(404, "No such path.", "not_found_error")
        try:
            self._answer(request, step)
        except ConnectionError:
            request.hung_up.set()

    do_GET = do_POST

    def _answer(self, request, step):
        if isinstance(step, Answer) and request.body.get("stream"):
            return self._stream(request, step)
        if isinstance(step, Answer):
            if step.hold:
                self._wait(step.hold)
            step = model_wire.whole(request, step)
        if isinstance(step, Failure):
            body = model_wire.error(request.api, step)
            step = _json(request.provider.error(body) if request.provider else body, step.status)
        elif isinstance(step, dict):
            step = _json(step, 200)
        request.sent = step.body
        self._begin(step.status, {**step.headers, "Content-Length": str(len(step.body))})
        return self.wfile.write(step.body)

    def _stream(self, request, answer):
        self._begin(200, {"Content-Type": "text/event-stream", "Transfer-Encoding": "chunked"})
        for event in model_wire.events(request, answer):
            if event is not model_wire.AFTER_FIRST_WORD:
                request.sent += event
                self.wfile.write(b"%x\r\n%s\r\n" % (len(event), event))
            elif answer.cut_short:
                return
            elif answer.hold:
                self._wait(answer.hold)
        self.wfile.write(b"0\r\n\r\n")

    def _begin(self, status, headers):
        self.send_response(status)
        for name, value in {**headers, "X-Request-Id": "req_scripted", "Connection": "close"}.items():
            self.send_header(name, value)
        self.end_headers()

    def _wait(self, release):
        while not release.wait(0.01):
            readable, _, _ = select.select([self.connection], [], [], 0)
            hung_up = readable and not self.connection.recv(1, socket.MSG_PEEK)
            if hung_up or self.server.model_server.closing.is_set():
                raise ConnectionResetError

    def handle(self):
        with suppress(ConnectionError):
            super().handle()

    def log_message(self, *_):
        pass


def _json(value, status):
    return Raw(json.dumps(value).encode(), status, {"Content-Type": "application/json"})


@pytest.fixture
def model_server():
    with ModelServer() as server:
        yield server

"""The HTTP client under both SDKs: it sends only our headers, follows no redirect and can hang up."""

import functools
import json
import socket
import ssl
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any
from urllib.parse import urlsplit

import httpx2

from memoryapp.addresses import LOOPBACK_HOSTS
from memoryapp.llm.endpoint import Endpoint
from memoryapp.llm.types import RequestListener

# A large prompt on a CPU can take minutes to give its first token.
TIMEOUT = httpx2.Timeout(600, connect=10)
_CANCEL_POLL_SECONDS = 0.1


@functools.cache
def tls_context() -> ssl.SSLContext:
    """Shared, because loading the certificates takes longer than many a request."""
    return httpx2.create_ssl_context()


def is_loopback(url: str) -> bool:
    """The system's proxy settings apply to every address but these."""
    return urlsplit(url).hostname in LOOPBACK_HOSTS


@contextmanager
def http_client(
    endpoint: Endpoint, *, on_request: RequestListener | None = None, cancel: threading.Event | None = None
) -> Iterator[httpx2.Client]:
    sockets: list[socket.socket] = []
    finished = threading.Event()

    def keep_socket(event: str, info: dict[str, Any]) -> None:
        if event.endswith("connect_tcp.complete"):
            # A duplicate, because TLS takes the original over.
            sockets.append(info["return_value"].get_extra_info("socket").dup())

    def prepare(request: httpx2.Request) -> None:
        # The SDKs add headers from OPENAI_* and ANTHROPIC_* variables, which are meant for other programs.
        request.headers = httpx2.Headers(
            {"host": request.url.netloc.decode(), "accept": "application/json", "user-agent": "memoryapp"}
            | endpoint.headers
        )
        request.extensions["trace"] = keep_socket
        if request.content:
            request.headers["content-type"] = "application/json"
            request.headers["content-length"] = str(len(request.content))
            if on_request:
                on_request(endpoint.api, json.loads(request.content))

    def hang_up_when(cancelled: threading.Event) -> None:
        while not finished.wait(_CANCEL_POLL_SECONDS):
            if cancelled.is_set():
                for connection in sockets:
                    with suppress(OSError):
                        connection.shutdown(socket.SHUT_RDWR)

    if cancel:
        threading.Thread(target=hang_up_when, args=[cancel], name="model-cancel", daemon=True).start()
    try:
        with httpx2.Client(
            verify=tls_context(),
            timeout=TIMEOUT,
            trust_env=not is_loopback(endpoint.url),
            event_hooks={"request": [prepare]},
        ) as client:
            yield client
    finally:
        finished.set()
        for connection in sockets:
            connection.close()

"""For the endpoints that sit ahead of Django, what its request handling would otherwise do."""

import asyncio
from collections.abc import Awaitable, Callable, MutableMapping
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar
from urllib.parse import unquote

from django.conf import settings
from django.db import connection
from django.http.request import split_domain_port, validate_host

from memoryapp.clients.program import PRIVATE_HEADER, asks_for_privacy
from memoryapp.errors import Code, Refusal
from memoryapp.priority import urgent

Message = MutableMapping[str, Any]
Receive = Callable[[], Awaitable[Message]]
Send = Callable[[Message], Awaitable[None]]
T = TypeVar("T")

_threads = ThreadPoolExecutor(max_workers=8, thread_name_prefix="agents")


class Headers(dict[str, str]):
    def __init__(self, scope: Message) -> None:
        super().__init__((name.decode(), value.decode(errors="replace")) for name, value in scope["headers"])

    @property
    def token(self) -> str:
        scheme, _, token = self.get("authorization", "").partition(" ")
        return self.get("x-memoryapp-token") or (token if scheme.lower() == "bearer" else "")

    @property
    def project(self) -> str:
        return unquote(self.get("x-memoryapp-project", ""))

    @property
    def remote(self) -> str:
        return unquote(self.get("x-memoryapp-remote", ""))

    @property
    def is_private(self) -> bool:
        return asks_for_privacy(self.get(PRIVATE_HEADER.lower(), ""))

    def check_site(self) -> None:
        """Keep out other sites' pages, and names that were pointed at this computer."""
        host, origin = self.get("host", ""), self.get("origin")
        if not validate_host(split_domain_port(host)[0], settings.ALLOWED_HOSTS):
            raise Refusal(Code.FORBIDDEN, "This server does not answer to that host name.")
        if origin and origin not in (f"http://{host}", f"https://{host}", settings.PUBLIC_URL):
            raise Refusal(Code.FORBIDDEN, "Requests from another site's pages are refused.")


async def read_body(receive: Receive, *, limit: int) -> bytes:
    body = bytearray()
    while True:
        message = await receive()
        if message["type"] != "http.request":
            raise Refusal(Code.INVALID, "The request ended before its body did.")
        body += message.get("body", b"")
        if len(body) > limit:
            raise Refusal(Code.TOO_LARGE, f"The request's body is over the limit of {limit >> 20} MB.")
        if not message.get("more_body"):
            return bytes(body)


async def respond(send: Send, status: int, body: bytes) -> None:
    headers = [(b"content-type", b"application/json"), (b"content-length", b"%d" % len(body))]
    headers += {401: [(b"www-authenticate", b"Bearer")], 405: [(b"allow", b"POST")]}.get(status, [])
    await send({"type": "http.response.start", "status": status, "headers": headers})
    await send({"type": "http.response.body", "body": body})


async def in_thread(work: Callable[[], T]) -> T:
    """Run database work off the event loop."""

    @urgent()
    def run() -> T:
        try:
            return work()
        finally:
            # PostgreSQL's goes back to its pool. Opening SQLite anew would cost each hook several ms.
            if connection.vendor != "sqlite" or connection.errors_occurred:
                connection.close()

    return await asyncio.get_running_loop().run_in_executor(_threads, run)

"""POST /recall runs before every message, so it takes a shorter way through Django.

The middleware and the view are the usual ones. Django's ASGI handler would add a new thread and a new
database connection for each request, which cost more than the recall itself.
"""

from functools import cache
from io import BytesIO
from typing import cast

from django.core.handlers.asgi import ASGIRequest
from django.core.handlers.base import BaseHandler
from django.http import HttpResponse
from django.urls import set_urlconf

from memoryapp.api.plain_asgi import Headers, Message, Receive, Send, in_thread, read_body
from memoryapp.errors import Refusal

_BODY_BYTES = 2**20


def applies_to(scope: Message) -> bool:
    if scope["path"] != "/api/v1/recall":
        return False
    length = Headers(scope).get("content-length", "")
    return length.isdecimal() and int(length) <= _BODY_BYTES


async def application(scope: Message, receive: Receive, send: Send) -> None:
    try:
        request = ASGIRequest(scope, BytesIO(await read_body(receive, limit=_BODY_BYTES)))
    except Refusal:
        return  # The client left.
    response = await in_thread(lambda: _respond(request))
    headers = [(name.encode("ascii"), value.encode("latin1")) for name, value in response.items()]
    await send({"type": "http.response.start", "status": response.status_code, "headers": headers})
    await send({"type": "http.response.body", "body": response.getvalue()})


def _respond(request: ASGIRequest) -> HttpResponse:
    try:
        return cast(HttpResponse, _handler().get_response(request))
    finally:
        # The thread goes on to serve hooks and MCP, whose links need the pages' addresses.
        set_urlconf(None)


@cache
def _handler() -> BaseHandler:
    handler = BaseHandler()
    handler.load_middleware()
    return handler

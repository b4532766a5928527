"""Django spools a whole request to disk before any view sees it, so its size is limited out here."""

import asyncio
import json
from collections.abc import Awaitable, Callable
from importlib import import_module
from typing import Any

from django.conf import settings
from django.db import connection
from django.http import parse_cookie
from django.urls import is_valid_path

from memoryapp.errors import Code

Application = Callable[[Any, Any, Any], Awaitable[None]]

MEGABYTE = 2**20
# Views have lower limits of their own, with better messages; these only bound what is spooled.
ANY_REQUEST_BYTES = 32 * MEGABYTE
UPLOAD_BYTES = 1_024 * MEGABYTE
UPLOAD_PATHS = ("/inspector/", "/memory/import")


class _TooLarge(Exception):
    pass


def with_body_limit(application: Application) -> Application:
    async def limited(scope: Any, receive: Any, send: Any) -> None:
        headers = dict(scope["headers"])
        may_upload = scope["method"] == "POST" and scope["path"].startswith(UPLOAD_PATHS)
        limit, received = ANY_REQUEST_BYTES, 0

        async def check(size: int) -> None:
            nonlocal limit, may_upload
            if size > limit and may_upload:
                may_upload = False
                if await asyncio.to_thread(_is_users_upload, scope["path"], headers.get(b"cookie", b"")):
                    limit = UPLOAD_BYTES
            if size > limit:
                raise _TooLarge

        async def counting() -> Any:
            nonlocal received
            message = await receive()
            received += len(message.get("body", b""))
            await check(received)
            return message

        try:
            await check(int(headers.get(b"content-length", 0)))
            await application(scope, counting, send)
        except _TooLarge:
            error = {"code": Code.TOO_LARGE, "message": f"The request is over {limit // MEGABYTE:,} MB."}
            is_json = [(b"content-type", b"application/json")]
            await send({"type": "http.response.start", "status": 413, "headers": is_json})
            await send({"type": "http.response.body", "body": json.dumps({"error": error}).encode()})

    return limited


def _is_users_upload(path: str, cookies: bytes) -> bool:
    """Whether the address exists, and the browser is signed in."""
    from django.contrib.auth import SESSION_KEY

    key = parse_cookie(cookies.decode("latin-1")).get(settings.SESSION_COOKIE_NAME)
    try:
        return bool(is_valid_path(path)) and SESSION_KEY in import_module(
            settings.SESSION_ENGINE
        ).SessionStore(key)
    finally:
        connection.close()

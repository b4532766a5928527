"""Django spools a whole request to disk before any view sees it, so its size is limited out here."""

import json
from collections.abc import Awaitable, Callable
from typing import Any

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
        limit = UPLOAD_BYTES if scope["path"].startswith(UPLOAD_PATHS) else ANY_REQUEST_BYTES
        received = 0

        async def counting() -> Any:
            nonlocal received
            message = await receive()
            received += len(message.get("body", b""))
            if received > limit:
                raise _TooLarge
            return message

        try:
            if int(dict(scope["headers"]).get(b"content-length", 0)) > limit:
                raise _TooLarge
            await application(scope, counting, send)
        except _TooLarge:
            error = {"code": Code.TOO_LARGE, "message": f"The request is over {limit // MEGABYTE:,} MB."}
            headers = [(b"content-type", b"application/json")]
            await send({"type": "http.response.start", "status": 413, "headers": headers})
            await send({"type": "http.response.body", "body": json.dumps({"error": error}).encode()})

    return limited

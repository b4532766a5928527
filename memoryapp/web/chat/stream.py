"""Server-sent events for a turn. They only read its row, so any process can serve them."""

import json
import time
from collections.abc import AsyncIterator
from contextlib import aclosing
from uuid import UUID

from django.db import connection
from django.http import StreamingHttpResponse
from django.views.decorators.http import require_GET

from memoryapp.web.access import PageRequest
from memoryapp.web.chat.lookups import get_turn
from memoryapp.web.chat.watching import Watcher

# Proxies close a stream that stays silent.
PING_SECONDS = 15

_watcher = Watcher()


@require_GET
def follow(request: PageRequest, turn_id: UUID) -> StreamingHttpResponse:
    get_turn(request, turn_id)
    connection.close()
    response = StreamingHttpResponse(_events(turn_id), content_type="text/event-stream")
    response["X-Accel-Buffering"] = "no"
    return response


async def _events(turn_id: UUID) -> AsyncIterator[str]:
    """`stage` when the page should fetch itself, `text` as the answer grows, and `end`."""
    yield "retry: 1000\n\n"
    stage, html, pinged_at = None, "", time.monotonic()
    async with aclosing(_watcher.follow(turn_id)) as polls:
        async for progress in polls:
            if progress.stage != stage:
                yield _event("stage", progress.stage)
            if progress.html and progress.html != html:
                yield _event("text", {"id": f"reply-{turn_id}-{progress.steps}", "html": progress.html})
            stage, html = progress.stage, progress.html
            if time.monotonic() - pinged_at > PING_SECONDS:
                pinged_at = time.monotonic()
                yield ": ping\n\n"
    yield _event("end", "")


def _event(name: str, data: object) -> str:
    return f"event: {name}\ndata: {json.dumps(data)}\n\n"

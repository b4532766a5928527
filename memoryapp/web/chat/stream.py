"""Server-sent events for a turn. They only read its row, so any process can serve them."""

import asyncio
import json
from collections.abc import AsyncIterator
from uuid import UUID

from asgiref.sync import sync_to_async
from django.db import connection
from django.http import StreamingHttpResponse
from django.views.decorators.http import require_GET

from memoryapp.models.turns import Turn
from memoryapp.web.access import PageRequest
from memoryapp.web.markdown import render_markdown

from .lookups import get_turn

POLL_SECONDS = 0.08
# Proxies close a stream that stays silent.
POLLS_BETWEEN_PINGS = 150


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
    stage, text, polls = None, "", 0
    while turn := await sync_to_async(_at_work, thread_sensitive=False)(turn_id):
        if turn.stage != stage:
            stage = turn.stage
            yield _event("stage", stage)
        if turn.text and turn.text != text:
            html = await sync_to_async(render_markdown, thread_sensitive=False)(turn.text)
            yield _event("text", {"id": f"reply-{turn.pk}-{turn.steps}", "html": html})
        text, polls = turn.text, polls + 1
        if polls % POLLS_BETWEEN_PINGS == 0:
            yield ": ping\n\n"
        # A long answer takes longer to render, so it is sent less often.
        await asyncio.sleep(POLL_SECONDS * (1 + len(text) / 4_000))
    yield _event("end", "")


def _at_work(turn_id: UUID) -> Turn | None:
    try:
        return Turn.objects.at_work().only("stage", "steps", "text").filter(pk=turn_id).first()
    finally:
        connection.close()


def _event(name: str, data: object) -> str:
    return f"event: {name}\ndata: {json.dumps(data)}\n\n"

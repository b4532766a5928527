"""One poll a process, however many streams follow turns."""

import asyncio
import contextvars
import logging
import time
from collections.abc import AsyncGenerator
from typing import NamedTuple
from uuid import UUID

from django.db import DatabaseError, connection

from memoryapp.models import Turn
from memoryapp.web.markdown import render_markdown

logger = logging.getLogger(__name__)

POLL_SECONDS = 0.08
# With many or long answers the poll slows down, so that it takes at most a fifth of a core.
REST_PER_WORK = 4


class Progress(NamedTuple):
    stage: int
    steps: int
    text: str
    html: str


class Watcher:
    def __init__(self) -> None:
        self._followers: dict[asyncio.Event, UUID] = {}
        self._latest: dict[UUID, Progress] = {}
        self._task: asyncio.Task[None] | None = None

    async def follow(self, turn_id: UUID) -> AsyncGenerator[Progress, None]:
        """The turn after each poll, for as long as it is at work. A slow reader skips polls."""
        polled = asyncio.Event()
        self._followers[polled] = turn_id
        if self._task is None or self._task.done():
            # A context of its own, because it outlives the request that starts it.
            self._task = asyncio.create_task(self._poll(), context=contextvars.Context())
        try:
            while await polled.wait() and (progress := self._latest.get(turn_id)):
                polled.clear()
                yield progress
        finally:
            del self._followers[polled]

    async def _poll(self) -> None:
        while followers := dict(self._followers):
            work = 0.0
            try:
                self._latest, work = await asyncio.to_thread(self._read, set(followers.values()))
            except DatabaseError:
                logger.exception("Turns could not be read.")
                # Their streams end, and each page asks again.
                self._latest = {}
            for polled in followers:
                polled.set()
            await asyncio.sleep(max(POLL_SECONDS, work * REST_PER_WORK))
        self._latest = {}

    def _read(self, turn_ids: set[UUID]) -> tuple[dict[UUID, Progress], float]:
        """The turns that are at work, and the processor time that reading and rendering them took."""
        started = time.thread_time()
        try:
            rows = list(
                Turn.objects.at_work().filter(pk__in=turn_ids).values_list("pk", "stage", "steps", "text")
            )
        finally:
            connection.close()
        latest = {}
        for turn_id, stage, steps, text in rows:
            before = self._latest.get(turn_id)
            html = before.html if before and before.text == text else text and render_markdown(text)
            latest[turn_id] = Progress(stage, steps, text, html)
        return latest, time.thread_time() - started

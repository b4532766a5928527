"""Fetches the embedding model, and embeds notes as they are saved."""

import logging
import threading
from functools import cache
from uuid import UUID

from django.conf import settings

from memoryapp.models import Memory
from memoryapp.recall.search import warm_up
from memoryapp.recall.status import current_embedder, fetch_embedder, keyword_notice

logger = logging.getLogger(__name__)

# The revision up to which this process has embedded each memory, for each model.
_embedded_through: dict[tuple[str, UUID], int] = {}


def fetch_model(stop: threading.Event) -> None:
    if fetch_embedder() is None and settings.EMBEDDING_MODEL.lower() != "off":
        _warn_once(keyword_notice())


@cache
def _warn_once(notice: str) -> None:
    logger.warning("%s", notice)


def warm_corpora(stop: threading.Event) -> None:
    """So that the owner's first message does not wait for it. A team has too many memories for that."""
    if not settings.TEAM_MODE and current_embedder():
        for memory in Memory.objects.all()[:1]:
            warm_up(memory)


def embed_notes(stop: threading.Event) -> None:
    if (embedder := current_embedder()) is None:
        return
    # It loads numpy.
    from memoryapp.recall.backlog import embed_backlog

    for memory in Memory.objects.only("revision"):
        since = _embedded_through.get((embedder.name, memory.pk), -1)
        if memory.revision != since:
            embed_backlog(memory=memory, embedder=embedder, since=since, stop=stop)
            if not stop.is_set():
                _embedded_through[embedder.name, memory.pk] = memory.revision

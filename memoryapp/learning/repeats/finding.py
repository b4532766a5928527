"""Looks through each project's conversations for repeats, in the background."""

import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from datetime import datetime
from uuid import UUID

from django.db import IntegrityError
from django.db.models import Count, QuerySet, Sum

from memoryapp.accounts.people import open_memories
from memoryapp.learning.repeats.listing import LEAST_CONVERSATIONS, link_notes, sentences_in
from memoryapp.memory.agents.history import history_of, messages_in, messages_mark, project_to_be
from memoryapp.memory.locking import touch
from memoryapp.models import Conversation, Memory, Project, Repeat, RepeatProgress, Saying
from memoryapp.models.transactions import write_transaction
from memoryapp.priority import give_way
from memoryapp.recall.status import current_embedder
from memoryapp.text import fold

MOST_REPEATS = 50
# A project that keeps changing is left alone for this many times as long as its last look took.
REST, LONGEST_REST_SECONDS = 10, 120

# For each project: how its conversations stood when this process last looked, and when it may again.
_looked: dict[tuple[UUID, str], tuple[object, float]] = {}
_settled: dict[UUID, object] = {}


class Stopped(Exception):
    """The server is shutting down."""


def find_new_repeats(stop: threading.Event) -> None:
    """In every memory that has changed. One query tells which."""
    counts = {
        "conversation_count": Count("conversations"),
        "in_projects": Count("conversations__project"),
        "activity": Sum("conversations__revision"),
    }
    for memory in open_memories().filter(conversations__private=False).annotate(**counts):
        standing = (memory.revision, *(getattr(memory, name) for name in counts), current_embedder())
        if _settled.get(memory.pk) != standing and find_repeats(memory, stop):
            _settled[memory.pk] = standing


def find_repeats(memory: Memory, stop: threading.Event) -> bool:
    """Whether it is up to date. It writes nothing where there are no new messages."""

    def pause() -> None:
        give_way()
        if stop.is_set():
            raise Stopped

    # A conversation may be deleted meanwhile, and then the next round starts again.
    with suppress(Stopped, IntegrityError):
        is_done = [_look_if_due(key, project, pause) for key, project in _places(memory)]
        link_notes(memory)
        return all(is_done)
    return False


def _places(memory: Memory) -> Iterator[tuple[str, Project]]:
    """Projects, and the repositories that are none yet."""
    for project in memory.projects.current():
        yield str(project.pk), project
    unfiled = memory.conversations.filter(project=None, log__folder__gt="").order_by()
    folders = sorted(unfiled.values_list("log__folder", flat=True).distinct())
    repositories = filter(None, (project_to_be(memory, folder) for folder in folders))
    yield from {each.remote or each.path: each for each in repositories}.items()


def _look_if_due(key: str, project: Project, pause: Callable[[], None]) -> bool:
    """False where it has been put off."""
    memory, history, started = project.memory, history_of(project), time.monotonic()
    embedder = current_embedder()
    standing = (history.aggregate(Count("pk"), Sum("revision")), embedder)
    earlier, not_before = _looked.get((memory.pk, key), (None, 0))
    if standing == earlier or started < not_before:
        return standing == earlier
    progress = RepeatProgress.objects.filter(memory=memory).first() or RepeatProgress(memory=memory)
    mark = f"{messages_mark(history)} {embedder.name if embedder else ''}"
    if standing[0]["pk__count"] >= LEAST_CONVERSATIONS and progress.marks.get(key) != mark:
        _store(memory, history, _repeats_in(history, pause))
        progress.marks[key] = mark
        with write_transaction():
            progress.save()
    now = time.monotonic()
    _looked[memory.pk, key] = (standing, now + min(REST * (now - started), LONGEST_REST_SECONDS))
    return True


def _repeats_in(history: QuerySet[Conversation], pause: Callable[[], None]) -> list[list[Saying]]:
    """The most repeated first, each with one unsaved saying for each conversation: its latest."""
    # It loads numpy.
    from memoryapp.learning.repeats.grouping import groups_of

    places: dict[str, dict[UUID, tuple[int, int, datetime]]] = {}
    for message in messages_in(history):
        pause()
        for number, sentence in enumerate(sentences_in(message.text)):
            places.setdefault(fold(sentence), {})[message.conversation_id] = (
                message.position,
                number,
                message.said_at,
            )
    usual_first = sorted(places, key=lambda sentence: (-len(places[sentence]), len(sentence)))
    sizes = {
        group: len({pk for sentence in group.members for pk in places[sentence]})
        for group in groups_of(usual_first, current_embedder(), pause)
    }
    repeats = []
    for group in sorted(sizes, key=lambda group: -sizes[group]):
        if sizes[group] >= LEAST_CONVERSATIONS:
            pause()
            sayings = [
                Saying(
                    conversation_id=pk, position=position, sentence=number, said_at=at, typicality=typicality
                )
                for sentence, typicality in group.typicality().items()
                for pk, (position, number, at) in places[sentence].items()
            ]
            sayings.sort(key=lambda saying: saying.said_at)
            repeats.append(list({saying.conversation_id: saying for saying in sayings}.values()))
    return repeats


def _store(memory: Memory, history: QuerySet[Conversation], found: Sequence[list[Saying]]) -> None:
    """A repeat that has grown keeps its row, and so stays dismissed or keeps its note."""
    stored = Saying.objects.filter(conversation__in=history.order_by().values("pk"))
    owners = {
        (c, p, s): pk for pk, c, p, s in stored.values_list("repeat", "conversation", "position", "sentence")
    }
    unclaimed = memory.repeats.in_bulk(set(owners.values()))
    earlier, shown, has_news = dict(unclaimed), 0, False
    for sayings in found:
        shared = Counter(filter(None, (owners.get(_place(saying)) for saying in sayings)))
        main = next((earlier.get(pk) for pk, count in shared.most_common(1) if count > 1), None)
        repeat = unclaimed.pop(main.pk, None) if main else None
        # Where a dismissed one falls apart, its parts stay away too.
        repeat = repeat or Repeat(memory=memory, dismissed=bool(main and main.dismissed))
        shown += not repeat.dismissed
        if shown > MOST_REPEATS and repeat._state.adding:
            continue
        if repeat._state.adding or {_place(each) for each in sayings} != {
            _place(e) for e in repeat.sayings.all()
        }:
            _replace_sayings(repeat, sayings)
            has_news = True
    if gone := [repeat.pk for repeat in unclaimed.values() if not repeat.dismissed]:
        with write_transaction():
            memory.repeats.filter(pk__in=gone).delete()
    if has_news or gone:
        touch(memory)


def _replace_sayings(repeat: Repeat, sayings: list[Saying]) -> None:
    with write_transaction():
        if repeat._state.adding:
            repeat.save()
        repeat.sayings.all().delete()
        for saying in sayings:
            saying.repeat = repeat
        Saying.objects.bulk_create(sayings)


def _place(saying: Saying) -> tuple[UUID, int, int]:
    return saying.conversation_id, saying.position, saying.sentence

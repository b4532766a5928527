"""What the user has said in a project's conversations, as far as learning may read it."""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from typing import NamedTuple
from uuid import UUID

from django.db.models import Count, Exists, Max, OuterRef, Q, QuerySet, Subquery

from memoryapp.errors import Refusal
from memoryapp.formats.learning import calls_skill
from memoryapp.formats.redaction import redact
from memoryapp.formats.wire.blocks import FROM_MODEL
from memoryapp.formats.wire.client_text import is_clients_tail, without_plan
from memoryapp.memory.agents.evidence import own_pieces
from memoryapp.memory.locating import locate, nearest, unsaved_project
from memoryapp.models import Conversation, Memory, Project, Record, Role, Way

READABLE = (
    Q(thread="", memory_was_on=True)
    & (Q(kind=Record.Kind.USER) | Q(kind=Record.Kind.ASSISTANT, is_final=True))
    # A parent session's history, and the task that an agent set for its sub-agent.
    & ~Q(data__has_any_keys=["replayed", "is_task"])
)
_COMMAND = re.compile(r"\s*/[a-z][\w:-]*(?:\s|$)")


class Message(NamedTuple):
    conversation_id: UUID
    position: int
    said_at: datetime
    # As it is stored. Only `typed` may be shown.
    text: str

    @property
    def typed(self) -> str:
        return typed_text(self.text)


def project_to_be(memory: Memory, folder: str) -> Project | None:
    """Unsaved: what the folder's repository would become. None outside one."""
    try:
        found = locate(folder)
    except Refusal:
        # A log's folder may be no valid path here.
        return None
    return unsaved_project(memory, found.root, found.remote) if found.root else None


def conversations_in(project: Project) -> QuerySet[Conversation]:
    """A project that is not saved yet has the sessions that it would take in."""
    conversations = project.memory.conversations
    if not project._state.adding:
        return conversations.filter(project=project)
    unfiled, folders = conversations.filter(project=None, log__folder__gt=""), []
    for folder in set(unfiled.values_list("log__folder", flat=True)):
        with suppress(Refusal):
            folders += [folder] if nearest([project], locate(folder)) else []
    return unfiled.filter(log__folder__in=folders)


def history_of(project: Project) -> QuerySet[Conversation]:
    """Those in which the user was the one to speak. A sub-agent's log has its parent's id before a slash."""
    return (
        conversations_in(project)
        .filter(private=False, deleted=False)
        .filter(Q(agent=None) | Q(agent__role__in=(Role.OWNER, Role.MAIN)))
        .exclude(source=Conversation.Source.LOG, external_id__contains="/")
    )


def unread(conversations: QuerySet[Conversation]) -> QuerySet[Conversation]:
    later = _from_user().filter(conversation=OuterRef("pk"), position__gt=OuterRef("learned_through"))
    return conversations.filter(Exists(later.exclude(text__startswith="/")))


def messages_in(conversations: QuerySet[Conversation], *only: Q) -> Iterator[Message]:
    """The user's, oldest first. One that a fork has copied comes only once. `only` narrows the records."""
    records = _from_user().filter(*only, conversation__in=conversations.order_by().values("pk"))
    replies = Record.objects.filter(
        conversation=OuterRef("conversation"),
        position__gt=OuterRef("position"),
        thread="",
        kind__in=FROM_MODEL,
    )
    rows = records.order_by("created_at", "pk").values_list(
        *("conversation", "position", "created_at", "data__said_at", "text"),
        *(Subquery(replies.values(name)[:1]) for name in ("created_at", "seen_by")),
    )
    seen: set[tuple[str, str]] = set()
    first_in: dict[str, UUID] = {}
    for pk, position, recorded_at, said_at, text, replied_at, reply_ways in rows:
        message = Message(
            pk, position, datetime.fromisoformat(said_at).astimezone(UTC) if said_at else recorded_at, text
        )
        # Reading a log may add microseconds, to keep its order.
        key = (message.said_at.isoformat(timespec="milliseconds"), text)
        is_repeated = first_in.setdefault(text, pk) != pk and not said_at
        if key not in seen and not (is_repeated and _came_answered(recorded_at, replied_at, reply_ways)):
            seen.add(key)
            yield message


def _came_answered(recorded_at: datetime, replied_at: datetime | None, reply_ways: int) -> bool:
    """What tells a copy that has lost its own time: in a request, or in a log that release 1.1 read."""
    if replied_at is None:
        return False
    is_at_once = timedelta(0) <= replied_at - recorded_at < timedelta(milliseconds=1)
    return reply_ways == Way.REQUEST or (is_at_once and bool(reply_ways & Way.LOG))


def messages_mark(conversations: QuerySet[Conversation]) -> str:
    """Changes whenever one of the user's messages comes or goes."""
    records = _from_user().filter(conversation__in=conversations.order_by().values("pk"))
    return "{count} {last}".format(**records.aggregate(count=Count("pk"), last=Max("pk")))


def without_ours(text: str) -> str:
    """Without recalled notes, private text and secrets. Older records may still hold the last two."""
    return "\n".join(own_pieces(redact(text)))


def typed_text(text: str) -> str:
    """Empty for a command to the client, and for its own text that an earlier release took for the user's."""
    text = without_ours(without_plan(text))
    return "" if _COMMAND.match(text) or calls_skill(text) or is_clients_tail(text) else text


def _from_user() -> QuerySet[Record]:
    return Record.objects.filter(READABLE, kind=Record.Kind.USER).exclude(text="")

"""Following a session's log into the inspector. Hooks only name the file, so that no turn waits for it."""

import io
import json
import logging
from dataclasses import dataclass, field
from datetime import timedelta
from pathlib import Path
from typing import Any
from uuid import UUID

from django.conf import settings
from django.utils import timezone

from memoryapp import limits
from memoryapp.clients.hooks import HookEvent
from memoryapp.clients.table import coding_agents
from memoryapp.context.logs.bookmarks import Bookmark
from memoryapp.conversations.session_logs import add_session_log
from memoryapp.errors import Refusal
from memoryapp.models import Conversation, HookSession
from memoryapp.models.transactions import write_transaction

logger = logging.getLogger(__name__)

FOLLOW_FOR = timedelta(hours=1)


@dataclass
class _Followed:
    """A file, with its size and time when this process last read it."""

    status: tuple[int, int] | None = None
    bookmark: Bookmark = field(default_factory=Bookmark)


# By conversation and file.
_followed: dict[tuple[UUID, Path], _Followed] = {}


def follow(session: HookSession, client: str, event: HookEvent) -> dict[str, object]:
    """Note the event's log on the session, and return the fields that need saving."""
    if not own_log(client, event):
        return {}
    now = timezone.now()
    is_followed = session.follow_until and session.follow_until > now + FOLLOW_FOR / 2
    if is_followed and session.log_path == event.log_path:
        return {}
    session.log_path = event.log_path
    return {"log_path": event.log_path, "follow_until": (now + FOLLOW_FOR).isoformat()}


def own_log(client: str, event: HookEvent) -> str:
    """The session's log, if we may open it. A token must not get any other file read."""
    if settings.TEAM_MODE or event.subagent_id:
        return ""
    path = event.log_path
    is_named = coding_agents()[client].is_log_of(event.session_id, path)
    return path if is_named and len(path) <= limits.PATH_LENGTH and Path(path).is_absolute() else ""


def read_followed_logs() -> None:
    if settings.TEAM_MODE:
        return
    earlier = _followed.copy()
    _followed.clear()
    for session in HookSession.objects.exclude(follow_until=None).select_related(
        "conversation__memory", "conversation__project"
    ):
        row = HookSession.objects.filter(pk=session.pk)
        if not session.conversation.is_recorded:
            with write_transaction():
                row.update(follow_until=None)
            continue
        files = _log_files(Path(session.log_path))
        size, has_news = sum(size for size, _ in files.values()), False
        for file, status in files.items():
            key = (session.conversation_id, file)
            # After a restart, only the total tells whether there is anything new.
            unknown = _Followed(status if size == session.log_bytes_read else None)
            followed = _followed[key] = earlier.get(key, unknown)
            if followed.status != status:
                _read(session, file, followed.bookmark)
                followed.status, has_news = status, True
        if has_news:
            with write_transaction():
                row.update(log_bytes_read=size)
        elif session.follow_until and session.follow_until < timezone.now():
            with write_transaction():
                row.filter(follow_until=session.follow_until).update(follow_until=None)


def _log_files(log: Path) -> dict[Path, tuple[int, int]]:
    """Sizes and times of the log, and of those that the client keeps beside it for sub-agents."""
    try:
        files = [log, *(file for client in coding_agents().values() for file in client.subagent_logs(log))]
        found = {file: file.stat() for file in files if file.is_file()}
    except OSError:
        return {}
    return {file: (status.st_size, status.st_mtime_ns) for file, status in found.items()}


def _read(session: HookSession, file: Path, bookmark: Bookmark) -> None:
    conversation = session.conversation
    # A sub-agent's log becomes a conversation of its own, linked from this one.
    into = conversation if file == Path(session.log_path) else None
    try:
        add_session_log(memory=conversation.memory, source=file, conversation=into, bookmark=bookmark)
    except (Refusal, OSError) as error:
        # A log that has only just been opened has nothing to recognise yet.
        logger.info("The log of conversation %s was not read: %s", conversation.pk, type(error).__name__)
    except Exception:
        # Were it raised, this one log would hold up every other session's.
        logger.exception("The log of conversation %s could not be read.", conversation.pk)


def read_export(conversation: Conversation, client: str, export: dict[str, Any]) -> None:
    """Read the session that a client without a log file has sent whole."""
    source = io.BytesIO(json.dumps(export).encode())
    name = f"{coding_agents()[client].name} session"
    add_session_log(memory=conversation.memory, source=source, name=name, conversation=conversation)

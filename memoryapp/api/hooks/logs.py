"""Following a session's log into the inspector. Hooks only name the file, so that no turn waits for it."""

import io
import json
import logging
from datetime import timedelta
from pathlib import Path
from typing import Any

from django.conf import settings
from django.utils import timezone

from memoryapp import limits
from memoryapp.conversations.session_logs import add_session_log
from memoryapp.errors import Refusal
from memoryapp.formats.clients.events import HookEvent
from memoryapp.models import Conversation, HookSession
from memoryapp.models.transactions import write_transaction

logger = logging.getLogger(__name__)

FOLLOW_FOR = timedelta(hours=1)


def follow(session: HookSession, event: HookEvent) -> dict[str, object]:
    """Note the event's log on the session, and return the fields that need saving."""
    if settings.TEAM_MODE or event.subagent_id or not _is_log_of(event.session_id, event.log_path):
        return {}
    now = timezone.now()
    is_followed = session.follow_until and session.follow_until > now + FOLLOW_FOR / 2
    if is_followed and session.log_path == event.log_path:
        return {}
    session.log_path = event.log_path
    return {"log_path": event.log_path, "follow_until": (now + FOLLOW_FOR).isoformat()}


def _is_log_of(session_id: str, path: str) -> bool:
    """Both clients name the log after its session. A token must not get any other file read."""
    is_named = path.endswith(f"{session_id}.jsonl")
    return is_named and len(path) <= limits.PATH_LENGTH and Path(path).is_absolute()


def read_followed_logs() -> None:
    if settings.TEAM_MODE:
        return
    for session in HookSession.objects.exclude(follow_until=None).select_related(
        "conversation__memory", "conversation__project"
    ):
        files = _log_files(Path(session.log_path))
        size = sum(files.values())
        row = HookSession.objects.filter(pk=session.pk)
        if not session.conversation.is_recorded:
            with write_transaction():
                row.update(follow_until=None)
        elif size != session.log_bytes_read:
            for file in files:
                _read(session, file)
            with write_transaction():
                row.update(log_bytes_read=size)
        elif session.follow_until and session.follow_until < timezone.now():
            with write_transaction():
                row.filter(follow_until=session.follow_until).update(follow_until=None)


def _log_files(log: Path) -> dict[Path, int]:
    """Sizes of the log, and of those that Claude Code keeps beside it for sub-agents and workflows."""
    try:
        files = [log, *sorted(log.with_suffix("").glob("subagents/**/*.jsonl"))]
        return {file: file.stat().st_size for file in files if file.is_file()}
    except OSError:
        return {}


def _read(session: HookSession, file: Path) -> None:
    conversation = session.conversation
    # A sub-agent's log becomes a conversation of its own, linked from this one.
    into = conversation if file == Path(session.log_path) else None
    try:
        add_session_log(memory=conversation.memory, source=file, conversation=into)
    except (Refusal, OSError) as error:
        # A log that has only just been opened has nothing to recognise yet.
        logger.info("The log of conversation %s was not read: %s", conversation.pk, type(error).__name__)
    except Exception:
        # Were it raised, this one log would hold up every other session's.
        logger.exception("The log of conversation %s could not be read.", conversation.pk)


def read_export(conversation: Conversation, export: dict[str, Any]) -> None:
    """OpenCode keeps no log file, so its plugin sends the session itself."""
    source = io.BytesIO(json.dumps(export).encode())
    add_session_log(
        memory=conversation.memory, source=source, name="OpenCode session", conversation=conversation
    )

"""Keeping a live session's progress. None of this waits for a writer."""

from collections.abc import Callable
from copy import deepcopy
from dataclasses import asdict
from typing import Any

from memoryapp.formats.checks import Progress
from memoryapp.models import HookSession
from memoryapp.models.deferred import waiting_writes, write_soon


def progress_of(session: HookSession) -> Progress:
    """With the steps that still wait to be written."""
    progress = Progress(**deepcopy(session.progress))
    for waiting in waiting_writes(save_step):
        if waiting["conversation_id"] == str(session.conversation_id):
            getattr(progress, waiting["step"])(**waiting["details"])
    return progress


def note_step(session: HookSession, step: Callable[..., None], **details: Any) -> None:
    """Apply one of `Progress`'s methods. Most steps change nothing, and then nothing is written."""
    before = progress_of(session)
    after = Progress(**asdict(before))
    step(after, **details)
    if after != before:
        write_soon(
            save_step, conversation_id=str(session.conversation_id), step=step.__name__, details=details
        )


def save_step(*, conversation_id: str, step: str, details: dict[str, Any]) -> None:
    """Call it inside a write transaction."""
    for session in HookSession.objects.select_for_update().filter(conversation_id=conversation_id):
        progress = Progress(**session.progress)
        getattr(progress, step)(**details)
        session.progress = asdict(progress)
        session.save(update_fields=["progress"])

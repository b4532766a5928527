"""Keeping a live session's progress. None of this waits for a writer."""

import posixpath
from collections.abc import Callable, Sequence
from copy import deepcopy
from dataclasses import asdict
from typing import Any

from memoryapp.formats.checks import Progress
from memoryapp.memory.paths import depth_below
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


def edits_project(paths: Sequence[str], folders: Sequence[str]) -> bool:
    """A plan or a scratch file elsewhere is no edit. Where no folder is known, every file counts."""
    known = [_plain(folder) for folder in folders if folder]
    return any(
        not known or any(depth_below(folder, _plain(path)) is not None for folder in known) for path in paths
    )


def _plain(path: str) -> str:
    return posixpath.normpath(path.replace("\\", "/"))

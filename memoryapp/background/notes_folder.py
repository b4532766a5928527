"""Keeps the notes folder in step."""

import threading
import time
from pathlib import Path

from django.conf import settings

from memoryapp.memory.folder import sync_folder
from memoryapp.models import NotesFolder

TICK_MILLISECONDS = 500
# Network drives and some containers report no changes, so the folder is also read this often.
RESCAN_SECONDS = 30


def follow_folder(stop: threading.Event) -> None:
    """Watch the folder until another is chosen, it goes away, or it is time to read it afresh."""
    folder = None if settings.TEAM_MODE else NotesFolder.objects.first()
    if folder is None:
        return
    if not Path(folder.path).is_dir():
        if folder.state != NotesFolder.State.MISSING:
            sync_folder(folder.memory)
        return
    import watchfiles

    deadline = time.monotonic() + RESCAN_SECONDS
    synced_revision = None
    for changes in watchfiles.watch(
        folder.path,
        stop_event=stop,
        rust_timeout=TICK_MILLISECONDS,
        yield_on_timeout=True,
        watch_filter=None,
        ignore_permission_denied=True,
    ):
        current = NotesFolder.objects.select_related("memory").filter(pk=folder.pk, path=folder.path).first()
        if current is None:
            return
        is_waiting = current.files.exclude(missing_since=None).exists()
        if changes or is_waiting or current.memory.revision != synced_revision:
            synced_revision = current.memory.revision
            sync_folder(current.memory)
        if current.state == NotesFolder.State.MISSING or time.monotonic() > deadline:
            return

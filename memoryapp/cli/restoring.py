"""Putting a backup in the place of all data. Once that has begun, a kill only delays it."""

import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from django.conf import settings
from django.db import DEFAULT_DB_ALIAS

from memoryapp.addresses import live_servers
from memoryapp.cli.databases import copy_rows, sqlite_file
from memoryapp.cli.exclusions import carry_exclusions
from memoryapp.errors import Code, Refusal
from memoryapp.models import NotesFolder
from memoryapp.models.deferred import drop_waiting_writes
from memoryapp.models.purging import purge_deleted_text
from memoryapp.processes import join_home, other_processes, others_kept_out

# Long enough for a hook or a short command to end.
PATIENCE_SECONDS = 2


@contextmanager
def alone_in_home() -> Iterator[None]:
    """A process that lived through a restore would go on with notes that no longer exist."""
    for server in live_servers():
        message = f"memoryapp is running at {server.url}. Stop it with `memoryapp stop`, then restore."
        raise Refusal(Code.CONFLICT, message)
    with others_kept_out(settings.HOME):
        join_home(settings.HOME, "restore")
        deadline = time.monotonic() + PATIENCE_SECONDS
        while others := other_processes(settings.HOME):
            if time.monotonic() > deadline:
                raise Refusal(
                    Code.CONFLICT,
                    f"memoryapp is still running: {', '.join(others)}. Stop it, then restore. "
                    "An MCP server ends with the agent that started it.",
                )
            time.sleep(0.1)
        yield


def restore_from(checked_copy: Path) -> None:
    with sqlite_file(checked_copy) as backup:
        carry_exclusions(target=backup)
    checked_copy.replace(_pending())
    finish_restore()


def finish_restore() -> None:
    """Call it with the door closed, so that nothing is saved between a kill and this."""
    if not _pending().exists():
        return
    try:
        drop_waiting_writes()
        with sqlite_file(_pending()) as backup:
            copy_rows(source=backup, target=DEFAULT_DB_ALIAS)
    except Exception:
        # Nothing was replaced, and the cause is reported. A full disk must not bar every later start.
        _pending().unlink()
        raise
    # What was replaced is kept in backups/ on purpose, so a reader that holds this up does no harm.
    with suppress(Refusal):
        purge_deleted_text()
    _pending().unlink()
    for folder in NotesFolder.objects.select_related("memory"):
        from memoryapp.memory.folder import sync_folder

        sync_folder(folder.memory)


def _pending() -> Path:
    return Path(settings.HOME, "restoring.sqlite3")

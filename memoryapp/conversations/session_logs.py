"""Where reading a session log starts, whether the command, an upload or a hook brought it."""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import IO

from django.http import HttpRequest

from memoryapp.clients.logs import LOG_ENDINGS, unpacked
from memoryapp.clients.private_sessions import log_is_private
from memoryapp.clients.table import all_hooks
from memoryapp.context.logs.bookmarks import Bookmark
from memoryapp.context.logs.importing import Imported, Origin, Progress, import_log
from memoryapp.context.outline import prepare_outline
from memoryapp.errors import Code, Refusal
from memoryapp.memory.projects import find_project
from memoryapp.models import Conversation, Memory, Project
from memoryapp.text import storable

Source = Path | IO[bytes] | HttpRequest
LONG_LOG_ITEMS = 5_000


def add_session_log(
    *,
    memory: Memory,
    source: Source,
    name: str = "",
    conversation: Conversation | None = None,
    is_named: bool = False,
    on_progress: Progress | None = None,
    bookmark: Bookmark | None = None,
) -> Imported:
    """Into `conversation`, or else the one that the log names, filed under the agent's project.

    `is_named` says that the user chose this one file, which brings back its conversation if that was deleted.
    """
    name = storable(name or (source.name if isinstance(source, Path) else "The file"))
    origin = Origin(name, partial(_project_at, memory), is_named, partial(_is_private, source), bookmark)
    with _open(source) as given, unpacked(given, name) as file:
        imported = import_log(
            memory=memory, file=file, origin=origin, conversation=conversation, on_progress=on_progress
        )
    # A log that is followed goes on changing, and a short one is outlined in a moment when it is opened.
    if bookmark is None and imported.new_items >= LONG_LOG_ITEMS:
        prepare_outline(imported.conversation.pk)
    return imported


def _is_private(source: Source) -> bool:
    return isinstance(source, Path) and any(log_is_private(source, hooks) for hooks in all_hooks().values())


def _project_at(memory: Memory, folder: str) -> Project | None:
    try:
        return find_project(memory=memory, path=folder) if folder else None
    except Refusal:
        # A folder that is no valid path here only means that the log has no project.
        return None


def logs_under(folder: Path) -> list[Path]:
    """The files that may be logs, by their names."""
    return sorted(path for path in folder.rglob("*") if path.name.lower().endswith(LOG_ENDINGS))


@contextmanager
def _open(source: Source) -> Iterator[IO[bytes]]:
    if not isinstance(source, Path):
        # A log is read more than once, which a pipe or a request does not allow.
        with tempfile.TemporaryFile() as copy:
            shutil.copyfileobj(source, copy)
            yield copy
        return
    try:
        if source.exists() and not source.is_file():
            raise Refusal(Code.INVALID, f"{storable(str(source))} is not a regular file.")
        file = source.open("rb")
    except OSError as error:
        raise Refusal(Code.INVALID, f"Cannot read {storable(str(source))}: {error.strerror}.") from error
    with file:
        yield file

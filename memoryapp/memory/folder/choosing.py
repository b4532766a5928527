"""Starting and stopping the notes folder, and what erasing asks of it."""

import os
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path
from uuid import UUID

from django.conf import settings

from memoryapp.errors import Code, Refusal
from memoryapp.formats.memories.note_file import read_note_file
from memoryapp.memory.changes import in_chunks
from memoryapp.memory.folder.disk import Disk, folder_lock
from memoryapp.memory.folder.fields import id_in
from memoryapp.memory.folder.syncing import sync_folder
from memoryapp.memory.locking import locked, touch
from memoryapp.memory.paths import clean_path
from memoryapp.models import Memory, NotesFolder
from memoryapp.models.transactions import write_transaction


def folder_of(memory: Memory) -> NotesFolder | None:
    return None if settings.TEAM_MODE else NotesFolder.objects.filter(memory=memory).first()


def choose_folder(*, memory: Memory, path: str) -> None:
    """Notes are written there, and Markdown files that it already holds become notes."""
    if settings.TEAM_MODE:
        raise Refusal(
            Code.FORBIDDEN, "The notes folder is for single-user mode: a team's server opens no paths."
        )
    path = clean_path(path)
    _make_ready(Path(path))
    with folder_lock():
        with locked(memory):
            # Choosing a missing or emptied folder again starts over in it.
            in_use = {"path": path, "state": NotesFolder.State.IN_STEP}
            NotesFolder.objects.filter(memory=memory).exclude(**in_use).delete()
            NotesFolder.objects.get_or_create(memory=memory, path=path)
        sync_folder(memory)


def stop_using_folder(memory: Memory) -> None:
    """The files and the notes both stay."""
    with folder_lock(), locked(memory):
        NotesFolder.objects.filter(memory=memory).delete()
        touch(memory)


def remove_erased(*, memory: Memory, note_ids: Collection[UUID]) -> None:
    """Remove the notes' files, and copies of them. If the folder is away, they go when it is back.

    This runs under SQLite's writer lock, which a pass may be waiting for, so it must not take the folder's.
    """
    folder = folder_of(memory)
    if folder is None:
        return
    disk, erased = Disk(folder.path), set(note_ids)
    linked = dict(folder.files.values_list("name", "note"))
    removed = []
    for name, content in disk.scan()[0].items():
        with suppress(Refusal, OSError):
            if (linked.get(name) or id_in(read_note_file(content))) in erased:
                disk.remove(name)
                removed.append(name)
    with write_transaction():
        for names in in_chunks(removed):
            folder.files.filter(name__in=names).delete()
            folder.unreadable.filter(name__in=names).delete()


def _make_ready(folder: Path) -> None:
    def refuse(message: str) -> Refusal:
        return Refusal(Code.INVALID, message, field="path")

    if not folder.is_absolute():
        raise refuse("Give the folder's full path, such as ~/Documents/memory.")
    if Path.home().resolve().is_relative_to(folder) or settings.HOME.resolve().is_relative_to(folder):
        raise refuse("Every Markdown file in that folder would become a note. Choose one for notes alone.")
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    except FileExistsError:
        raise refuse("That is a file. Choose a folder.") from None
    except OSError as error:
        raise refuse(f"The folder cannot be made: {error.strerror}.") from None
    if not os.access(folder, os.R_OK | os.W_OK | os.X_OK):
        raise refuse("You may not write in that folder. Choose another.")

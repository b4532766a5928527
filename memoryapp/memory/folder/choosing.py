"""Starting and stopping the notes folder."""

import os
from pathlib import Path

from django.conf import settings

from memoryapp.errors import Code, Refusal
from memoryapp.memory.folder.disk import folder_lock
from memoryapp.memory.folder.syncing import sync_folder
from memoryapp.memory.locking import locked
from memoryapp.memory.paths import clean_path
from memoryapp.memory.setting_changes import note_setting_change
from memoryapp.models import Memory, NotesFolder
from memoryapp.text import counted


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
            if NotesFolder.objects.get_or_create(memory=memory, path=path)[1]:
                note_setting_change(memory, f"Notes folder: {path}")
        sync_folder(memory)


def stop_using_folder(memory: Memory) -> None:
    """The files and the notes both stay."""
    with folder_lock(), locked(memory):
        if NotesFolder.objects.filter(memory=memory).delete()[0]:
            note_setting_change(memory, "Notes folder: none")


def repository_warning(*, memory: Memory, path: str) -> str:
    """What to tell the user before notes go into a git repository; "" for any other folder."""
    folder, current = Path(clean_path(path)), folder_of(memory)
    if settings.TEAM_MODE or not folder.is_absolute() or (current and current.path == str(folder)):
        return ""
    root = next((each for each in (folder, *folder.parents) if os.path.lexists(each / ".git")), None)
    if root is None:
        return ""
    notes = memory.notes.live()
    return (
        f"That folder is in the git repository {root}. All your notes are written there, whatever their "
        f"project: {counted(notes.count(), 'note')} now, {notes.filter(project=None).count():,} of them "
        "global or personal. A commit would share them, and erasing cannot reach git's history."
    )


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

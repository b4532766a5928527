"""The files of the notes folder. Names come from listing it, or hold only letters, digits and dashes."""

import hashlib
import os
import shutil
import stat
from functools import cache
from pathlib import Path

from django.conf import settings
from filelock import BaseFileLock, FileLock

from memoryapp.formats.memories.note_file import FILE_BYTES
from memoryapp.home import write_private
from memoryapp.text import storable

MAX_FILES = 50_000
# Tells a folder whose notes were removed from the bare mount point of a drive that is away.
MARKER = ".memoryapp"


@cache
def folder_lock() -> BaseFileLock:
    """Held by whichever process or thread is working in the folder. Take it before the memory's lock."""
    return FileLock(settings.HOME / "notes-folder.lock")


def digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


class Disk:
    def __init__(self, path: str) -> None:
        self.root = Path(path)

    def scan(self) -> tuple[dict[str, bytes], dict[str, str]]:
        """The content of each Markdown file, and why the others could not be opened."""
        contents: dict[str, bytes] = {}
        faults: dict[str, str] = {}

        def note_fault(error: OSError) -> None:
            name = Path(error.filename).relative_to(self.root).as_posix()
            faults[storable(name)] = f"It cannot be opened: {error.strerror}."

        for parent, folders, names in os.walk(self.root, onerror=note_fault):
            folders[:] = [name for name in folders if not name.startswith(".")]
            for path in (Path(parent, name) for name in names if is_note_name(name)):
                name = path.relative_to(self.root).as_posix()
                if len(contents) + len(faults) >= MAX_FILES:
                    return contents, faults | {
                        ".": f"There are over {MAX_FILES:,} files; the rest are not read."
                    }
                try:
                    if storable(name) != name:
                        faults[storable(name)] = "Its name is not UTF-8. Rename it."
                    elif not stat.S_ISREG(path.lstat().st_mode):
                        faults[name] = "It is a link or a special file, and those are not followed."
                    else:
                        contents[name] = self.read(name)
                except FileNotFoundError:
                    continue
                except OSError as error:
                    faults[name] = f"It cannot be opened: {error.strerror}."
        return contents, faults

    def read(self, name: str) -> bytes:
        with (self.root / name).open("rb") as file:
            return file.read(FILE_BYTES + 1)

    def is_gone(self, name: str) -> bool:
        """False too when we are merely not allowed to look."""
        try:
            (self.root / name).lstat()
        except (FileNotFoundError, NotADirectoryError):
            return True
        except OSError:
            return False
        return False

    def still_holds(self, name: str, content: bytes | None) -> bool:
        """Asked just before writing, so that an edit made since the scan is not overwritten."""
        return (
            self.is_gone(name) if content is None else not self.is_gone(name) and self.read(name) == content
        )

    def write(self, name: str, text: str) -> None:
        write_private(self.root / name, text)

    def make_way_for(self, name: str) -> bool:
        """Whether a new file can have this name. Its subfolder is made again if it has gone."""
        parent = (self.root / name).parent
        if not self.is_gone(name) or not parent.resolve().is_relative_to(self.root.resolve()):
            return False
        try:
            parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        except OSError:
            return False
        return True

    def move_out(self, name: str, folder: Path) -> None:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.move(self.root / name, folder / name)

    def remove(self, name: str) -> None:
        (self.root / name).unlink(missing_ok=True)

    def mark(self) -> None:
        if self.is_gone(MARKER):
            self.write(MARKER, "memoryapp keeps this folder in step with your notes.\n")


def is_note_name(name: str) -> bool:
    """Editors keep drafts and backups under hidden names, or with other endings."""
    return name.lower().endswith((".md", ".markdown")) and not name.startswith((".", "~", "#"))

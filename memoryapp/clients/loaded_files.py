"""The instruction files that a client puts before its model. What is in doubt counts as not loaded."""

from pathlib import Path
from typing import NamedTuple

from memoryapp.formats.repositories import checkout_of

_MOST_BYTES = 1024 * 1024


class LoadedFile(NamedTuple):
    path: Path
    # As much of it as the client loads.
    text: str
    # It is in the client's own folder, and loads in every project.
    is_personal: bool = False

    def name_from(self, top: Path) -> str:
        return (self.path.relative_to(top) if self.path.is_relative_to(top) else self.path).as_posix()


def read_loaded(path: Path, *, is_personal: bool = False) -> list[LoadedFile]:
    """Nothing, for a file that is missing, unreadable, over a megabyte, or not UTF-8 as clients expect."""
    try:
        if not path.is_file() or path.stat().st_size > _MOST_BYTES:
            return []
        return [LoadedFile(path, path.read_bytes().decode("utf-8-sig"), is_personal)]
    except (OSError, ValueError):
        return []


def folders_down_to(folder: Path) -> list[Path]:
    """From the top of its checkout, if it is in one."""
    top = checkout_of(folder) or folder
    return [each for each in (*reversed(folder.parents), folder) if each.is_relative_to(top)]

"""Project folders. In team mode a path is only text; otherwise links and git worktrees are followed."""

import os
import posixpath
import re
from pathlib import Path

from django.conf import settings

from memoryapp import limits
from memoryapp.errors import Code, Refusal
from memoryapp.memory.validation import within
from memoryapp.text import storable

_WINDOWS_PATH = re.compile(r"[A-Za-z]:[\\/]|\\\\")
_POINTER_BYTES = 4_096


def clean_path(path: str) -> str:
    """One spelling for each folder. Empty stays empty."""
    path = storable(path).strip()
    if not path:
        return ""
    if any(character < " " for character in path):
        raise Refusal(Code.INVALID, "The path holds a line break or a control character.", field="path")
    within(path, limits.PATH_LENGTH, field="path")
    if not settings.TEAM_MODE:
        path = os.path.expanduser(path)  # noqa: PTH111 - Path.expanduser raises on an unknown user
        if Path(path).is_absolute():
            path = os.path.realpath(path)
    if _WINDOWS_PATH.match(path):
        path = path.replace("\\", "/")
    return within(posixpath.normpath(path), limits.PATH_LENGTH, field="path")


def depth_below(folder: str, path: str) -> int | None:
    """How many levels `path` lies under `folder`, or None if it lies elsewhere."""
    if path == folder:
        return 0
    prefix = folder.rstrip("/") + "/"
    return path.removeprefix(prefix).count("/") + 1 if path.startswith(prefix) else None


def git_root(path: str) -> str | None:
    """The repository that a clean path belongs to; for a worktree, its main checkout."""
    checkout = _checkout_of(path)
    return _main_checkout(checkout).as_posix() if checkout else None


def checkout_root(folder: str) -> str:
    """The top of the checkout or worktree that holds a folder, spelled as the folder is; else the folder."""
    checkout = _checkout_of(folder) if len(folder) <= limits.PATH_LENGTH else None
    return checkout.as_posix() if checkout else folder


def in_main_checkout(path: str) -> str:
    """Where a clean path inside a worktree stands in the main checkout. Any other path is itself."""
    checkout = _checkout_of(path)
    return (_main_checkout(checkout) / Path(path).relative_to(checkout)).as_posix() if checkout else path


def _checkout_of(path: str) -> Path | None:
    start = Path(path)
    if settings.TEAM_MODE or not start.is_absolute():
        return None
    # Path.exists raises on a folder that we may not read.
    folders = (start, *start.parents)
    return next((folder for folder in folders if os.path.exists(folder / ".git")), None)  # noqa: PTH110


def _main_checkout(checkout: Path) -> Path:
    """A worktree's .git is a file that names its git folder, whose commondir names the shared one."""
    try:
        git_folder = checkout / _pointer(checkout / ".git").removeprefix("gitdir:").strip()
        shared = (git_folder / _pointer(git_folder / "commondir")).resolve()
    except (OSError, ValueError):
        return checkout
    return shared.parent if shared.name == ".git" else shared


def _pointer(file: Path) -> str:
    if not file.is_file():
        raise FileNotFoundError(file)
    with file.open(encoding="utf-8") as lines:
        return lines.readline(_POINTER_BYTES).strip()

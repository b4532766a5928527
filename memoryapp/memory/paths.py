"""Project folders and remotes. In team mode a path is only text; otherwise links are followed."""

import os
import posixpath
import re
from pathlib import Path

from django.conf import settings

from memoryapp import limits
from memoryapp.errors import Code, Refusal
from memoryapp.formats.repositories import checkout_of, plain_remote
from memoryapp.memory.validation import within
from memoryapp.text import shorten, storable

_WINDOWS_PATH = re.compile(r"[A-Za-z]:[\\/]|\\\\")


def clean_path(path: str, *, field: str = "path") -> str:
    """One spelling for each folder. Empty stays empty."""
    path = storable(path).strip()
    if not path:
        return ""
    if any(character < " " for character in path):
        raise Refusal(Code.INVALID, "The path holds a line break or a control character.", field=field)
    within(path, limits.PATH_LENGTH, field=field)
    if not settings.TEAM_MODE:
        path = os.path.expanduser(path)  # noqa: PTH111 - Path.expanduser raises on an unknown user
        if Path(path).is_absolute():
            path = os.path.realpath(path)
    if _WINDOWS_PATH.match(path):
        path = path.replace("\\", "/")
    return within(posixpath.normpath(path), limits.PATH_LENGTH, field=field)


def is_absolute(path: str) -> bool:
    """On any kind of computer, as a project's folder may be on another."""
    return path.startswith("/") or bool(re.match(r"[A-Za-z]:(/|$)", path))


def clean_folder(path: str, *, field: str = "path") -> str:
    """A project's folder. No agent ever reports a relative one, so it would match nothing."""
    path = clean_path(path, field=field)
    if path and not is_absolute(path):
        message = f"“{shorten(path, 80)}” is not a full path. Give one such as /srv/shop or C:\\work\\shop."
        raise Refusal(Code.INVALID, message, field=field)
    return path


def clean_remote(address: str, *, strict: bool = True) -> str:
    """One spelling for each repository. The refusal doesn't quote the address, which may hold a token."""
    remote = plain_remote(storable(address)) if len(address) <= limits.PATH_LENGTH else ""
    if strict and address.strip() and not remote:
        message = "That is not a git remote. Write it as git@host:owner/name or host/owner/name."
        raise Refusal(Code.INVALID, message, field="remote")
    return remote


def depth_below(folder: str, path: str) -> int | None:
    """How many levels `path` lies under `folder`, or None if it lies elsewhere."""
    if path == folder:
        return 0
    prefix = folder.rstrip("/") + "/"
    return path.removeprefix(prefix).count("/") + 1 if path.startswith(prefix) else None


def checkout_at(path: str) -> Path | None:
    return None if settings.TEAM_MODE or not Path(path).is_absolute() else checkout_of(Path(path))


def is_repository(path: str, *, remote: str, subfolder: str) -> bool:
    """Whether a project's folder is the top of a repository, by its remote or by what is on this computer."""
    return bool(remote and not subfolder) or checkout_at(path) == Path(path)


def checkout_root(folder: str) -> str:
    """The top of the checkout or worktree that holds a folder, spelled as the folder is; else the folder."""
    checkout = checkout_at(folder) if len(folder) <= limits.PATH_LENGTH else None
    return checkout.as_posix() if checkout else folder

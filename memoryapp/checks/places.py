"""Which project a command runs in, or an edited file lies in. A session is not bound to its own."""

import os
import posixpath
from collections.abc import Sequence
from functools import cache

from django.conf import settings

from memoryapp.errors import Refusal
from memoryapp.memory.locating import locate, project_in
from memoryapp.memory.paths import depth_below, is_absolute
from memoryapp.models import Memory, Project


class Places:
    """It remembers each folder, so make one for each event or trial."""

    def __init__(self, memory: Memory, *, is_remote: bool = False) -> None:
        self._memory = memory
        self._can_look = not (is_remote or settings.TEAM_MODE)
        self._owner_of = cache(self._look_at)

    def project_of(self, folder: str, *, otherwise: Project | None) -> Project | None:
        """`otherwise` stands for a folder that is not on this computer."""
        if (owner := self._owner_of(folder)) is None:
            return otherwise
        return owner if isinstance(owner, Project) else None

    def are_apart(self, one: str, other: str) -> bool:
        """Whether both are on this computer, and belong to different projects."""
        owners = {self._owner_of(one), self._owner_of(other)}
        return None not in owners and len(owners) == 2

    def holds_any(self, paths: Sequence[str], folders: Sequence[str]) -> bool:
        """Whether a file is in one of the folders, or in another checkout of theirs.

        A plan or a scratch file elsewhere is not. Where no folder is known, every file is.
        """
        known = [_plain(folder) for folder in folders if folder]
        return any(
            not known
            or any(depth_below(folder, path) is not None for folder in known)
            or self._owner_of(posixpath.dirname(path)) in {self._owner_of(each) for each in known} - {None}
            for path in map(_plain, paths)
        )

    def _look_at(self, folder: str) -> Project | str | None:
        """Its project, or else its repository or itself. None where we can't see it."""
        try:
            location = locate(folder if self._can_look else "")
        except Refusal:
            return None
        if not (is_absolute(location.path) and os.path.isdir(location.path)):  # noqa: PTH112 - Path.is_dir raises where we may not look
            return None
        return project_in(self._memory, location) or location.root or location.path


def _plain(path: str) -> str:
    return posixpath.normpath(path.replace("\\", "/"))

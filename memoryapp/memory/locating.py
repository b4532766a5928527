"""Which project a folder belongs to: by the project's own folders, or else by its repository's remote."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from uuid import UUID

from django.conf import settings
from django.db.models import F

from memoryapp.formats.repositories import main_checkout, remote_of
from memoryapp.memory.paths import checkout_at, clean_path, clean_remote, depth_below
from memoryapp.models import Memory, Project
from memoryapp.models.deferred import write_soon

FORMER_REMOTES = 10


@dataclass(frozen=True)
class Location:
    """A clean path, and the repository that holds it."""

    path: str
    # The top of its checkout, and for a worktree that of the main one. Empty outside a repository.
    checkout: str = ""
    root: str = ""
    remote: str = ""
    # We read this from our own disk, and not from what a client said.
    is_local: bool = False

    @property
    def subfolder(self) -> str:
        return self.path.removeprefix(self.checkout).strip("/") if self.checkout else ""

    @property
    def repository(self) -> str:
        return Project(remote=self.remote, subfolder=self.subfolder).repository

    def within(self, top: str) -> str:
        """Where this stands in another checkout."""
        return f"{top.rstrip('/')}/{self.subfolder}" if self.subfolder else top


def locate(path: str, *, root: str = "", remote: str = "") -> Location:
    """`root` and `remote` are what a client on another computer says of its repository."""
    path = clean_path(path or root)
    if not remote and (checkout := checkout_at(path)):
        found = clean_remote(remote_of(checkout), strict=False)
        return Location(path, checkout.as_posix(), main_checkout(checkout).as_posix(), found, is_local=True)
    root = clean_path(root) or (path if remote else "")
    if root and depth_below(root, path) is None:
        path = root
    remote = clean_remote(remote, strict=False)
    # Without a remote, `root` may be any folder that a client was started in.
    return Location(path, root if remote else "", root, remote)


def project_in(memory: Memory, location: Location) -> Project | None:
    """What a project learns on the way, its remote or its new folder, is saved without waiting."""
    if not location.path:
        return None
    projects = sorted(memory.projects.current(), key=lambda project: project.created_at)
    if location.remote:
        learn_remotes(projects, seen=location)
        _follow_renames(projects, location)
    if not (project := nearest(projects, location)):
        return None
    if location.is_local and project.remote and project.remote == location.remote and is_gone(project):
        folder = f"{location.root}/{project.subfolder}".rstrip("/")
        if not any(folder in each.folders for each in projects):
            write_soon(
                _save_news, project_id=str(project.pk), old={"path": project.path}, new={"path": folder}
            )
            project.path = folder
    return project


def nearest(projects: Sequence[Project], location: Location) -> Project | None:
    """Of two that are as near, the first."""
    ranked = [(rank, order) for order, each in enumerate(projects) if (rank := _rank(each, location))]
    return projects[min(ranked)[1]] if ranked else None


def _follow_renames(projects: Sequence[Project], seen: Location) -> None:
    """A remote that no project knows may be the one that a project's own folder has now."""
    if any(seen.remote in (project.remote, *project.former_remotes) for project in projects):
        return
    for project in projects:
        own = locate(project.path)
        if (
            project.remote
            and own.remote == seen.remote
            and own.subfolder == project.subfolder
            and not is_gone(project)
        ):
            old = {"remote": project.remote, "path": project.path}
            project.former_remotes = [*project.former_remotes, project.remote][-FORMER_REMOTES:]
            project.remote = own.remote
            new = {"remote": project.remote, "former_remotes": project.former_remotes}
            write_soon(_save_news, project_id=str(project.pk), old=old, new=new)


def learn_remotes(projects: Sequence[Project], *, seen: Location | None = None) -> None:
    """A project that is older than its remote, or than this release, has none yet."""
    for project in projects:
        if project.remote or not project.path:
            continue
        own = locate(project.path)
        if seen and not seen.is_local and not own.is_local and _is_told_of(project, seen):
            own = Location(project.path, seen.root, seen.root, seen.remote)
        if own.remote and (not own.is_local or not is_gone(project)):
            project.remote, project.subfolder = own.remote, own.subfolder
            new = {"remote": own.remote, "subfolder": own.subfolder}
            write_soon(
                _save_news, project_id=str(project.pk), old={"remote": "", "path": project.path}, new=new
            )


def is_gone(project: Project) -> bool:
    """Whether its folder should be on this computer, and is not."""
    is_ours = not settings.TEAM_MODE and Path(project.path).is_absolute()
    return is_ours and not os.path.isdir(project.path)  # noqa: PTH112 - Path.is_dir raises where we may not look


def is_lost(project: Project) -> bool:
    """With a remote, or another folder, agents would still find it."""
    if project.removed_at or project.remote or not is_gone(project):
        return False
    return not any(map(os.path.isdir, project.other_paths))


def _is_told_of(project: Project, seen: Location) -> bool:
    """A folder that the client is not in could be a separate repository."""
    return None not in (depth_below(seen.root, project.path), depth_below(project.path, seen.path))


def _rank(project: Project, location: Location) -> tuple[int, int, int] | None:
    """Lower is better: inside the repository before above it, then the nearest, then a folder of its own."""
    is_known = bool(location.remote) and location.remote in (project.remote, *project.former_remotes)
    differs = bool(project.remote and location.remote) and not is_known
    ranks = []
    if is_known:
        depth = depth_below(f"/{project.subfolder}", f"/{location.subfolder}")
        ranks += [(0, depth, 2 if project.remote == location.remote else 3)] if depth is not None else []

    spellings = [(location.path, location.checkout, 0), (location.within(location.root), location.root, 1)]
    if location.is_local and location.remote.startswith("/"):
        # A clone of a folder on this computer.
        spellings.append((location.within(location.remote), location.remote, 3))
    for folder in project.folders:
        for path, top, order in spellings if location.checkout else spellings[:1]:
            if (depth := depth_below(folder, path)) is None:
                continue
            if not top or depth_below(top, folder) is not None:
                # Here, a changed remote is a renamed repository. Elsewhere, the same path can be anything.
                is_foreign = differs and not location.is_local and folder == project.path
                ranks += [] if is_foreign else [(0, depth, 4 if differs else order)]
            elif order < 3 and project.includes_nested:
                ranks.append((1, depth, order))
    return min(ranks, default=None)


def _save_news(*, project_id: str, old: dict[str, str], new: dict[str, Any]) -> None:
    """Unless the user has changed the project meanwhile."""
    # The memory's row first, as every other writer takes it.
    Memory.objects.filter(projects=UUID(project_id)).update(revision=F("revision") + 1)
    Project.objects.filter(pk=project_id, **old).update(**new)


def unsaved_project(memory: Memory, path: str, remote: str = "") -> Project:
    """Stands for the project that a folder would become."""
    return Project(memory=memory, name=path.rpartition("/")[2] or path, path=path, remote=remote)

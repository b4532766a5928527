"""Where the notes of each project that a file names should go."""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NotRequired, TypedDict

from django.conf import settings

from memoryapp import limits
from memoryapp.errors import Code, Refusal
from memoryapp.formats.memories.auto_memory import slug_for
from memoryapp.memory.locating import locate
from memoryapp.memory.paths import clean_path, clean_remote, is_absolute
from memoryapp.memory.projects import add_project, current_projects, find_project, project_for_path
from memoryapp.models import Memory, Project
from memoryapp.text import fold

GLOBAL, NEW, UNCHOSEN = "global", "new", "unchosen"


class Group(TypedDict):
    """Notes that the file keeps together. Only the group without a name belongs to no project."""

    name: str
    path: str
    repository: NotRequired[str]
    # GLOBAL, NEW, UNCHOSEN, or a project's id.
    target: str


def suggested_group(*, projects: list[Project], name: str, path: str, repository: str = "") -> Group:
    if not name:
        return Group(name="", path="", target=GLOBAL)
    path = clean_path(path or _folder_of_slug(name))
    if path := path if is_absolute(path) else "":
        matches = [project for project in projects if project.path == path]
    else:
        by_slug = [project for project in projects if project.path and slug_for(project.path) == name]
        named = [project for project in projects if fold(project.name) == fold(_project_name(name))]
        matches = by_slug if len(by_slug) == 1 else sorted(named, key=lambda project: project.path)
    # On another computer, or in another clone, only the remote is the same.
    repository = repository or locate(path).repository
    matches = matches or [project for project in projects if repository and project.repository == repository]
    return Group(name=name, path=path, repository=repository, target=str(matches[0].pk) if matches else NEW)


def is_removed_here(*, memory: Memory, group: Group) -> bool:
    """Whether making its project would bring a removed one back, and have that one's notes sent again."""
    if group["target"] != NEW:
        return False
    removed = memory.projects.exclude(removed_at=None).filter(notes__in=memory.notes.live()).distinct()
    return any(
        (project.path and project.path == group["path"])
        or (project.remote and project.repository == group.get("repository"))
        for project in removed
    )


def group_at(*, memory: Memory, path: str) -> Group:
    """The project of a folder. It is made only when notes go into it."""
    project, location = find_project(memory=memory, path=path), locate(path)
    return Group(
        name="",
        path=location.root or location.path,
        repository=location.remote,
        target=str(project.pk) if project else NEW,
    )


def make_project(*, memory: Memory, group: Group) -> Project:
    if not group["name"] and not group["path"]:
        raise Refusal(Code.CONFLICT, "The project that you chose was removed. Choose where the notes go.")
    if not group["name"]:
        return project_for_path(memory=memory, path=group["path"])
    is_slug = group["name"] == slug_for(group["path"])
    name = "" if is_slug else _project_name(group["name"])
    for project in current_projects(memory).filter(path=group["path"]):
        if project.path or fold(project.name) == fold(name):
            return project
    address, _, subfolder = group.get("repository", "").partition("//")
    remote = clean_remote(address, strict=False)
    for project in current_projects(memory).filter(remote=remote, subfolder=subfolder) if remote else ():
        if is_slug:
            return project
    return add_project(
        memory=memory, name=name, path=group["path"], remote=remote, subfolder=subfolder[: limits.PATH_LENGTH]
    )


def _project_name(name: str) -> str:
    return name[-limits.PROJECT_NAME_LENGTH :].strip()


def _folder_of_slug(slug: str) -> str:
    """A slug loses the difference between `tea-room` and `tea/room`, so only a sole match counts."""
    if settings.TEAM_MODE or not slug.startswith("-"):
        return ""
    found = list(_folders_below(Path("/"), slug))
    return str(found[0]) if len(found) == 1 else ""


def _folders_below(folder: Path, rest: str) -> Iterator[Path]:
    with suppress(OSError), os.scandir(folder) as entries:
        for entry in entries:
            step = "-" + slug_for(entry.name)
            if rest == step and entry.is_dir():
                yield Path(entry.path)
            elif rest.startswith(step + "-"):
                yield from _folders_below(Path(entry.path), rest.removeprefix(step))

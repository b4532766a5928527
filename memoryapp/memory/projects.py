"""Adding, changing and removing projects."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any, TypedDict, Unpack
from uuid import UUID

from django.db.models import QuerySet
from django.utils import timezone

from memoryapp import limits
from memoryapp.context.admission import note_recording_switch
from memoryapp.errors import Code, Refusal
from memoryapp.memory.budget import MAKE_ROOM, guarding_budget
from memoryapp.memory.locating import locate, nearest, project_in
from memoryapp.memory.locking import locked, touch
from memoryapp.memory.paths import clean_folder, clean_remote
from memoryapp.memory.validation import required_line
from memoryapp.models import Memory, Project
from memoryapp.text import fold, is_blank, shorten


class ProjectFields(TypedDict, total=False):
    name: str
    path: str
    other_paths: list[str]
    remote: str
    subfolder: str
    includes_nested: bool
    recording: bool


def current_projects(memory: Memory) -> QuerySet[Project]:
    return memory.projects.current()


def get_project(*, memory: Memory, project_id: UUID) -> Project:
    """A project, removed or not."""
    if project := memory.projects.filter(pk=project_id).first():
        return project
    raise Refusal(Code.NOT_FOUND, "There is no such project.", field="project")


def find_project(*, memory: Memory, path: str, remote: str = "") -> Project | None:
    """`remote` comes from a client on another computer, where `path` is the top of a checkout."""
    return project_in(memory, locate(path, remote=remote))


def project_at(*, memory: Memory, path: str) -> Project:
    if project := find_project(memory=memory, path=path):
        return project
    raise Refusal(Code.NOT_FOUND, f"{shorten(path, 200)} belongs to no project.", field="project")


def project_for_path(*, memory: Memory, path: str, remote: str = "") -> Project:
    """The path's project, made at its git root (or else at the path itself) if it has none."""
    with locked(memory):
        location = locate(path, remote=remote)
        if project := project_in(memory, location):
            return project
        path = location.root or location.path
        if location.remote and any(path in project.folders for project in current_projects(memory)):
            # On another computer, this path is another repository's.
            return add_project(
                memory=memory, name=_name_from(memory, location.remote), remote=location.remote
            )
        return add_project(memory=memory, path=path, remote=location.remote)


def add_project(*, memory: Memory, **fields: Unpack[ProjectFields]) -> Project:
    """Adding the folder or the remote of a removed project brings that project back, with its notes."""
    with locked(memory):
        project = Project(memory=memory)
        _set(project, fields)
        removed = memory.projects.exclude(removed_at=None)
        same_folder = removed.filter(path=project.path).exclude(path="")
        same_remote = removed.filter(remote=project.remote, subfolder=project.subfolder).exclude(remote="")
        if earlier := same_folder.last() or same_remote.last():
            project, earlier.removed_at = earlier, None
            _set(project, {name: value for name, value in fields.items() if value not in ("", [])})
        if is_blank(project.name) and (project.path or project.remote):
            project.name = _name_from(memory, project.path or project.remote)
        return _save(project)


def edit_project(*, project: Project, **fields: Unpack[ProjectFields]) -> Project:
    """Change the given fields alone. With a new folder, or an emptied remote, the remote is read afresh."""
    with locked(project.memory):
        project = get_project(memory=project.memory, project_id=project.pk)
        _set(project, fields)
        return _save(project)


def remove_project(*, project: Project) -> Project:
    """Its notes stay, and are sent nowhere."""
    return _set_removed(project, removed=True)


def restore_project(*, project: Project) -> Project:
    return _set_removed(project, removed=False)


def _set_removed(project: Project, *, removed: bool) -> Project:
    with locked(project.memory):
        project = get_project(memory=project.memory, project_id=project.pk)
        project.removed_at = (project.removed_at or timezone.now()) if removed else None
        return _save(project)


def _set(project: Project, fields: Mapping[str, Any]) -> None:
    old_path, old_others, old_remote = project.path, project.other_paths, project.remote
    for name, value in fields.items():
        setattr(project, name, value)
    if "path" in fields:
        project.path = old_path if project.path == old_path else clean_folder(project.path)
    if len(project.other_paths) > limits.OTHER_FOLDERS:
        message = f"A project can have {limits.OTHER_FOLDERS} other folders."
        raise Refusal(Code.LIMIT_REACHED, message, field="other_paths")
    others = dict.fromkeys(
        path if path in old_others else clean_folder(path, field="other_paths")
        for path in project.other_paths
    )
    project.other_paths = [path for path in others if path not in ("", project.path)]
    project.remote = clean_remote(project.remote)
    if project.remote != old_remote:
        project.former_remotes = []
    if project.remote and project.remote != old_remote:
        own = locate(project.path)
        project.subfolder = own.subfolder if own.remote == project.remote else fields.get("subfolder", "")
    elif project.path != old_path or not project.remote:
        own = locate(project.path)
        # A folder that is not on this computer says nothing about the remote.
        if own.is_local or not project.remote:
            project.remote, project.subfolder = own.remote, own.subfolder if own.remote else ""


def _save(project: Project) -> Project:
    memory = project.memory
    project.name = required_line(project.name, limits.PROJECT_NAME_LENGTH, field="name")
    for other in [] if project.removed_at else current_projects(memory).exclude(pk=project.pk):
        if shared := set(project.folders) & set(other.folders):
            message = f"That folder already belongs to the project “{other.name}”."
            raise Refusal(Code.DUPLICATE, message, field="path" if project.path in shared else "other_paths")
        if not (project.path or other.path) and fold(other.name) == fold(project.name):
            message = f"You already have a project called “{other.name}”. Choose another name."
            raise Refusal(Code.DUPLICATE, message, field="name")
    before = memory.projects.filter(pk=project.pk).first()
    with guarding_budget(memory, way_out=MAKE_ROOM):
        project.save()
    note_recording_switch(project, before=before)
    _take_in_sessions(project)
    touch(memory)
    return project


def _take_in_sessions(project: Project) -> None:
    """Those that were recorded in its folders while these belonged to no project."""
    projects = sorted(current_projects(project.memory), key=lambda each: each.created_at)
    sessions = project.memory.conversations.filter(project=None)
    for folder in set(sessions.filter(log__folder__gt="").values_list("log__folder", flat=True)):
        # A log's folder may be no valid path here.
        with suppress(Refusal):
            if nearest(projects, locate(folder)) == project:
                sessions.filter(log__folder=folder).update(project=project)


def _name_from(memory: Memory, path: str) -> str:
    """The folder's name, with as many of its parents as it takes to stand apart."""
    taken = {fold(name) for name in current_projects(memory).values_list("name", flat=True)}
    folders = path.strip("/").split("/")
    names = ("/".join(folders[-count:]) for count in range(1, len(folders) + 1))
    return next((name for name in names if name and fold(name) not in taken), path)[
        -limits.PROJECT_NAME_LENGTH :
    ]

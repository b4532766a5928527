"""Projects, and which one a folder belongs to."""

from uuid import UUID

from django.db.models import QuerySet
from django.utils import timezone

from memoryapp import limits
from memoryapp.errors import Code, Refusal
from memoryapp.memory.budget import MAKE_ROOM, guarding_budget
from memoryapp.memory.locking import locked, touch
from memoryapp.memory.paths import clean_path, depth_below, git_root, in_main_checkout
from memoryapp.memory.validation import required_line
from memoryapp.models import Memory, Project
from memoryapp.text import fold, is_blank


def current_projects(memory: Memory) -> QuerySet[Project]:
    return memory.projects.current()


def get_project(*, memory: Memory, project_id: UUID) -> Project:
    """A project, removed or not."""
    if project := memory.projects.filter(pk=project_id).first():
        return project
    raise Refusal(Code.NOT_FOUND, "There is no such project.", field="project")


def find_project(*, memory: Memory, path: str) -> Project | None:
    """The project whose folder is nearest above the path, looking through git worktrees."""
    path = clean_path(path)
    if not path:
        return None
    spellings = list(dict.fromkeys([path, in_main_checkout(path)]))
    matches = [
        (depth, order, project)
        for project in current_projects(memory).exclude(path="")
        for order, spelling in enumerate(spellings)
        if (depth := depth_below(project.path, spelling)) is not None
    ]
    return min(matches, key=lambda match: match[:2])[2] if matches else None


def project_for_path(*, memory: Memory, path: str) -> Project:
    """The path's project, made at its git root (or else at the path itself) if it has none."""
    with locked(memory):
        if project := find_project(memory=memory, path=path):
            return project
        path = clean_path(path)
        return add_project(memory=memory, path=git_root(path) or path)


def add_project(*, memory: Memory, name: str = "", path: str = "") -> Project:
    """Adding the folder of a removed project brings that project back, with its notes."""
    path = clean_path(path)
    with locked(memory):
        removed = memory.projects.filter(path=path).exclude(path="").exclude(removed_at=None).last()
        project = removed or Project(memory=memory, path=path)
        if is_blank(name) and path:
            name = project.name or _name_from(memory, path)
        project.name, project.removed_at = _clean_name(name), None
        return _save(project)


def edit_project(*, project: Project, name: str | None = None, path: str | None = None) -> Project:
    with locked(project.memory):
        project = get_project(memory=project.memory, project_id=project.pk)
        if name is not None:
            project.name = _clean_name(name)
        if path is not None:
            project.path = clean_path(path)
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


def _save(project: Project) -> Project:
    memory = project.memory
    if not project.removed_at:
        for other in current_projects(memory).filter(path=project.path).exclude(pk=project.pk):
            if project.path:
                message = f"That folder already belongs to the project “{other.name}”."
                raise Refusal(Code.DUPLICATE, message, field="path")
            if fold(other.name) == fold(project.name):
                message = f"You already have a project called “{other.name}”. Choose another name."
                raise Refusal(Code.DUPLICATE, message, field="name")
    with guarding_budget(memory, way_out=MAKE_ROOM):
        project.save()
    touch(memory)
    return project


def _clean_name(name: str) -> str:
    return required_line(name, limits.PROJECT_NAME_LENGTH, field="name")


def _name_from(memory: Memory, path: str) -> str:
    """The folder's name, with as many of its parents as it takes to stand apart."""
    taken = {fold(name) for name in current_projects(memory).values_list("name", flat=True)}
    folders = path.strip("/").split("/")
    names = ("/".join(folders[-count:]) for count in range(1, len(folders) + 1))
    return next((name for name in names if name and fold(name) not in taken), path)[
        -limits.PROJECT_NAME_LENGTH :
    ]

from uuid import UUID

from ninja import Query, Router, Status
from pydantic import BaseModel

from memoryapp.api.rest.auth import ApiRequest
from memoryapp.api.rest.errors import REFUSALS
from memoryapp.api.rest.shapes import Input, Page, Paging
from memoryapp.memory import projects
from memoryapp.memory.locking import locked
from memoryapp.models import Project

router = Router(tags=["projects"])


class ProjectOut(BaseModel):
    id: UUID
    name: str
    path: str
    removed: bool


class ProjectIn(Input):
    read_only = frozenset({"id", "removed"})

    name: str | None = None
    path: str | None = None


class ProjectPatch(ProjectIn):
    read_only = frozenset({"id"})

    removed: bool | None = None


def show_project(project: Project) -> ProjectOut:
    return ProjectOut(id=project.pk, name=project.name, path=project.path, removed=bool(project.removed_at))


@router.get("/projects", response={200: Page[ProjectOut], **REFUSALS})
def list_projects(request: ApiRequest, paging: Query[Paging]) -> Page[ProjectOut]:
    return paging.page_of(request.memory.projects.all(), show_project)


@router.post("/projects", response={201: ProjectOut, **REFUSALS})
def add_project(request: ApiRequest, body: ProjectIn) -> Status[ProjectOut]:
    """Give a name, a path, or both."""
    project = projects.add_project(memory=request.memory, name=body.name or "", path=body.path or "")
    return Status(201, show_project(project))


@router.patch("/projects/{project_id}", response={200: ProjectOut, **REFUSALS})
def edit_project(request: ApiRequest, project_id: UUID, body: ProjectPatch) -> ProjectOut:
    with locked(request.memory):
        project = projects.get_project(memory=request.memory, project_id=project_id)
        project = projects.edit_project(project=project, name=body.name, path=body.path)
        if body.removed is not None:
            project = (projects.remove_project if body.removed else projects.restore_project)(project=project)
    return show_project(project)


@router.delete("/projects/{project_id}", response={204: None, **REFUSALS})
def remove_project(request: ApiRequest, project_id: UUID) -> Status[None]:
    """Its notes stay, and are sent nowhere."""
    projects.remove_project(project=projects.get_project(memory=request.memory, project_id=project_id))
    return Status(204, None)

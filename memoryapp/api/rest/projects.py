from typing import Any
from uuid import UUID

from ninja import Query, Router, Status
from pydantic import BaseModel, Field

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
    other_paths: list[str]
    remote: str
    includes_nested: bool
    recording: bool
    removed: bool


class ProjectIn(Input):
    read_only = frozenset({"id", "removed"})

    name: str | None = None
    path: str | None = None
    other_paths: list[str] | None = None
    remote: str | None = Field(None, description="In any spelling. By default it is read from the folder.")
    includes_nested: bool | None = Field(None, description="Whether separate repositories below it count.")
    recording: bool | None = Field(None, description="Whether outside agents' sessions in it are recorded.")

    def given(self) -> dict[str, Any]:
        return self.model_dump(include=set(ProjectIn.model_fields), exclude_none=True)


class ProjectPatch(ProjectIn):
    read_only = frozenset({"id"})

    removed: bool | None = None


def show_project(project: Project) -> ProjectOut:
    plain = {
        name: getattr(project, name) for name in ("id", "name", "path", "other_paths", "remote", "recording")
    }
    return ProjectOut(**plain, includes_nested=project.includes_nested, removed=bool(project.removed_at))


@router.get("/projects", response={200: Page[ProjectOut], **REFUSALS})
def list_projects(request: ApiRequest, paging: Query[Paging]) -> Page[ProjectOut]:
    return paging.page_of(request.memory.projects.all(), show_project)


@router.post("/projects", response={201: ProjectOut, **REFUSALS})
def add_project(request: ApiRequest, body: ProjectIn) -> Status[ProjectOut]:
    """Give a name, a path or a remote."""
    project = projects.add_project(memory=request.memory, **body.given())
    return Status(201, show_project(project))


@router.patch("/projects/{project_id}", response={200: ProjectOut, **REFUSALS})
def edit_project(request: ApiRequest, project_id: UUID, body: ProjectPatch) -> ProjectOut:
    with locked(request.memory):
        project = projects.get_project(memory=request.memory, project_id=project_id)
        project = projects.edit_project(project=project, **body.given())
        if body.removed is not None:
            project = (projects.remove_project if body.removed else projects.restore_project)(project=project)
    return show_project(project)


@router.delete("/projects/{project_id}", response={204: None, **REFUSALS})
def remove_project(request: ApiRequest, project_id: UUID) -> Status[None]:
    """Its notes stay, and are sent nowhere."""
    projects.remove_project(project=projects.get_project(memory=request.memory, project_id=project_id))
    return Status(204, None)

"""Requests name a project by path or id, and a category by name or id."""

from typing import Any
from uuid import UUID

from pydantic import Field

from memoryapp.api.rest.shapes import Input
from memoryapp.errors import Code, Refusal
from memoryapp.memory.categories import category_named, get_category
from memoryapp.memory.projects import find_project, get_project, project_for_path
from memoryapp.models import Memory, Project
from memoryapp.text import is_blank


class PlaceIn(Input):
    category: str | None = Field(None, description="The name of a category that exists.")
    category_id: UUID | None = None
    project: str | None = Field(None, description="A path; a new one makes a project. Null is Global.")
    project_id: UUID | None = None


def known_project(memory: Memory, path: str | None, project_id: UUID | None) -> Project | None:
    if project_id:
        return get_project(memory=memory, project_id=project_id)
    return find_project(memory=memory, path=path) if path else None


def chosen_places(memory: Memory, body: PlaceIn, *, make_project: bool = True) -> dict[str, Any]:
    """The category and project, as far as the body names them. A project that is not made is left out."""
    places: dict[str, Any] = {}
    if body.category_id:
        places["category"] = get_category(memory=memory, category_id=body.category_id)
    if body.category:
        _choose(places, "category", category_named(memory=memory, name=body.category))
    if body.project_id:
        places["project"] = get_project(memory=memory, project_id=body.project_id)
    path = "" if is_blank(body.project or "") else body.project
    if path and not (body.project_id and places["project"].path == path):
        project = (project_for_path if make_project else find_project)(memory=memory, path=path)
        if project is None and not body.project_id:
            return _with_cleared(places, body, ["category"])
        _choose(places, "project", project)
    return _with_cleared(places, body, ["category", "project"])


def _choose(places: dict[str, Any], name: str, row: object) -> None:
    if places.setdefault(name, row) != row:
        raise Refusal(Code.INVALID, f"'{name}' and '{name}_id' disagree. Give one of them.", field=name)


def _with_cleared(places: dict[str, Any], body: PlaceIn, names: list[str]) -> dict[str, Any]:
    mentioned = [name for name in names if body.model_fields_set & {name, f"{name}_id"}]
    return dict.fromkeys(mentioned) | places

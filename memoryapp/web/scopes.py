"""How projects are named wherever one is picked."""

from collections.abc import Collection

from memoryapp.models import Project
from memoryapp.text import fold


def project_label(project: Project, among: Collection[Project]) -> str:
    """Its name, and its folder where another has that name too."""
    has_namesake = any(other != project and fold(other.name) == fold(project.name) for other in among)
    label = f"{project.name} ({project.path})" if has_namesake and project.path else project.name
    return f"{label} (removed)" if project.removed_at else label


def project_choices(projects: Collection[Project]) -> list[tuple[str, str]]:
    return [(str(project.pk), project_label(project, projects)) for project in projects]

"""Which part of the Memory page an address shows."""

from dataclasses import dataclass, replace
from typing import Literal, Self, TypeVar
from urllib.parse import urlencode

from django.http import QueryDict
from django.urls import reverse

from memoryapp.memory.categories import live_categories
from memoryapp.memory.listing import ANY, NoteFilter, Order, State, Unfiltered
from memoryapp.models import Category, Kind, Memory, Project, Source
from memoryapp.text import storable

Row = TypeVar("Row", Category, Project)
Section = Literal["scope", "uncategorised", "category", "everywhere", "deleted"]
NAMED_SECTIONS: dict[str, Section] = {name: name for name in ("uncategorised", "everywhere", "deleted")}
FIRST_PROJECT = "first"
AGENT = "agent:"


@dataclass(frozen=True)
class Place:
    # The Project tab can be open without a project, when there are none yet.
    in_projects: bool = False
    project: Project | None = None
    section: Section = "scope"
    category: Category | None = None
    query: str = ""
    kind: str = ""
    source: str = ""
    # Chosen in the same list as the source, as AGENT and its name.
    agent: str = ""
    state: str = ""
    order: str = ""

    @classmethod
    def read(cls, memory: Memory, parameters: QueryDict) -> Self:
        """What no longer exists is dropped, so that a stale tab or bookmark still shows something."""
        project = None
        if "project" in parameters:
            projects = sorted(memory.projects.all(), key=lambda project: project.removed_at is not None)
            project = _with_id(projects, parameters.get("project")) or next(iter(projects), None)
        category = None
        if "category" in parameters:
            category = _with_id(list(live_categories(memory)), parameters.get("category"))
        kind, source = parameters.get("kind", ""), parameters.get("source", "")
        state, order = parameters.get("state", ""), parameters.get("sort", "")
        return cls(
            in_projects="project" in parameters,
            project=project,
            section="category" if category else NAMED_SECTIONS.get(parameters.get("show", ""), "scope"),
            category=category,
            query=parameters.get("q", "").strip(),
            kind=kind if kind in Kind.values else "",
            source=source if source in Source.values else "",
            agent=storable(source.removeprefix(AGENT)) if source.startswith(AGENT) else "",
            state=state if state in State.values else "",
            order=order if order in Order.values else "",
        )

    @property
    def is_scoped(self) -> bool:
        """False where the list holds notes from all projects."""
        return self.section == "scope"

    @property
    def lacks_project(self) -> bool:
        return self.is_scoped and self.in_projects and self.project is None

    @property
    def is_filtered(self) -> bool:
        return bool(self.query or self.kind or self.source or self.agent or self.state)

    @property
    def choices_made(self) -> int:
        """Under Filter."""
        return sum(map(bool, (self.kind, self.source or self.agent, self.state, self.order)))

    @property
    def note_filter(self) -> NoteFilter:
        category: Category | Unfiltered | None = self.category or ANY
        return NoteFilter(
            query=self.query,
            project=self.project if self.is_scoped else ANY,
            category=None if self.section == "uncategorised" else category,
            kind=self.kind,
            source=self.source,
            agent=self.agent,
            state=self.state,
            order=self.order,
            deleted=self.section == "deleted",
        )

    @property
    def parameters(self) -> dict[str, str]:
        project = str(self.project.pk) if self.project else FIRST_PROJECT
        values = {
            "project": project if self.in_projects else "",
            "category": str(self.category.pk) if self.category else "",
            "show": self.section if self.section in NAMED_SECTIONS else "",
            "q": self.query,
            "kind": self.kind,
            "source": AGENT + self.agent if self.agent else self.source,
            "state": self.state,
            "sort": self.order,
        }
        return {name: value for name, value in values.items() if value}

    @property
    def query_string(self) -> str:
        return urlencode(self.parameters)

    @property
    def url(self) -> str:
        return reverse("memory", query=self.parameters)

    @property
    def unfiltered(self) -> Self:
        return replace(self, query="", kind="", source="", agent="", state="", order="")

    @property
    def everywhere(self) -> Self:
        return replace(self, section="everywhere", category=None)

    def showing(self, section: Section, category: Category | None = None) -> Self:
        return replace(self.unfiltered, section=section, category=category)


def place_of(project: Project | None) -> Place:
    return Place(in_projects=project is not None, project=project)


def _with_id(rows: list[Row], wanted: str | None) -> Row | None:
    return next((row for row in rows if str(row.pk) == wanted), None)

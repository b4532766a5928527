"""The tabs, category rows and budget meter around the list of notes."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple
from uuid import UUID

from django.db.models import Count

from memoryapp.clients.table import all_hooks, coding_agent_names, listed
from memoryapp.memory.budget import Meter, meter
from memoryapp.memory.categories import live_categories
from memoryapp.memory.locating import is_lost
from memoryapp.memory.merging import twins_of
from memoryapp.models import Category, Memory, Project, Role, Why
from memoryapp.providers.connections import active_model
from memoryapp.recall.appending import recall
from memoryapp.recall.pipeline import Recipient
from memoryapp.recall.selection import room_in
from memoryapp.text import counted
from memoryapp.web.memory.instruction_files import FileRow, instruction_files_in
from memoryapp.web.memory.place import Place, Section, place_of


class Counts(NamedTuple):
    by_project: Counter[UUID | None]
    by_category: Counter[UUID | None]


@dataclass(frozen=True)
class Row:
    url: str
    count: int
    is_current: bool
    category: Category | None = None
    project: Project | None = None


@dataclass(frozen=True)
class Squeeze:
    """A model or a client that has less room than the Every-message notes need."""

    name: str
    room: str
    left_out: int


@dataclass(frozen=True)
class Overview:
    memory: Memory
    place: Place

    @property
    def coding_agents(self) -> str:
        return listed(coding_agent_names().values(), "and")

    @cached_property
    def _counts(self) -> Counts:
        counts = Counts(Counter(), Counter())
        groups = self.memory.notes.live().order_by().values_list("project", "category")
        for project_id, category_id, count in groups.annotate(count=Count("*")):
            counts.by_project[project_id] += count
            counts.by_category[category_id] += count
        return counts

    @property
    def global_tab(self) -> Row:
        return Row(
            Place().url, self._counts.by_project[None], self.place.is_scoped and not self.place.in_projects
        )

    @cached_property
    def project_tab(self) -> Row:
        """It leads to the project being shown, or else to the one with the most notes."""
        no_project = Row(Place(in_projects=True).url, 0, False)
        row = max(self.projects, key=lambda row: (row.is_current, row.count), default=no_project)
        return replace(row, is_current=self.place.is_scoped and self.place.in_projects)

    @cached_property
    def projects(self) -> list[Row]:
        """Removed projects come last, and only while they hold notes."""
        by_project = self._counts.by_project
        return [
            Row(place_of(project).url, by_project[project.pk], project == self.place.project, project=project)
            for project in sorted(self.memory.projects.all(), key=lambda project: bool(project.removed_at))
            if not project.removed_at or by_project[project.pk] or project == self.place.project
        ]

    @property
    def is_new(self) -> bool:
        """Nothing is saved yet, and this is the page's first view."""
        return not self._counts.by_project.total() and self.place == Place()

    @property
    def notes_elsewhere(self) -> Row | None:
        """The page opens on Global, while a coding agent's first note usually goes to a project."""
        return self.project_tab if self.place == Place() and self.project_tab.count else None

    @cached_property
    def has_agents(self) -> bool:
        return self.memory.agents.filter(is_builtin=False, revoked_at=None).exclude(role=Role.OWNER).exists()

    @property
    def is_lost(self) -> bool:
        return self.place.project is not None and is_lost(self.place.project)

    @property
    def twins(self) -> list[Project]:
        return list(twins_of(self.place.project)) if self.place.project else []

    @cached_property
    def instruction_files(self) -> list[FileRow]:
        return instruction_files_in(self.place.project) if self.place.project else []

    @cached_property
    def all_notes(self) -> Row:
        return self._row("everywhere", self._counts.by_project.total())

    @cached_property
    def categories(self) -> list[Row]:
        return [
            self._row("category", self._counts.by_category[category.pk], category)
            for category in live_categories(self.memory)
        ]

    @cached_property
    def uncategorised(self) -> Row:
        return self._row("uncategorised", self._counts.by_category[None])

    @cached_property
    def deleted(self) -> Row:
        return self._row("deleted", self.memory.notes.recently_deleted().count())

    @cached_property
    def meter(self) -> Meter:
        return meter(memory=self.memory, project=self.place.project)

    @cached_property
    def squeezes(self) -> list[Squeeze]:
        if not self.meter.used:
            return []
        memory = self.memory
        found = []
        if (model := active_model(memory)) and model.window:
            left_out = self._left_out(window=model.window)
            found.append(Squeeze(model.name, counted(room_in(model.window), "token"), left_out))
        capped = {
            key: hooks for key, hooks in all_hooks().items() if hooks.context_cap and hooks.opening_room
        }
        hooked = memory.agents.filter(revoked_at=None, client__in=capped)
        for client, name in dict(hooked.values_list("client", "name")).items():
            hooks = capped[client]
            left_out = self._left_out(fits=hooks.with_room(hooks.opening_room).fits)
            found.append(
                Squeeze(name, counted(hooks.opening_room * hooks.context_cap, "character"), left_out)
            )
        return [squeeze for squeeze in found if squeeze.left_out]

    def _left_out(self, *, window: int | None = None, fits: Callable[[str], bool] | None = None) -> int:
        first = recall(
            Recipient(memory=self.memory, project=self.place.project, window=window), "", fits=fits
        )
        return first.left_out_counts.get(Why.NO_ROOM, 0)

    def _row(self, section: Section, count: int, category: Category | None = None) -> Row:
        there = self.place.showing(section, category)
        is_current = there == self.place.unfiltered
        return Row(there.url, count, is_current, category=category)

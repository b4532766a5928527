"""The tabs, category rows and budget meter around the list of notes."""

from collections import Counter
from dataclasses import dataclass, replace
from functools import cached_property
from uuid import UUID

from django.db.models import Count

from memoryapp.chat.connections import active_model
from memoryapp.memory.budget import Meter, meter
from memoryapp.memory.categories import live_categories
from memoryapp.models import Category, Memory, Project
from memoryapp.recall.ledger import crowded_out_of
from memoryapp.recall.selection import room_in

from .place import Place, Section, place_of


@dataclass(frozen=True)
class Row:
    url: str
    count: int
    is_current: bool
    category: Category | None = None
    project: Project | None = None


@dataclass(frozen=True)
class Squeeze:
    """The chat's model has less room than the Every-message notes need."""

    model: str
    room: int
    left_out: int


@dataclass(frozen=True)
class Overview:
    memory: Memory
    place: Place

    @cached_property
    def _counts(self) -> tuple[Counter[UUID | None], Counter[UUID | None], int]:
        """Live notes by project and by category, and this scope's without a category, in one query."""
        by_project: Counter[UUID | None] = Counter()
        by_category: Counter[UUID | None] = Counter()
        uncategorised = 0
        groups = self.memory.notes.live().order_by().values_list("project", "category")
        for project_id, category_id, count in groups.annotate(count=Count("*")):
            by_project[project_id] += count
            by_category[category_id] += count
            if category_id is None and project_id == self._project_id:
                uncategorised = count
        return by_project, by_category, uncategorised

    @property
    def _project_id(self) -> UUID | None:
        return self.place.project.pk if self.place.project else None

    @property
    def global_tab(self) -> Row:
        return Row(Place().url, self._counts[0][None], self.place.is_scoped and not self.place.in_projects)

    @cached_property
    def project_tab(self) -> Row:
        chosen = next((row for row in self.projects if row.is_current), next(iter(self.projects), None))
        row = chosen or Row(Place(in_projects=True).url, 0, False)
        return replace(row, is_current=self.place.is_scoped and self.place.in_projects)

    @cached_property
    def projects(self) -> list[Row]:
        """Removed projects come last, and only while they hold notes."""
        by_project = self._counts[0]
        return [
            Row(place_of(project).url, by_project[project.pk], project == self.place.project, project=project)
            for project in sorted(self.memory.projects.all(), key=lambda project: bool(project.removed_at))
            if not project.removed_at or by_project[project.pk] or project == self.place.project
        ]

    @cached_property
    def all_notes(self) -> Row:
        return self._row("scope", self._counts[0][self._project_id])

    @cached_property
    def categories(self) -> list[Row]:
        return [
            self._row("category", self._counts[1][category.pk], category)
            for category in live_categories(self.memory)
        ]

    @cached_property
    def uncategorised(self) -> Row:
        return self._row("uncategorised", self._counts[2])

    @cached_property
    def deleted(self) -> Row:
        return self._row("deleted", self.memory.notes.recently_deleted().count())

    @cached_property
    def meter(self) -> Meter:
        return meter(memory=self.memory, project=self.place.project)

    @cached_property
    def squeeze(self) -> Squeeze | None:
        model = active_model(self.memory)
        if not (model and model.window and self.meter.used):
            return None
        left_out = crowded_out_of(memory=self.memory, project=self.place.project, window=model.window)
        return Squeeze(model.name, room_in(model.window), len(left_out)) if left_out else None

    def _row(self, section: Section, count: int, category: Category | None = None) -> Row:
        there = self.place.showing(section, category)
        is_current = there == self.place.unfiltered
        return Row(there.url, 0 if there.lacks_project else count, is_current, category=category)

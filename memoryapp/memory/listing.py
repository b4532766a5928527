"""Lists of notes, filtered and searched in the same way for the page and the API."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum
from typing import Any
from uuid import UUID

from django.db.models import F, TextChoices

from memoryapp import limits
from memoryapp.memory.validation import within
from memoryapp.models import Category, Memory, Note, NoteQuerySet, Project, Role, Why
from memoryapp.models.notes import obstacles_on
from memoryapp.recall.search import matching_ids
from memoryapp.recall.snapshots import Snapshot
from memoryapp.text import is_blank, one_line


class Unfiltered(Enum):
    ANY = "any"


ANY = Unfiltered.ANY


class State(TextChoices):
    OFF = "off", "Switched off"
    EXPIRED = "expired", "Expired"
    REPLACED = "replaced", "Replaced"
    NEVER_SENT = "never_sent", "Never sent"


class Order(TextChoices):
    OLDEST = "oldest", "Oldest"
    LAST_SENT = "last_sent", "Last sent"
    SIZE = "size", "Largest"
    COST = "cost", "Most tokens spent"
    LEAST_USED = "least_used", "Least used"


_ORDERS: dict[str, list[Any]] = {
    Order.OLDEST: ["created_at"],
    Order.LAST_SENT: [F("last_sent_at").desc(nulls_last=True)],
    Order.SIZE: ["-tokens"],
    Order.COST: ["-tokens_spent", "-tokens"],
    # No message calls for a note that goes with every one, so those come last.
    Order.LEAST_USED: ["-send", "times_used", F("last_sent_at").asc(nulls_first=True), "-tokens"],
}


@dataclass(frozen=True)
class NoteFilter:
    """For project and category, None means the notes that have none."""

    query: str = ""
    project: Project | Unfiltered | None = ANY
    category: Category | Unfiltered | None = ANY
    kind: str = ""
    source: str = ""
    agent: str = ""
    state: str = ""
    order: str = ""
    deleted: bool = False
    only_searchable: bool = False


class RankedNotes:
    """Search results, best first. Like a queryset, it can be counted and sliced, and loads only the slice."""

    def __init__(self, notes: NoteQuerySet, ranked_ids: Sequence[UUID]) -> None:
        self._notes = notes
        self._ids = ranked_ids

    def __len__(self) -> int:
        return len(self._ids)

    def count(self) -> int:
        return len(self._ids)

    def __getitem__(self, part: slice) -> list[Note]:
        found = self._notes.in_bulk(self._ids[part])
        return [found[note_id] for note_id in self._ids[part] if note_id in found]


def filtered_notes(*, memory: Memory, wanted: NoteFilter) -> NoteQuerySet | RankedNotes:
    """Newest first, so that a card stays put when it is edited; or by rank, when there is a query."""
    if wanted.deleted:
        notes = memory.notes.recently_deleted().order_by("-deleted_at", "-id")
    else:
        notes = memory.notes.live().order_by("-created_at", "-id")
    if wanted.only_searchable:
        notes = notes.searchable()
    if wanted.project is not ANY:
        notes = notes.filter(project=wanted.project)
    if wanted.category is not ANY:
        notes = notes.filter(category=wanted.category)
    if wanted.kind:
        notes = notes.filter(kind=wanted.kind)
    if wanted.source:
        notes = notes.filter(source=wanted.source)
    if wanted.agent:
        notes = notes.filter(agent_name__iexact=one_line(wanted.agent))
    if wanted.state == State.NEVER_SENT:
        notes = notes.filter(last_sent_at=None)
    elif wanted.state:
        notes = notes.filter(obstacles_on(memory.today())[Why(wanted.state)])
    if wanted.order:
        notes = notes.order_by(*_ORDERS[wanted.order], "-created_at", "-id")
    notes = notes.select_related("project", "category").with_obstacle()
    return notes if is_blank(wanted.query) else RankedNotes(notes, _ranked_ids(memory, notes, wanted))


def agent_names(memory: Memory) -> list[str]:
    names = memory.agents.exclude(role=Role.OWNER).order_by("name").values_list("name", flat=True)
    return list(dict.fromkeys(names))


def _ranked_ids(memory: Memory, notes: NoteQuerySet, wanted: NoteFilter) -> list[UUID]:
    def is_in_place(note: Snapshot) -> bool:
        return _allows(wanted.project, note.project_id) and _allows(wanted.category, note.category_id)

    query = within(one_line(wanted.query), limits.SEARCH_LENGTH, field="search")
    keep = None if wanted.project is ANY and wanted.category is ANY else is_in_place
    ranked = matching_ids(memory=memory, query=query, deleted=wanted.deleted, keep=keep)
    if wanted.order:
        matching = set(ranked)
        return [note_id for note_id in notes.values_list("pk", flat=True) if note_id in matching]
    if not (wanted.kind or wanted.source or wanted.agent or wanted.state or wanted.only_searchable):
        return ranked
    # The index does not hold these fields.
    kept = set(notes.order_by().values_list("pk", flat=True))
    return [note_id for note_id in ranked if note_id in kept]


def _allows(wanted: Project | Category | Unfiltered | None, row_id: UUID | None) -> bool:
    return wanted is ANY or row_id == (wanted.pk if wanted else None)

"""Lists of notes, filtered and searched in the same way for the page and the API."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum
from uuid import UUID

from memoryapp import limits
from memoryapp.memory.changes import in_chunks
from memoryapp.memory.validation import within
from memoryapp.models import Category, Memory, Note, NoteQuerySet, Project
from memoryapp.recall.search import matching_ids
from memoryapp.text import is_blank, one_line


class Unfiltered(Enum):
    ANY = "any"


ANY = Unfiltered.ANY


@dataclass(frozen=True)
class NoteFilter:
    """For project and category, None means the notes that have none."""

    query: str = ""
    project: Project | Unfiltered | None = ANY
    category: Category | Unfiltered | None = ANY
    kind: str = ""
    source: str = ""
    deleted: bool = False
    only_searchable: bool = False


class RankedNotes:
    """Search results, best first. Like a queryset, it can be counted and sliced, and loads only the slice."""

    def __init__(self, notes: NoteQuerySet, ranked_ids: Sequence[UUID]) -> None:
        self._notes = notes
        kept = {
            note_id
            for ids in in_chunks(ranked_ids)
            for note_id in notes.filter(pk__in=ids).order_by().values_list("pk", flat=True)
        }
        self._ids = [note_id for note_id in ranked_ids if note_id in kept]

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
    return searched(memory=memory, notes=notes, query=wanted.query, deleted=wanted.deleted)


def searched(
    *, memory: Memory, notes: NoteQuerySet, query: str, deleted: bool = False
) -> NoteQuerySet | RankedNotes:
    notes = notes.select_related("project", "category")
    if is_blank(query):
        return notes
    query = within(one_line(query), limits.SEARCH_LENGTH, field="search")
    return RankedNotes(notes, matching_ids(memory=memory, query=query, deleted=deleted))

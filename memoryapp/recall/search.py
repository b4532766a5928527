"""Finding notes: for agents, for the Memory page, and beside a proposal."""

from collections.abc import Sequence
from typing import NamedTuple
from uuid import UUID

from memoryapp.models import Memory, Note, Project

from .index import current_index


class Hit(NamedTuple):
    note: Note
    score: float


def search_notes(
    *,
    memory: Memory,
    query: str,
    project: Project | None = None,
    limit: int = 8,
    every_project: bool = False,
) -> list[Hit]:
    """Relevant notes that are on, best first, whatever their category's Auto-recall.

    The caller decides what Memory being off means, since forgetting works even then.
    """
    from .ranking import score

    with current_index(memory) as (index, _):
        reach = index.searchable_anywhere if every_project else index.scope(project and project.pk).searchable
        scores = score(index, query, among=index.live)
        slots = scores.best(reach & scores.relevant, limit)
        found = [(index.entry(slot).id, float(scores.values[slot])) for slot in slots]
    return _hits(memory, found)


def matching_ids(*, memory: Memory, query: str, deleted: bool = False) -> list[UUID]:
    """Every note that matches a search box, on or off and in any scope, best first."""
    from .ranking import score
    from .terms import plain

    with current_index(memory) as (index, _):
        among = index.held & ~index.live if deleted else index.live
        scores = score(index, query, among=among)
        words = plain(query).split()
        ranked = [index.entry(slot) for slot in scores.best(among, len(among))]
        literal = [entry.id for entry in ranked if all(word in plain(entry.wording) for word in words)]
        return literal or [index.entry(slot).id for slot in scores.best(among & scores.relevant, 20)]


def similar_notes(*, memory: Memory, text: str, include_deleted: bool = False, limit: int = 3) -> list[Hit]:
    """Notes in any scope that may say the same as the text, or the opposite."""
    from .ranking import score

    with current_index(memory) as (index, _):
        among = index.held if include_deleted else index.live
        scores = score(index, text, among=among)
        slots = scores.best(among & (scores.values > 0.4), limit)
        found = [(index.entry(slot).id, float(scores.values[slot])) for slot in slots]
    return _hits(memory, found)


def _hits(memory: Memory, found: Sequence[tuple[UUID, float]]) -> list[Hit]:
    notes = memory.notes.select_related("project", "category").in_bulk([note_id for note_id, _ in found])
    return [Hit(notes[note_id], score) for note_id, score in found if note_id in notes]

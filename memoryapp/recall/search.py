"""Finding notes: for agents, for the Memory page, and beside a proposal."""

from collections.abc import Callable, Sequence
from typing import NamedTuple
from uuid import UUID

from memoryapp.models import Memory, Note, Project
from memoryapp.recall.corpora import current_corpus
from memoryapp.recall.snapshots import Snapshot
from memoryapp.recall.status import current_embedder


class Hit(NamedTuple):
    note: Note
    # Higher is better. A search's scores lie between 0 and about 1, and compare only with each other.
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
    from memoryapp.recall.queries import queries_for
    from memoryapp.recall.ranking import score

    embedder = current_embedder()
    queries = queries_for(query, embedder)
    project_id = project.pk if project else None
    with current_corpus(memory, embedder) as (corpus, _):
        scope = corpus.scope(project_id)
        reach = corpus.searchable_anywhere if every_project else scope.searchable
        scores = score(corpus, queries, among=reach, limit=limit, successors=scope.successors)
        slots = scores.best(reach & scores.relevant, limit)
        found = [(corpus.note(slot).id, float(scores.evidence[slot])) for slot in slots]
    return _hits(memory, sorted(found, key=lambda pair: -pair[1]))


def matching_ids(
    *, memory: Memory, query: str, deleted: bool = False, keep: Callable[[Snapshot], bool] | None = None
) -> list[UUID]:
    """Every note that matches a search box, on or off and in any scope, best first."""
    from memoryapp.recall.matching import close_in_meaning, holding_every_word

    embedder = current_embedder()
    with current_corpus(memory, embedder) as (corpus, _):
        among = corpus.held & ~corpus.live if deleted else corpus.live
        slots = holding_every_word(corpus, query, among) or close_in_meaning(corpus, query, among, embedder)
        return [note.id for note in filter(keep, map(corpus.note, slots))]


def similar_notes(*, memory: Memory, text: str, include_deleted: bool = False, limit: int = 3) -> list[Hit]:
    """Notes in any scope that may say the same as the text, or the opposite. 1 is the same wording.

    A replaced note counts as a deleted one.
    """
    from memoryapp.recall.matching import most_similar

    embedder = current_embedder()
    with current_corpus(memory, embedder) as (corpus, _):
        similar = most_similar(
            corpus, text, corpus.held if include_deleted else corpus.current, embedder, limit
        )
        found = [(corpus.note(slot).id, likeness) for slot, likeness in similar]
    return _hits(memory, found)


def alike_notes(*, memory: Memory, note_ids: Sequence[UUID]) -> list[tuple[UUID, UUID, float]] | None:
    """For each note that could be found, those most like it in its scope. None until they are embedded."""
    from memoryapp.recall.matching import most_alike

    pairs = []
    # The corpus is let go between notes, so that no message waits for this.
    for note_id in note_ids:
        with current_corpus(memory, current_embedder()) as (corpus, _):
            if (slot := corpus.slots.get(note_id)) is not None:
                if not corpus.embed_small_backlog(slot):
                    return None
                pairs += [
                    (note_id, corpus.note(other).id, alike) for other, alike in most_alike(corpus, slot)
                ]
    return pairs


def warm_up(memory: Memory) -> None:
    search_notes(memory=memory, query="notes")


def _hits(memory: Memory, found: Sequence[tuple[UUID, float]]) -> list[Hit]:
    notes = memory.notes.select_related("project", "category").in_bulk([note_id for note_id, _ in found])
    return [Hit(notes[note_id], score) for note_id, score in found if note_id in notes]

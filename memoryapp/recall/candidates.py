"""The notes that a message could be given, before anything is fitted to a budget."""

from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass, field
from typing import NamedTuple
from uuid import UUID

from memoryapp.models import Memory, Project, Why
from memoryapp.recall.entries import Entry
from memoryapp.recall.index import current_index
from memoryapp.recall.status import Mode, current_embedder

NEAREST_MISSES = 10


class LeftOut(NamedTuple):
    note: Entry
    why: Why


@dataclass
class Candidates:
    budget: int
    mode: Mode
    memory_is_on: bool = True
    always: list[Entry] = field(default_factory=list)
    # Best first, and no more than the recall limit.
    relevant: list[Entry] = field(default_factory=list)
    # Those of the notes already in the context that are still on and in reach, each with the reason that
    # it is counted under, should it not be a candidate.
    in_context: dict[UUID, LeftOut] = field(default_factory=dict)
    misses: list[LeftOut] = field(default_factory=list)
    # Why each of the other notes is not a candidate.
    counts: Counter[Why] = field(default_factory=Counter)

    @property
    def still_sendable(self) -> dict[UUID, Entry]:
        return {note.id: note for note, why in self.in_context.values() if why != Why.AUTO_RECALL_OFF}


def find_candidates(
    *,
    memory: Memory,
    message: str,
    project: Project | None,
    earlier: str = "",
    in_context: Collection[UUID] = (),
) -> Candidates:
    from memoryapp.recall.queries import queries_for
    from memoryapp.recall.ranking import score

    embedder = current_embedder()
    mode: Mode = "hybrid" if embedder else "keyword"
    queries = queries_for(message, embedder, earlier=earlier)
    project_id = project.pk if project else None
    with current_index(memory, embedder) as (index, state):
        if not state.enabled:
            counts = Counter({Why.MEMORY_OFF: int(index.live.sum())})
            return Candidates(budget=state.budget, mode=mode, memory_is_on=False, counts=counts)

        scope = index.scope(project_id)
        found = Candidates(state.budget, mode, always=scope.always, counts=scope.counts.copy())
        scores = score(index, queries, among=scope.rankable, limit=state.recall_limit)
        relevant = scope.rankable & scores.relevant
        chosen = scores.best(relevant, state.recall_limit)
        found.relevant = [index.entry(slot) for slot in chosen]
        found.counts[Why.NOT_RELEVANT] -= int(relevant.sum())
        relevant[chosen] = False
        found.counts[Why.LIMIT] = int(relevant.sum())

        def passed_over(slot: int) -> LeftOut:
            note = index.entry(slot)
            rank = Why.LIMIT if relevant[slot] else Why.NOT_RELEVANT
            return LeftOut(note, index.obstacle(note, project_id) or rank)

        missed = (scope.rankable & (scores.values > 0)) | (index.live & ~scope.sendable & scores.relevant)
        missed[chosen] = False
        found.misses = [passed_over(slot) for slot in scores.best(missed, NEAREST_MISSES)]
        for note_id in in_context:
            if (slot := index.slots.get(note_id)) is not None and scope.searchable[slot]:
                found.in_context[note_id] = passed_over(slot)
    return found

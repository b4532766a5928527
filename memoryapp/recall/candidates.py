"""The notes that a message could be given, before anything is fitted to a budget."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence, Set
from dataclasses import dataclass, field
from typing import NamedTuple
from uuid import UUID

from memoryapp.formats.file_patterns import matches_any
from memoryapp.models import Memory, Project, Send, Why
from memoryapp.models.receipts import Ground
from memoryapp.recall.corpora import current_corpus
from memoryapp.recall.snapshots import Snapshot, current_state
from memoryapp.recall.status import Mode, current_embedder

NEAREST_MISSES = 10


class LeftOut(NamedTuple):
    note: Snapshot
    why: Why
    # The instruction file that has it.
    file: str = ""


@dataclass
class Candidates:
    budget: int
    mode: Mode
    revision: int
    memory_is_on: bool = True
    index_is_on: bool = False
    always: list[Snapshot] = field(default_factory=list)
    # The rules for the files in use, then the relevant notes, best first and no more than the recall limit.
    called_for: list[Snapshot] = field(default_factory=list)
    # Why each of them is, where that is not its relevance.
    reasons: dict[UUID, Why] = field(default_factory=dict)
    grounds: dict[UUID, Ground] = field(default_factory=dict)
    # What an index could list, and the names of the categories that it goes by.
    listable: Sequence[Snapshot] = ()
    category_names: dict[UUID | None, str] = field(default_factory=dict)
    # Those of the notes already in the context that are still on and in reach, each with the reason that
    # it is counted under, should it not be a candidate.
    in_context: dict[UUID, LeftOut] = field(default_factory=dict)
    misses: list[LeftOut] = field(default_factory=list)
    in_files: list[LeftOut] = field(default_factory=list)
    # Why each of the other notes is not a candidate.
    counts: Counter[Why] = field(default_factory=Counter)

    @property
    def still_sendable(self) -> dict[UUID, Snapshot]:
        return {pk: each.note for pk, each in self.in_context.items() if each.why != Why.AUTO_RECALL_OFF}

    def still_searchable(self, ids: Set[UUID]) -> list[Snapshot]:
        return [each.note for pk, each in self.in_context.items() if pk in ids]

    def pass_over(self, present: Set[UUID]) -> None:
        """These stand whole in the index, so they are not sent again."""
        repeats = [LeftOut(note, Why.ALREADY_SENT) for note in self.called_for if note.id in present]
        self.called_for = [note for note in self.called_for if note.id not in present]
        self.misses[:0] = repeats
        self.counts[Why.ALREADY_SENT] += len(repeats)

    def why_sent(self, note: Snapshot) -> Why:
        return Why.ALWAYS if note.send == Send.ALWAYS else self.reasons.get(note.id, Why.RELEVANT)


def find_candidates(
    *,
    memory: Memory,
    message: str,
    project: Project | None,
    earlier: str = "",
    files: Collection[str] = (),
    home: Project | None = None,
    roams: bool = False,
    files_elsewhere: Mapping[UUID | None, Sequence[str]] = {},
    with_index: bool = False,
    instruction_files: Mapping[str, str] = {},
    in_context: Collection[UUID] = (),
    is_private: bool = False,
) -> Candidates:
    from memoryapp.recall.in_files import slots_in_files
    from memoryapp.recall.later import with_later_notes
    from memoryapp.recall.queries import queries_for, without_links
    from memoryapp.recall.ranking import score

    embedder = current_embedder()
    mode: Mode = "hybrid" if embedder else "keyword"
    if with_index and (unlinked := without_links(message)) != message and current_state(memory).index_enabled:
        message = unlinked
    queries = queries_for(message, embedder, earlier=earlier, today=memory.today())
    project_id, home_id = (each.pk if each else None for each in (project, home))
    with current_corpus(memory, embedder) as (corpus, state):
        if is_private:
            return Candidates(state.budget, mode, state.revision, memory_is_on=False)
        if not state.enabled:
            counts = Counter({Why.MEMORY_OFF: int(corpus.live.sum())})
            return Candidates(state.budget, mode, state.revision, memory_is_on=False, counts=counts)

        scope = corpus.scope(project_id, home_id)
        found = Candidates(state.budget, mode, state.revision, index_is_on=state.index_enabled)
        in_files = slots_in_files(corpus, scope, instruction_files)

        def lacking(notes: list[Snapshot]) -> list[Snapshot]:
            return [note for note in notes if corpus.slots[note.id] not in in_files] if in_files else notes

        found.always, found.counts = lacking(scope.always), scope.counts.copy()
        found.in_files = [LeftOut(corpus.note(slot), Why.IN_FILE, name) for slot, name in in_files.items()]
        found.counts[Why.IN_FILE] = len(in_files)
        found.counts[Why.NOT_RELEVANT] -= int(scope.rankable[list(in_files)].sum())
        rankable = scope.rankable.copy()
        rankable[list(in_files)] = False
        if state.index_enabled and (with_index or in_context):
            found.category_names = corpus.category_names(memory)
        scores = score(
            corpus, queries, among=scope.rankable, limit=state.recall_limit, successors=scope.successors
        )
        limit = state.recall_limit
        if with_index and state.index_enabled:
            # The agent can open the rest, so only what is sure is pushed.
            found.listable = lacking(scope.when_relevant)
            best, relevant = scores.sure.best(rankable, limit)
            found.grounds = {corpus.note(slot).id: scores.sure.ground(slot) for slot in best}
        else:
            relevant = rankable & scores.relevant
            best = scores.best(relevant, limit)
        rules = [
            note
            for owner, paths in [(project_id, files), *files_elsewhere.items()]
            for note in (corpus.scope(owner).for_files if paths else ())
            if matches_any(note.paths, paths)
        ]
        from_afar = len({note.id for note in rules if note.project_id not in (None, project_id, home_id)})
        found.counts.update({Why.OTHER_PROJECT: -from_afar, Why.NOT_RELEVANT: from_afar})
        best, later = with_later_notes(corpus, scope, best, scores.confidence, limit=limit)
        called_for = dict.fromkeys([*(corpus.slots[note.id] for note in rules), *best])
        chosen = [slot for slot in called_for if slot not in in_files]
        found.called_for = [corpus.note(slot) for slot in chosen]
        found.reasons = {corpus.note(slot).id: Why.LATER for slot in later if not relevant[slot]}
        found.reasons |= {note.id: Why.FILE for note in rules}
        relevant[chosen] = False
        found.counts[Why.LIMIT] = int(relevant.sum())
        found.counts[Why.NOT_RELEVANT] -= len(chosen) + found.counts[Why.LIMIT]

        def passed_over(slot: int) -> LeftOut:
            note = corpus.note(slot)
            if slot in in_files:
                return LeftOut(note, Why.IN_FILE, in_files[slot])
            rank = Why.LIMIT if relevant[slot] else Why.NOT_RELEVANT
            return LeftOut(note, corpus.obstacle(note, project_id, home_id) or rank)

        missed = (scope.rankable & (scores.values > 0)) | (corpus.live & ~scope.sendable & scores.relevant)
        missed[chosen] = False
        found.misses = [passed_over(slot) for slot in scores.best(missed, NEAREST_MISSES)]
        for note_id in in_context:
            if (slot := corpus.slots.get(note_id)) is None or not corpus.live[slot]:
                continue
            if scope.searchable[slot] or (
                roams and corpus.scope(corpus.note(slot).project_id).sendable[slot]
            ):
                found.in_context[note_id] = passed_over(slot)
    return found

"""The index that an agent is given: the id and title of each other note, or all of a brief one."""

from bisect import bisect_left
from collections.abc import Callable, Sequence, Set
from dataclasses import dataclass, field
from uuid import UUID

from memoryapp.formats.memory_block import Index, Title
from memoryapp.models import Memory
from memoryapp.recall.candidates import Candidates
from memoryapp.recall.ledger import IndexState, Placement, split_withdrawn
from memoryapp.recall.snapshots import Snapshot
from memoryapp.text import estimate_tokens

# No line of the index is shorter.
_LEAST_TOKENS = 3


@dataclass
class Listing:
    """The index in one request."""

    candidates: Candidates
    state: IndexState | None
    placements: list[Placement]
    notes: dict[UUID, Snapshot]
    dropped: list[UUID]
    added: list[Snapshot] = field(default_factory=list)
    # This request brings the index for the first time.
    is_first: bool = False

    @classmethod
    def standing(
        cls, candidates: Candidates, state: IndexState | None, placements: Sequence[Placement], *, room: int
    ) -> "Listing":
        """What is left of an earlier index, within `room` tokens."""
        notes = candidates.still_sendable if state and room else {}
        kept, withdrawn = split_withdrawn(placements, notes)
        listing = cls(candidates, state if notes else None, kept, notes, [each.note_id for each in withdrawn])
        while listing.placements and listing.tokens > room:
            cut = listing.placements[len(listing.placements) // 2 :]
            listing.dropped += [placement.note_id for placement in cut]
            del listing.placements[-len(cut) :]
        return listing

    def extend(
        self, memory: Memory, *, anchor: str, in_context: Set[UUID], room: int, fits: Callable[[Index], bool]
    ) -> None:
        """List the notes that the agent has not heard of, as far as `room` tokens and the client allow."""
        due = self._due(in_context)
        is_first = self.state is None

        def is_too_much(notes: Sequence[Snapshot], whole: Set[UUID] = frozenset()) -> bool:
            index = Index(self._titles(notes, whole), is_first, len(due) - len(notes) if is_first else 0)
            return estimate_tokens(index.render()) > room or not fits(index)

        most = min(len(due), room // _LEAST_TOKENS)
        brief = [note.id for note in due if note.is_brief] if most == len(due) else []
        self.added, whole = due, set(brief)
        if due and (most < len(due) or is_too_much(due, whole)):
            # Every title comes before any whole text.
            uses = dict(memory.notes.filter(times_used__gt=0).values_list("id", "times_used"))
            ranked = sorted(due, key=lambda note: (note.project_id is not None, uses.get(note.id, 0)))[::-1]
            most = most_within(most, lambda count: is_too_much(ranked[:count]))
            chosen = {note.id for note in ranked[:most]}
            self.added = [note for note in due if note.id in chosen]
            brief = [note.id for note in ranked if note.id in whole] if most == len(due) else []
            whole = set(brief[: most_within(len(brief), lambda count: is_too_much(due, set(brief[:count])))])
        self.notes = self.notes | {note.id: note for note in self.added}
        self.placements += [
            Placement(note.id, note.version, anchor, listed=True, whole=note.id in whole)
            for note in self.added
        ]
        if is_first and self.added:
            self.is_first = True
            self.state = IndexState(anchor=anchor, more=len(due) - most, revision=self.candidates.revision)

    def at(self, anchor: str) -> Index:
        """The part of a replayed index that stands beside one message."""
        notes = [self.notes[each.note_id] for each in self.placements if each.anchor == anchor]
        return self._index(notes, opens=self.state is not None and self.state["anchor"] == anchor)

    @property
    def news(self) -> Index:
        """What a client that keeps its history has yet to hear."""
        return self._index(self.added, opens=self.is_first)

    @property
    def listed(self) -> list[Snapshot]:
        return [self.notes[placement.note_id] for placement in self.placements]

    @property
    def whole(self) -> set[UUID]:
        return {placement.note_id for placement in self.placements if placement.whole}

    @property
    def tokens(self) -> int:
        return estimate_tokens(self._index(self.listed, opens=True).render())

    def _due(self, in_context: Set[UUID]) -> list[Snapshot]:
        # An index that had no room for everything grows only by what has changed since.
        since = self.state["revision"] if self.state and self.state["more"] else -1
        if since == self.candidates.revision:
            return []
        known = in_context | {placement.note_id for placement in self.placements}
        return [note for note in self.candidates.listable if note.revision > since and note.id not in known]

    def _index(self, notes: Sequence[Snapshot], *, opens: bool) -> Index:
        more = self.state["more"] if self.state and opens else 0
        return Index(self._titles(notes, self.whole), opens, more)

    def _titles(self, notes: Sequence[Snapshot], whole: Set[UUID]) -> list[Title]:
        names = self.candidates.category_names
        return [
            Title(note.id, note.text, names.get(note.category_id, ""), True, note.noted_on)
            if note.id in whole
            else Title(note.id, note.title, names.get(note.category_id, ""))
            for note in notes
        ]


def most_within(limit: int, is_too_many: Callable[[int], bool]) -> int:
    return bisect_left(range(1, limit + 1), True, key=is_too_many)

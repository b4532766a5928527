"""Fitting whole notes to the budget and to the room that a model has. No database here."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from memoryapp.formats import memory_block
from memoryapp.models import Why
from memoryapp.recall.candidates import Candidates, LeftOut
from memoryapp.recall.snapshots import Snapshot
from memoryapp.text import estimate_tokens

BLOCK_TOKENS = estimate_tokens(f"{memory_block.OPEN}\n{memory_block.PREAMBLE}\n{memory_block.CLOSE}")
TAG_TOKENS = estimate_tokens('<note id="00000000" date="2000-01-01"></note>\n')


def room_in(window: int) -> int:
    """The tokens that memory may take in a model's window."""
    return window // 4


class Allowance:
    """What is left to spend. The budget counts note text; a model's room also counts our tags."""

    def __init__(self, budget: int, window: int | None) -> None:
        self._budget = budget
        self._room = room_in(window) - BLOCK_TOKENS if window else float("inf")

    def take(self, note: Snapshot) -> Why | None:
        """Spend on the note, or say why it does not fit."""
        if note.tokens > self._budget:
            return Why.BUDGET
        if note.tokens + TAG_TOKENS > self._room:
            return Why.NO_ROOM
        self._budget -= note.tokens
        self._room -= note.tokens + TAG_TOKENS
        return None

    def covers(self, notes: Sequence[Snapshot]) -> bool:
        tokens = sum(note.tokens for note in notes)
        return not notes or (tokens <= self._budget and tokens + TAG_TOKENS * len(notes) <= self._room)

    def spend(self, tokens: int) -> None:
        self._budget -= tokens
        self._room -= tokens

    @property
    def left(self) -> int:
        return int(max(min(self._budget, self._room), 0))

    def halve(self) -> None:
        self._budget //= 2
        self._room /= 2


@dataclass
class Selection:
    # Not in the context yet, in the order of their claim to room.
    added: list[Snapshot] = field(default_factory=list)
    evicted: list[Snapshot] = field(default_factory=list)
    crowded_out: list[LeftOut] = field(default_factory=list)
    # The tokens left over.
    spare: int = 0


def room_for_index(candidates: Candidates, window: int | None) -> int:
    """Half of what the Every-message notes leave, so that the notes which it lists have room to be opened."""
    allowance = Allowance(candidates.budget, window)
    for note in candidates.always:
        allowance.take(note)
    return allowance.left // 2


def select(
    candidates: Candidates,
    *,
    in_context: Sequence[Snapshot] = (),
    searched: Sequence[Snapshot] = (),
    index_tokens: int = 0,
    window: int | None = None,
) -> Selection:
    """Every-message notes come first, the project's before the global ones, then the relevant ones.

    Notes recalled at earlier turns stay while they fit. When they don't, the oldest go until half of
    the space left is free, so that the prompt cache breaks once and not at every turn. The `searched`
    notes stand in tool results: they use up space, and are not added again.
    """
    selection = Selection()
    allowance = Allowance(candidates.budget, window)
    allowance.spend(index_tokens)
    present = {note.id for note in in_context}
    searched_ids = {note.id for note in searched}
    always = sorted(candidates.always, key=lambda note: note.project_id is None)
    wanted = {note.id: note for note in (*always, *searched, *candidates.called_for)}
    for note in wanted.values():
        why = allowance.take(note)
        if note.id in searched_ids:
            continue
        if why:
            selection.crowded_out.append(LeftOut(note, why))
            if note.id in present:
                selection.evicted.append(note)
        elif note.id not in present:
            selection.added.append(note)

    earlier = [note for note in in_context if note.id not in wanted]
    if allowance.covers(earlier):
        for note in earlier:
            allowance.take(note)
    else:
        allowance.halve()
        while earlier and not allowance.take(earlier[-1]):
            earlier.pop()
        selection.evicted += earlier
    selection.spare = allowance.left
    return selection

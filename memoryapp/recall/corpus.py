"""One memory's notes in this process, kept in step with the database by the memory's revision."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import date
from functools import cache, cached_property
from uuid import UUID

import numpy as np
from django.db import connection
from numpy.typing import NDArray

from memoryapp.formats.fingerprints import fingerprint
from memoryapp.models import Memory, NoteVector, Send, Why
from memoryapp.models.notes import OBSTACLES, UNSEARCHABLE
from memoryapp.recall.columns import Column, Flags, Floats, largest
from memoryapp.recall.embedder import Embedder
from memoryapp.recall.keywords import KeywordIndex
from memoryapp.recall.passages import embed_note
from memoryapp.recall.snapshots import Snapshot, snapshots_since
from memoryapp.recall.terms import plain
from memoryapp.recall.vectors import VectorIndex

_NONE = 0
_BYTES_PER_NOTE = 700
# A search embeds a backlog of this many characters itself, in a second or two. A larger one is the
# background job's, and a search embeds only the notes that it is most likely to need.
SMALL_BACKLOG = 60_000
URGENT_BACKLOG = 3_000


@dataclass(frozen=True)
class Scope:
    """What the notes are to a chat in one project."""

    searchable: Flags
    sendable: Flags
    # Sendable, and sent when relevant.
    rankable: Flags
    always: list[Snapshot]
    counts: Counter[Why]
    notes: list[Snapshot | None]
    # For each replaced note's slot, that of the note which now stands in its place.
    successors: dict[int, int]
    # Each note's place in the order of writing. Its slot changes with its wording.
    places: dict[UUID, int]
    # Kept by in_files.py, under the files' names and fingerprints.
    in_files: dict[tuple[tuple[str, str], ...], dict[int, str]] = field(default_factory=dict)
    # Kept by later.py, under the number of passages that had been embedded.
    later_than_always: dict[int, list[int]] = field(default_factory=dict)

    @cached_property
    def when_relevant(self) -> list[Snapshot]:
        """In the order written."""
        notes = (note for slot in np.flatnonzero(self.rankable).tolist() if (note := self.notes[slot]))
        return sorted(notes, key=lambda note: self.places[note.id])

    @cached_property
    def for_files(self) -> list[Snapshot]:
        """Newest first."""
        return [note for note in reversed(self.when_relevant) if note.paths]


class Corpus:
    """Each wording has a slot. An edited or erased note leaves its old slot vacant."""

    def __init__(self) -> None:
        self._clear()

    def _clear(self) -> None:
        self.notes: list[Snapshot | None] = []
        self.slots: dict[UUID, int] = {}
        self._places: dict[UUID, int] = {}
        self._fingerprints: dict[int, str] = {}
        self.keywords = KeywordIndex()
        self.vectors: VectorIndex | None = None
        # The slots that have no vector yet, oldest first, with the length of their text.
        self._backlog: dict[int, int] = {}
        self._last_vector_id = 0
        self._revision, self._day = -1, date.min
        self._uncommitted: set[UUID] | None = None
        self._characters = 0
        self._plain_wordings: list[str] = []
        self._project_numbers: dict[UUID | None, int] = {None: _NONE}
        self._held, self._live, self._always, self._replaced = (Column(np.bool_) for _ in range(4))
        # Each note's date as an ordinal; 0 where it has none.
        self._days = Column(np.int32)
        self._project = Column(np.int32)
        self._obstacles: Callable[[], dict[UUID, Why]] = dict
        self._category_names: dict[UUID | None, str] | None = None
        self._scopes: dict[frozenset[UUID | None], Scope] = {}

    def catch_up(self, memory: Memory, revision: int) -> None:
        today = memory.today()  # Notes expire without a change.
        if (revision, today) == (self._revision, self._day) and self._uncommitted is None:
            return
        changed = snapshots_since(memory, since=self._revision)
        changed_ids = {note.id for note in changed}
        rolled_back = not changed_ids.issuperset(self._uncommitted or ())
        mostly_vacant = len(self.notes) > 2 * len(self.slots) + 100
        if rolled_back or mostly_vacant:
            self._clear()
            self.catch_up(memory, revision)
            return
        for note in changed:
            self._put(note)
        self._fill_columns([note for note in changed if note.text])
        # Read on first use, as the search box has no need of them.
        self._obstacles, self._day = cache(memory.notes.obstacles), today
        self._category_names = None
        self._scopes = {}
        # What a transaction showed us may yet be rolled back, so it is read again next time.
        if connection.in_atomic_block:
            self._uncommitted = changed_ids
        else:
            self._revision, self._uncommitted = revision, None

    def load_vectors(self, memory: Memory, embedder: Embedder | None) -> None:
        """Take up what the background job has stored since we last looked."""
        if embedder is not (self.vectors.embedder if self.vectors is not None else None):
            self.vectors = VectorIndex(embedder) if embedder else None
            self._backlog = {slot: len(self.note(slot).text) for slot in self.slots.values()}
            self._last_vector_id = 0
        if self.vectors is None or not self._backlog:
            return
        self.vectors.make_room(slots=len(self.notes), rows=len(self._backlog))
        stored = NoteVector.objects.filter(
            memory=memory, model=self.vectors.embedder.name, pk__gt=self._last_vector_id
        )
        rows = stored.order_by("pk").values_list("pk", "note_id", "digest", "data")
        for vector_id, note_id, digest, data in rows.iterator():
            self._last_vector_id = vector_id
            slot = self.slots.get(note_id, -1)
            if slot in self._backlog and digest == self.note(slot).digest:
                self.vectors.add(slot, bytes(data), ends_in_use_when=bool(self.note(slot).use_when))
                del self._backlog[slot]

    def embed_soonest_needed(self, keyword_scores: Floats, among: Flags) -> None:
        """A note is found by meaning as soon as it is saved, without a large import stalling a message."""
        if self.vectors is None or not self._backlog:
            return
        slots = list(self._backlog)
        if sum(self._backlog.values()) > SMALL_BACKLOG:
            waiting = np.zeros_like(among)
            waiting[slots] = True
            # The newest few, and then those that share most words with the message.
            likeliest = largest(keyword_scores, waiting & among, 50).tolist()
            slots = list(dict.fromkeys([*slots[:-4:-1], *likeliest]))
            spent = np.cumsum([0, *(self._backlog[slot] for slot in slots)])
            slots = slots[: max(int(np.count_nonzero(spent < URGENT_BACKLOG)), 6)]
        for slot in slots:
            note = self.note(slot)
            self.vectors.add(
                slot, embed_note(self.vectors.embedder, note), ends_in_use_when=bool(note.use_when)
            )
            del self._backlog[slot]

    def category_names(self, memory: Memory) -> dict[UUID | None, str]:
        if self._category_names is None:
            self._category_names = dict(memory.categories.values_list("id", "name"))
        return self._category_names

    def embed_small_backlog(self, slot: int) -> bool:
        """Whether the slot then has all the vectors that it will get."""
        if (
            self.vectors is not None
            and slot in self._backlog
            and sum(self._backlog.values()) <= SMALL_BACKLOG
        ):
            self.embed_soonest_needed(np.zeros(len(self.notes), np.float32), self.live)
        return self.vectors is None or slot not in self._backlog

    def note(self, slot: int) -> Snapshot:
        note = self.notes[slot]
        assert note is not None
        return note

    def fingerprint(self, slot: int) -> str:
        if slot not in self._fingerprints:
            self._fingerprints[slot] = fingerprint(self.note(slot).text)
        return self._fingerprints[slot]

    def plain_wordings(self) -> list[str]:
        """For the search box, by slot. Made on first use, as most processes never need them."""
        fresh = [
            plain(f"{note.wording}\n{note.use_when}") if note else ""
            for note in self.notes[len(self._plain_wordings) :]
        ]
        self._plain_wordings += fresh
        self._characters += sum(map(len, fresh))
        return self._plain_wordings

    @property
    def held(self) -> Flags:
        """Every note that is not erased."""
        return self._held.values

    @property
    def live(self) -> Flags:
        return self._live.values

    @property
    def current(self) -> Flags:
        replaced: Flags = self._replaced.values
        return self.live & ~replaced

    def in_scope_of(self, slot: int) -> Flags:
        """The notes that an agent could find, in exactly the slot's scope."""
        same: Flags = self._project.values == self._project.values[slot]
        return same & self.scope(self.note(slot).project_id).searchable

    @property
    def days(self) -> NDArray[np.int32]:
        return self._days.values

    @property
    def searchable_anywhere(self) -> Flags:
        return self.live & ~self._held_back_by(*UNSEARCHABLE)

    def scope(self, *project_ids: UUID | None) -> Scope:
        key = frozenset([None, *project_ids])
        if key not in self._scopes:
            if len(self._scopes) >= 16:
                self._scopes.clear()
            self._scopes[key] = self._make_scope(key)
        return self._scopes[key]

    def obstacle(self, note: Snapshot, *project_ids: UUID | None) -> Why | None:
        """What keeps a live note out of this project's chats, if anything."""
        return (
            self._obstacles().get(note.id) if note.project_id in (None, *project_ids) else Why.OTHER_PROJECT
        )

    @property
    def size_in_bytes(self) -> int:
        notes = self._characters + _BYTES_PER_NOTE * len(self.notes)
        return notes + self.keywords.size_in_bytes + (self.vectors.size_in_bytes if self.vectors else 0)

    def _make_scope(self, project_ids: frozenset[UUID | None]) -> Scope:
        in_reach = self.live & np.isin(
            self._project.values, [self._project_numbers.get(each, _NONE) for each in project_ids]
        )
        sendable = in_reach & ~self._held_back_by(*OBSTACLES)
        rankable = sendable & ~self._always.values
        counts = {why: in_reach & self._held_back_by(why) for why in OBSTACLES}
        counts[Why.OTHER_PROJECT] |= self.live & ~in_reach
        counts[Why.NOT_RELEVANT] = rankable
        return Scope(
            searchable=in_reach & self.searchable_anywhere,
            sendable=sendable,
            rankable=rankable,
            notes=self.notes,
            places=self._places,
            successors=self._successors(in_reach & self._held_back_by(Why.REPLACED)),
            always=[self.note(slot) for slot in np.flatnonzero(sendable & ~rankable).tolist()],
            counts=Counter({why: int(np.count_nonzero(flags)) for why, flags in counts.items()}),
        )

    def _successors(self, replaced: Flags) -> dict[int, int]:
        successors = {}
        for slot in np.flatnonzero(replaced).tolist():
            note, seen = self.note(slot), set()
            while note.replaced_by_id in self.slots and note.id not in seen:
                seen.add(note.id)
                note = self.note(self.slots[note.replaced_by_id])
            successors[slot] = self.slots[note.id]
        return successors

    def _held_back_by(self, *reasons: Why) -> Flags:
        flags = np.zeros(len(self.notes), np.bool_)
        ids = (note_id for note_id, why in self._obstacles().items() if why in reasons)
        flags[[self.slots[note_id] for note_id in ids if note_id in self.slots]] = True
        return flags

    def _put(self, note: Snapshot) -> None:
        slot = self.slots.get(note.id)
        if slot is not None and not self.note(slot).reads_as(note):
            self._held.values[slot] = self._live.values[slot] = False
            self.notes[slot] = None
            self._backlog.pop(slot, None)
            if slot < len(self._plain_wordings):
                self._plain_wordings[slot] = ""
            slot = None
            del self.slots[note.id]
        if not note.text:
            return
        if slot is None:
            self.slots[note.id] = len(self.notes)
            self._places.setdefault(note.id, len(self._places))
            self._backlog[len(self.notes)] = len(note.text)
            self.notes.append(note)
            self.keywords.add(f"{note.wording}\n{note.use_when}")
            self._characters += len(note.title) + len(note.text)
        else:
            self.notes[slot] = note

    def _fill_columns(self, notes: list[Snapshot]) -> None:
        slots, numbers = np.array([self.slots[note.id] for note in notes], np.intp), self._project_numbers
        for column, values in (
            (self._held, [True] * len(notes)),
            (self._live, [note.deleted_at is None for note in notes]),
            (self._replaced, [note.replaced_by_id is not None for note in notes]),
            (self._days, [note.noted_on.toordinal() if note.noted_on else 0 for note in notes]),
            (self._always, [note.send == Send.ALWAYS for note in notes]),
            (self._project, [numbers.setdefault(note.project_id, len(numbers)) for note in notes]),
        ):
            column.extend(np.zeros(len(self.notes) - len(column)))
            column.values[slots] = values

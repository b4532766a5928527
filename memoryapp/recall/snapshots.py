"""Notes and settings as recall holds them: plain values, read from the database in bulk."""

import hashlib
from datetime import date, datetime
from typing import NamedTuple
from uuid import UUID

from django.db.models import OuterRef, Subquery

from memoryapp.errors import Code, Refusal
from memoryapp.models import Memory, Note, NoteVersion
from memoryapp.text import fold, suggest_title

_BRIEF_LENGTH = 200


def is_brief(title: str, text: str, paths: list[str]) -> bool:
    """It can stand whole in the index. A rule for files can't, as it would seem to hold everywhere."""
    return len(text) <= _BRIEF_LENGTH and not paths and title == suggest_title(text)


class Snapshot(NamedTuple):
    """A note's current version. The fields are named as the note's are."""

    id: UUID
    version: int
    revision: int
    title: str
    text: str
    use_when: str
    paths: list[str]
    tokens: int
    noted_on: date | None
    send: str
    project_id: UUID | None
    category_id: UUID | None
    replaced_by_id: UUID | None
    deleted_at: datetime | None

    @property
    def wording(self) -> str:
        """What is searched: the text, under its title where that adds anything."""
        title = self.title.rstrip("…")
        if title in self.text or fold(title) in fold(self.text):
            return self.text
        return f"{self.title}\n{self.text}"

    @property
    def is_brief(self) -> bool:
        return is_brief(self.title, self.text, self.paths)

    @property
    def digest(self) -> str:
        """Of all that is embedded."""
        embedded = f"{self.wording}\0{self.use_when}" if self.use_when else self.wording
        return hashlib.blake2b(embedded.encode(), digest_size=8).hexdigest()

    def reads_as(self, other: "Snapshot") -> bool:
        is_unchanged = (self.title, self.text, self.use_when) == (other.title, other.text, other.use_when)
        return is_unchanged or self.digest == other.digest


class MemoryState(NamedTuple):
    revision: int
    enabled: bool
    recall_limit: int
    budget: int
    index_enabled: bool


_STATES = Memory.objects.values_list(*MemoryState._fields)


def current_state(memory: Memory) -> MemoryState:
    """The memory's row as it is now, since the caller's copy may be a whole turn old."""
    for row in _STATES.filter(pk=memory.pk):
        return MemoryState(*row)
    raise Refusal(Code.NOT_FOUND, "This memory no longer exists.")


def snapshots_since(memory: Memory, *, since: int) -> list[Snapshot]:
    """Oldest first. Erased notes are among them, with no text."""
    # Notes that were saved together have one time, and their first versions keep their order.
    first_version = Subquery(NoteVersion.objects.filter(note=OuterRef("pk"), number=1).values("pk")[:1])
    notes = Note.objects.filter(memory=memory, revision__gt=since).order_by("created_at", first_version)
    return [Snapshot(*row) for row in notes.values_list(*Snapshot._fields).iterator()]

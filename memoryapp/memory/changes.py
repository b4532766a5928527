"""The one way in which notes change: validated, versioned and held to the budget, in one transaction."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar
from uuid import UUID

from django.db.models import F
from django.utils import timezone

from memoryapp.errors import Code, Refusal
from memoryapp.formats.checks import refuse_unworkable
from memoryapp.memory.budget import WAY_OUT, guarding_budget
from memoryapp.memory.categories import live_categories
from memoryapp.memory.confidential import public_fields, refuse_secret
from memoryapp.memory.locking import locked, touch
from memoryapp.memory.validation import clean_fields
from memoryapp.models import (
    Agent,
    Batch,
    Change,
    Conversation,
    Memory,
    Note,
    NoteVersion,
    Origin,
    Source,
)
from memoryapp.models.notes import STATE_FIELDS
from memoryapp.text import estimate_tokens, text_key

T = TypeVar("T")

WRITTEN_FIELDS = [*STATE_FIELDS, "version", "revision", "updated_at", "tokens", "text_key"]
CHUNK_SIZE = 900


@dataclass(frozen=True)
class Actor:
    """Who makes a change, and from where. `said_by_user` is stored as the note's `told`."""

    origin: Origin = Origin.PAGE
    agent: Agent | None = None
    conversation: Conversation | None = None
    batch: Batch | None = None
    said_by_user: bool = True
    # Whether the user has confirmed that a secret may be saved, and how they can do so where they are.
    allow_secrets: bool = False
    to_confirm: str = ""

    @property
    def goes_back(self) -> bool:
        return self.origin in (Origin.RESTORED, Origin.UNDONE)

    @property
    def agent_name(self) -> str:
        return self.agent.name if self.agent and not self.agent.is_owner else ""

    @property
    def source(self) -> Source:
        if self.origin == Origin.IMPORT:
            return Source.IMPORT
        return Source.AGENT if self.agent_name else Source.USER


@dataclass(frozen=True)
class Edit:
    """New values for some of a note's fields. Without a note, it adds one."""

    note: Note | None
    fields: Mapping[str, Any]
    expected_version: int | None = None
    undoes: Change | None = None


@dataclass(frozen=True)
class Result:
    """The note as it now stands. No change means that it was already so."""

    note: Note
    change: Change | None


def apply_changes(
    *, memory: Memory, actor: Actor, edits: Sequence[Edit], way_out: str = WAY_OUT, as_one: bool = False
) -> list[Result]:
    """Make all the edits or none, and give a result for each. `as_one`, the last change stands for all."""
    cleaned = [clean_fields(memory, public_fields(edit.fields)) for edit in edits]
    with locked(memory):
        draft = Draft(memory, actor, edits, cleaned)
        results = [draft.apply(edit, fields) for edit, fields in zip(edits, cleaned, strict=True)]
        for part in draft.changes[:-1] if as_one else ():
            part.part_of = draft.changes[-1]
        if draft.changes:
            with guarding_budget(memory, way_out=way_out):
                draft.write()
            touch(memory, by=len(draft.changes))
    return results


def in_chunks(items: Sequence[T]) -> Iterator[Sequence[T]]:
    """Pieces small enough for an IN clause on any database."""
    for start in range(0, len(items), CHUNK_SIZE):
        yield items[start : start + CHUNK_SIZE]


class Draft:
    """Works edits out in memory, so that ten thousand of them take a handful of queries."""

    def __init__(
        self, memory: Memory, actor: Actor, edits: Sequence[Edit], cleaned: Sequence[Mapping[str, Any]]
    ) -> None:
        self.memory, self.actor, self.now = memory, actor, timezone.now()
        self.changes: list[Change] = []
        self.notes: dict[UUID, Note] = {}
        self.latest: dict[UUID, NoteVersion] = {}
        for ids in in_chunks([edit.note.pk for edit in edits if edit.note]):
            self.notes.update((note.pk, note) for note in memory.notes.filter(pk__in=ids))
            versions = NoteVersion.objects.filter(note__in=ids, number=F("note__version"))
            self.latest.update((version.note_id, version) for version in versions)

        keys = {note.text_key for note in self.notes.values()}
        keys.update(text_key(fields["text"]) for fields in cleaned if "text" in fields)
        self.holders = {
            (note.project_id, note.text_key): self.notes.get(note.pk, note)
            for chunk in in_chunks(list(keys))
            for note in memory.notes.current().filter(text_key__in=chunk)
        }
        places = {"project_id": memory.projects.current(), "category_id": live_categories(memory)}
        self.open_places = {
            name: {None, *rows.values_list("pk", flat=True)}
            if any(each.get(name) for each in cleaned)
            else {None}
            for name, rows in places.items()
        }

    def apply(self, edit: Edit, fields: dict[str, Any]) -> Result:
        note = self._current(edit, fields) if edit.note else self._blank_note()
        if note.deleted_at and fields.get("deleted_at"):
            return Result(note, None)
        different = {name: value for name, value in fields.items() if getattr(note, name) != value}
        if note.version and not different:
            return Result(note, None)
        self._check_places(different)
        self._check_successor(note, different.get("replaced_by_id"))
        if "text" in different or "title" in different:
            different["told"] = fields.get("told", note.told or self.actor.said_by_user)
        if "text" in different:
            different["noted_on"] = fields.get("noted_on", self.memory.today())
            different |= {"text_key": text_key(fields["text"]), "tokens": estimate_tokens(fields["text"])}

        was_deleted = note.deleted_at is not None
        if note.version and not was_deleted and not note.replaced_by_id:
            del self.holders[note.project_id, note.text_key]
        for name, value in different.items():
            setattr(note, name, value)
        if "commands" in different or "run_first" in different:
            refuse_unworkable(note.commands, note.run_first)
        if not note.deleted_at and not note.replaced_by_id:
            holder = self.holders.setdefault((note.project_id, note.text_key), note)
            if holder is not note and note.version:
                name = "Another note" if self.actor.agent_name and not holder.enabled else f"“{holder.title}”"
                message = f"{name} already says this in the same scope. Edit or delete that note."
                raise Refusal(Code.DUPLICATE, message, field="text", note_id=str(holder.pk))
            if holder is not note:
                return Result(holder, None)
        if not (self.actor.allow_secrets or self.actor.goes_back):
            refuse_secret(different, to_confirm=self.actor.to_confirm)
        return Result(note, self._record(note, was_deleted=was_deleted, undoes=edit.undoes))

    def write(self) -> None:
        notes = list({change.note.pk: change.note for change in self.changes}.values())
        # Deleted and replaced notes first, as they may free a text that another note takes over.
        notes.sort(key=lambda note: not (note.deleted_at or note.replaced_by_id))
        Note.objects.bulk_create(
            notes, batch_size=500, update_conflicts=True, unique_fields=["id"], update_fields=WRITTEN_FIELDS
        )
        NoteVersion.objects.bulk_create([change.after for change in self.changes], batch_size=500)
        Change.objects.bulk_create(self.changes, batch_size=500)

    def _blank_note(self) -> Note:
        return Note(
            memory=self.memory,
            created_at=self.now,
            source=self.actor.source,
            agent_name=self.actor.agent_name,
            conversation=self.actor.conversation,
            from_chat=self.actor.conversation is not None,
            is_new=self.actor.origin == Origin.LEARNED,
        )

    def _current(self, edit: Edit, fields: Mapping[str, Any]) -> Note:
        note = self.notes.get(edit.note.pk) if edit.note else None
        if note is None or note.erased_at:
            raise Refusal(Code.NOT_FOUND, "That note no longer exists.")
        if note.deleted_at and "deleted_at" not in fields:
            raise Refusal(Code.CONFLICT, f"“{note.title}” is in Recently deleted. Restore it first.")
        if edit.expected_version not in (None, note.version):
            message = f"“{note.title}” has changed since you read it: it is now at version {note.version}."
            raise Refusal(Code.STALE_VERSION, message, version=note.version, text=note.text)
        return note

    def _check_places(self, different: Mapping[str, Any]) -> None:
        if different.get("category_id") not in self.open_places["category_id"]:
            raise Refusal(Code.CONFLICT, "That category was deleted. Choose another.", field="category")
        # History may lead back into a removed project; nothing new goes there.
        if different.get("project_id") not in self.open_places["project_id"] and not self.actor.goes_back:
            raise Refusal(Code.CONFLICT, "That project was removed. Choose another scope.", field="project")

    def _check_successor(self, note: Note, successor: UUID | None) -> None:
        seen: set[UUID] = set()
        while successor and successor not in seen:
            if successor == note.pk:
                fault = "would be replaced by a note that it replaces" if seen else "cannot replace itself"
                raise Refusal(Code.CONFLICT, f"“{note.title}” {fault}.", field="replaces")
            seen.add(successor)
            following = self.notes.get(successor) or self.memory.notes.filter(pk=successor).first()
            successor = following.replaced_by_id if following else None

    def _record(self, note: Note, *, was_deleted: bool, undoes: Change | None) -> Change:
        if not note.version:
            action = Change.Action.ADDED
        elif note.deleted_at:
            action = Change.Action.DELETED
        else:
            action = Change.Action.RESTORED if was_deleted else Change.Action.UPDATED
        note.version += 1
        note.revision = self.memory.revision + len(self.changes) + 1
        note.updated_at = self.now
        version = NoteVersion(
            note=note,
            number=note.version,
            origin=self.actor.origin,
            agent_name=self.actor.agent_name,
            created_at=self.now,
            **{name: getattr(note, name) for name in STATE_FIELDS},
        )
        change = Change(
            memory=self.memory,
            created_at=self.now,
            revision=note.revision,
            note=note,
            action=action,
            before=self.latest.get(note.pk),
            after=version,
            agent_name=self.actor.agent_name,
            conversation=self.actor.conversation,
            batch=self.actor.batch,
            undoes=undoes,
        )
        self.latest[note.pk] = version
        self.changes.append(change)
        return change

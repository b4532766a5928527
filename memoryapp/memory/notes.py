"""Adding, editing, deleting and restoring notes."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from datetime import date, datetime, timedelta
from typing import Any, TypedDict, Unpack, cast
from uuid import UUID

from django.utils import timezone

from memoryapp.errors import Code, Refusal
from memoryapp.memory.budget import MAKE_ROOM
from memoryapp.memory.categories import revived
from memoryapp.memory.changes import Actor, Edit, Result, apply_changes
from memoryapp.memory.confidential import public_fields
from memoryapp.memory.locking import locked
from memoryapp.models import Batch, Category, Kind, Memory, Note, NoteVersion, Origin, Project, Send
from memoryapp.models.notes import CONTENT_FIELDS, NoteContent
from memoryapp.text import is_blank, storable, suggest_title, title_for


class NoteFields(TypedDict, total=False):
    title: str
    text: str
    kind: str
    send: str
    enabled: bool
    use_when: str
    paths: list[str]
    expires_on: date | None
    commands: list[str]
    run_first: list[str]
    on_match: str
    project: Project | None
    category: Category | None
    noted_on: date | None
    told: bool
    replaced_by_id: UUID | None


class NewNote(NoteFields, total=False):
    id: UUID
    created_at: datetime
    import_file: str


def get_note(*, memory: Memory, note_id: UUID) -> Note:
    """A note that is live or recently deleted."""
    note = memory.notes.filter(pk=note_id, erased_at=None).select_related("project", "category").first()
    if note is None:
        raise Refusal(Code.NOT_FOUND, "There is no such note.")
    return note


def content_of(row: NoteContent) -> NewNote:
    return cast(NewNote, {name: getattr(row, name) for name in CONTENT_FIELDS})


def default_send(*, kind: str, said_by_user: bool, for_occasions: bool = False) -> Send:
    return Send.ALWAYS if (said_by_user or kind == Kind.PREFERENCE) and not for_occasions else Send.RELEVANT


def is_for_occasions(fields: Mapping[str, Any], *, by_user: bool) -> bool:
    """Whether a new note says when it is needed. An agent's Use when line doesn't: most have one."""
    lines = [
        *(fields.get("paths") or fields.get("commands") or ()),
        *([fields.get("use_when") or ""] if by_user else ()),
    ]
    return not all(map(is_blank, lines))


def extended_last_day(memory: Memory) -> date:
    return memory.today() + timedelta(days=30)


def add_note(*, memory: Memory, actor: Actor, **fields: Unpack[NewNote]) -> Result:
    """The same text again in the same scope changes nothing, and gives the note that holds it."""
    return add_notes(memory=memory, actor=actor, notes=[fields])[0]


def add_notes(*, memory: Memory, actor: Actor, notes: Iterable[NewNote]) -> list[Result]:
    edits = [Edit(None, with_defaults(fields, actor)) for fields in notes]
    return apply_changes(memory=memory, actor=actor, edits=edits)


def edit_note(
    *,
    note: Note,
    actor: Actor,
    expected_version: int | None = None,
    keep_title: bool = False,
    **fields: Unpack[NoteFields],
) -> Result:
    """Change the given fields alone. A title drawn from an earlier text follows, unless `keep_title`."""
    fields = public_fields(fields)
    if fields.get("text", note.text) != note.text and not keep_title:
        title = fields.get("title", note.title)
        if (following := following_title(note, text=fields["text"], title=title)) != title:
            fields["title"] = following
    return apply_changes(memory=note.memory, actor=actor, edits=[Edit(note, fields, expected_version)])[0]


def following_title(note: Note, *, text: str, title: str) -> str:
    """The title for a note's new text. One that was drawn from any earlier text follows it."""
    if title == note.title == suggest_title(note.text):
        return title_for(text, title=title, earlier=[note.text])
    earlier = note.versions.filter(title=storable(title)).values_list("text", flat=True)
    return title_for(text, title=title, earlier=earlier)


def edit_notes(
    *, memory: Memory, notes: Iterable[Note], actor: Actor, **fields: Unpack[NoteFields]
) -> list[Result]:
    return edit_together(memory=memory, actor=actor, edits=[Edit(note, fields) for note in notes])


def delete_note(*, note: Note, actor: Actor, expected_version: int | None = None) -> Result:
    edit = Edit(note, {"deleted_at": timezone.now()}, expected_version)
    return apply_changes(memory=note.memory, actor=actor, edits=[edit])[0]


def delete_notes(*, memory: Memory, notes: Iterable[Note], actor: Actor) -> list[Result]:
    fields = {"deleted_at": timezone.now()}
    return edit_together(memory=memory, actor=actor, edits=[Edit(note, fields) for note in notes])


def restore_note(*, note: Note, actor: Actor, version: int | None = None, send: str | None = None) -> Result:
    """Bring a note back from Recently deleted, or back to one of its versions.

    `send` overrides when it is sent, as the way out of a full budget.
    """
    memory = note.memory
    with locked(memory):
        note = get_note(memory=memory, note_id=note.pk)
        wanted = note.versions.filter(number=note.version if version is None else version).first()
        if wanted is None:
            raise Refusal(Code.NOT_FOUND, f"“{note.title}” has no version {version}.", field="version")
        fields = fields_to_return_to(wanted, revived(memory=memory, categories=[wanted.category]))
        edit = Edit(note, fields | ({"send": send} if send else {}))
        restorer = replace(actor, origin=Origin.RESTORED)
        return apply_changes(memory=memory, actor=restorer, edits=[edit], way_out=MAKE_ROOM)[0]


def fields_to_return_to(version: NoteVersion, homes: Mapping[UUID | None, Category | None]) -> dict[str, Any]:
    """The fields that make a note live, and as it was. `homes` comes from `revived`."""
    fields = {name: getattr(version, name) for name in (*CONTENT_FIELDS, "noted_on", "replaced_by_id")}
    return fields | {"project": version.project, "category": homes[version.category_id], "deleted_at": None}


def with_defaults(fields: NewNote, actor: Actor) -> dict[str, Any]:
    fields = public_fields(fields)
    text, title, kind = fields.get("text", ""), fields.get("title") or "", fields.get("kind") or Kind.FACT
    return {
        **fields,
        "text": text,
        "title": suggest_title(text) if is_blank(title) else title,
        "kind": kind,
        "send": fields.get("send")
        or default_send(
            kind=kind,
            said_by_user=actor.said_by_user and actor.origin != Origin.IMPORT,
            for_occasions=is_for_occasions(fields, by_user=not actor.agent_name),
        ),
    }


def edit_together(*, memory: Memory, actor: Actor, edits: list[Edit]) -> list[Result]:
    with locked(memory):
        if len(edits) > 1 and actor.batch is None:
            actor = replace(actor, batch=memory.batches.create(kind=Batch.Kind.SELECTION))
        return apply_changes(memory=memory, actor=actor, edits=edits, way_out=MAKE_ROOM)

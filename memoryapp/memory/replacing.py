"""A note takes the place of others, which are kept and never sent. It is one change, with one Undo."""

from collections.abc import Iterable, Sequence
from typing import Any, Unpack
from uuid import UUID, uuid4

from django.utils import timezone

from memoryapp import limits
from memoryapp.errors import Code, Refusal
from memoryapp.memory.changes import Actor, Edit, Result, apply_changes
from memoryapp.memory.locking import locked
from memoryapp.memory.notes import NewNote, with_defaults
from memoryapp.memory.validation import clean_text
from memoryapp.models import Memory, Note, Project, Send
from memoryapp.text import text_key

# An old note says much more than its successor when it is this much longer.
_MUCH_LONGER, _MUCH_LONGER_CHARACTERS = 2, 60


def notes_to_replace(memory: Memory, ids: Iterable[UUID]) -> list[Note]:
    """In the order given. Another person's note is answered as one that does not exist."""
    ids = list(dict.fromkeys(ids))
    if len(ids) > limits.REPLACED_NOTES:
        message = f"A note can replace at most {limits.REPLACED_NOTES} others, and this names {len(ids):,}."
        raise Refusal(Code.TOO_LONG, message, field="replaces")
    notes = memory.notes.filter(erased_at=None).select_related("project", "category").in_bulk(ids)
    if missing := [str(note_id) for note_id in ids if note_id not in notes]:
        raise Refusal(Code.NOT_FOUND, f"There is no note {missing[0]} to replace.", field="replaces")
    return [notes[note_id] for note_id in ids]


def inherited_from(replaced: Sequence[Note]) -> NewNote:
    """What a successor takes over, unless it says otherwise."""
    fields = NewNote(project=replaced[0].project)
    if category := next((note.category for note in replaced if note.category), None):
        fields["category"] = category
    if paths := [pattern for note in replaced for pattern in note.paths]:
        fields["paths"] = list(dict.fromkeys(paths))
    is_standing = any(note.send == Send.ALWAYS for note in replaced)
    fields["send"] = Send.ALWAYS if is_standing else Send.RELEVANT
    return fields


def says_much_more(old: str, *, than: str) -> bool:
    return len(old) > _MUCH_LONGER * len(than) + _MUCH_LONGER_CHARACTERS


def replace_notes(
    *, memory: Memory, actor: Actor, replaces: Sequence[Note], **fields: Unpack[NewNote]
) -> Result:
    """Add a note in the place of these, as they were when read. One that has its text already will do."""
    fields = inherited_from(replaces) | fields
    project = fields.get("project")
    with locked(memory):
        same = memory.notes.current().filter(
            project=project, text_key=text_key(clean_text(fields.get("text", "")))
        )
        if (holder := same.first()) and holder not in replaces:
            if not holder.is_expired:
                send = Send.ALWAYS if holder.send == Send.ALWAYS else fields["send"]
                return replace_with(successor=holder, actor=actor, replaces=replaces, send=send)
            # Said again after its last day, it holds again.
            replaces = [*replaces, holder]
        if holder and len(replaces) == 1 and not holder.is_expired:
            message = f"“{holder.title}” says just this, and a note cannot replace itself."
            raise Refusal(Code.INVALID, message, field="replaces")
        successor = fields.setdefault("id", uuid4())
        # The old ones first, as one of them may hold the text.
        edits = [*_links(replaces, successor, project), Edit(None, with_defaults(fields, actor))]
        return apply_changes(memory=memory, actor=actor, edits=edits, as_one=True)[-1]


def replace_with(*, successor: Note, actor: Actor, replaces: Sequence[Note], send: str = "") -> Result:
    """The same, with a note that is there already. The result has the change to undo."""
    if successor.is_expired or not successor.enabled:
        state = "has expired" if successor.enabled else "is switched off"
        message = f"The note that says this {state}, so nothing would be sent in the old one’s place."
        raise Refusal(Code.CONFLICT, message, field="replaces")
    taken: dict[str, Any] = {**inherited_from([successor, *replaces]), **({"send": send} if send else {})}
    links = _links(replaces, successor.pk, successor.project)
    edits = [Edit(successor, taken, successor.version), *links]
    results = apply_changes(memory=successor.memory, actor=actor, edits=edits, as_one=True)
    return Result(results[0].note, results[-1].change)


def delete_and_bring_back(*, note: Note, actor: Actor) -> Result:
    """Delete a successor, and let the notes that it replaced be sent again."""
    with locked(note.memory):
        edits = [Edit(note, {"deleted_at": timezone.now()})]
        edits += [Edit(old, {"replaced_by_id": None}) for old in note.replaced_notes.live()]
        return apply_changes(memory=note.memory, actor=actor, edits=edits, as_one=True)[-1]


def _links(replaces: Sequence[Note], successor: UUID, project: Project | None) -> list[Edit]:
    for note in replaces:
        if note.deleted_at or note.replaced_by_id:
            state = "is in Recently deleted" if note.deleted_at else "has been replaced already"
            raise Refusal(
                Code.CONFLICT, f"“{note.title}” {state}, so it cannot be replaced.", field="replaces"
            )
        if note.project != project:
            where = note.project.name if note.project else "Global"
            raise Refusal(
                Code.CONFLICT,
                f"“{note.title}” is in {where}, and a note replaces only those in its own scope. "
                f"Save the new one in {where} too, or keep both.",
                field="replaces",
            )
    return [Edit(note, {"replaced_by_id": successor}, note.version) for note in replaces]

"""Taking a change back, once, and only while that loses nothing made since."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from uuid import UUID

from django.db.models import QuerySet
from django.utils import timezone

from memoryapp.errors import Code, Refusal
from memoryapp.memory.budget import MAKE_ROOM
from memoryapp.memory.categories import revived
from memoryapp.memory.changes import Actor, Edit, Result, apply_changes
from memoryapp.memory.clearing import revive_categories_of
from memoryapp.memory.locking import locked, touch
from memoryapp.memory.notes import fields_to_return_to
from memoryapp.models import Batch, Change, Memory, NoteState, Origin
from memoryapp.models.notes import EDITABLE_FIELDS
from memoryapp.text import text_key


@dataclass(frozen=True)
class BatchUndone:
    """`skipped` counts notes left as they are, because they had changed or gone since."""

    undone: int
    skipped: int


def with_undo_state(changes: QuerySet[Change]) -> QuerySet[Change]:
    return changes.select_related("note", "after", "before__project", "before__category", "undone_by")


def reads_the_same(one: NoteState, other: NoteState) -> bool:
    names = (*EDITABLE_FIELDS, "replaced_by")
    is_same = all(one.serializable_value(name) == other.serializable_value(name) for name in names)
    return is_same and bool(one.deleted_at) == bool(other.deleted_at)


def obstacle_to_undo(change: Change) -> Refusal | None:
    note = change.note
    if note.erased_at:
        return _cannot("erased", "This note was erased for good, so the change cannot be undone.")
    if hasattr(change, "undone_by"):
        return _cannot("undone", "This change has already been undone.")
    if change.after.deleted_at and not note.deleted_at:
        return _cannot("back", f"“{note.title}” is already back in memory.")
    if note.deleted_at and not change.after.deleted_at:
        return _cannot("deleted", f"“{note.title}” has been deleted since. It is in Recently deleted.")
    if not reads_the_same(note, change.after):
        return _cannot("changed", f"“{note.title}” has changed since. Its History has every version.")
    return None


def stays_replaced(part: Change) -> bool:
    """Whether its note is still replaced by the successor that this change gave it."""
    note = part.note
    return (
        bool(note.replaced_by_id) and note.replaced_by_id == part.after.replaced_by_id and not note.deleted_at
    )


def undo_change(*, change: Change, actor: Actor) -> Result:
    """A refusal's `details["reason"]` is erased, undone, back, deleted or changed."""
    memory = change.memory
    with locked(memory):
        change = with_undo_state(memory.changes.all()).get(pk=change.part_of_id or change.pk)
        if obstacle := obstacle_to_undo(change):
            raise obstacle
        parts = []
        for part in with_undo_state(change.parts.all()):
            if not (obstacle := obstacle_to_undo(part)):
                parts.append(part)
            elif stays_replaced(part):
                # Otherwise neither it nor its successor would be sent.
                raise obstacle
        return take_back(memory, replace(actor, origin=Origin.UNDONE), [change, *parts])[0]


def undo_batch(*, batch: Batch, actor: Actor) -> BatchUndone:
    """Take back an import, or restore what a clearing or a category's deletion took."""
    memory = batch.memory
    with locked(memory):
        if not memory.batches.filter(pk=batch.pk, undone_at=None).update(undone_at=timezone.now()):
            raise _cannot("undone", "This has already been undone.")
        revive_categories_of(batch)
        changes = list(with_undo_state(batch.changes.all()))
        possible = without_clashes(memory, [change for change in changes if not obstacle_to_undo(change)])
        origin = Origin.IMPORT if batch.kind == Batch.Kind.IMPORT else Origin.RESTORED
        undoing = memory.batches.create(
            kind=Batch.Kind.SELECTION, label=f"Undone: {batch.get_kind_display()}"
        )
        take_back(memory, replace(actor, origin=origin, batch=undoing), possible)
        touch(memory)
    return BatchUndone(undone=len(possible), skipped=len(changes) - len(possible))


def without_clashes(memory: Memory, changes: Sequence[Change]) -> list[Change]:
    """Leave out the changes whose undoing would bring back a text that another note holds by now."""
    holders: dict[tuple[UUID | None, str], UUID] = {
        (project, key): pk
        for pk, project, key in memory.notes.current().values_list("pk", "project", "text_key")
    }
    held = {note_id: place for place, note_id in holders.items()}
    kept = []
    for change in changes:
        before = change.before
        place = (
            (before.project_id, text_key(before.text))
            if before and not before.deleted_at and not before.replaced_by_id
            else None
        )
        if place and holders.get(place, change.note_id) != change.note_id:
            continue
        if change.note_id in held:
            del holders[held.pop(change.note_id)]
        if place:
            holders[place], held[change.note_id] = change.note_id, place
        kept.append(change)
    return kept


def take_back(memory: Memory, actor: Actor, changes: Sequence[Change]) -> list[Result]:
    returning = {
        change: change.before for change in changes if change.before and not change.before.deleted_at
    }
    homes = revived(memory=memory, categories=(version.category for version in returning.values()))
    # A note that the user brings back by Undo is one that they want, whoever first wrote it.
    vouched = {"told": True} if actor.origin == Origin.UNDONE else {}
    now = timezone.now()
    edits = [
        Edit(
            change.note,
            fields_to_return_to(returning[change], homes) | vouched
            if change in returning
            else {"deleted_at": now},
            undoes=change,
        )
        for change in changes
    ]
    return apply_changes(memory=memory, actor=actor, edits=edits, way_out=MAKE_ROOM)


def _cannot(reason: str, message: str) -> Refusal:
    return Refusal(Code.CANNOT_UNDO, message, reason=reason)

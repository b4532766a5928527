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
from memoryapp.models import Batch, Change, Memory, Origin
from memoryapp.models.notes import EDITABLE_FIELDS


@dataclass(frozen=True)
class BatchUndone:
    """`skipped` counts notes left as they are, because they had changed or gone since."""

    undone: int
    skipped: int


def with_undo_state(changes: QuerySet[Change]) -> QuerySet[Change]:
    return changes.select_related("note", "after", "before__project", "before__category", "undone_by")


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
    if any(
        note.serializable_value(name) != change.after.serializable_value(name) for name in EDITABLE_FIELDS
    ):
        return _cannot("changed", f"“{note.title}” has changed since. Its History has every version.")
    return None


def undo_change(*, change: Change, actor: Actor) -> Result:
    """A refusal's `details["reason"]` is erased, undone, back, deleted or changed."""
    memory = change.memory
    with locked(memory):
        change = with_undo_state(memory.changes.all()).get(pk=change.pk)
        if obstacle := obstacle_to_undo(change):
            raise obstacle
        return _undo(memory, replace(actor, origin=Origin.UNDONE), [change])[0]


def undo_batch(*, batch: Batch, actor: Actor) -> BatchUndone:
    """Take back an import, or restore what a clearing or a category's deletion took."""
    memory = batch.memory
    with locked(memory):
        if not memory.batches.filter(pk=batch.pk, undone_at=None).update(undone_at=timezone.now()):
            raise _cannot("undone", "This has already been undone.")
        revive_categories_of(batch)
        changes = list(with_undo_state(batch.changes.all()))
        possible = _without_clashes(memory, [change for change in changes if not obstacle_to_undo(change)])
        origin = Origin.IMPORT if batch.kind == Batch.Kind.IMPORT else Origin.RESTORED
        undoing = memory.batches.create(
            kind=Batch.Kind.SELECTION, label=f"Undone: {batch.get_kind_display()}"
        )
        _undo(memory, replace(actor, origin=origin, batch=undoing), possible)
        touch(memory)
    return BatchUndone(undone=len(possible), skipped=len(changes) - len(possible))


def _without_clashes(memory: Memory, changes: Sequence[Change]) -> list[Change]:
    """Leave out deleted notes whose text has been saved again since."""
    taken: set[tuple[UUID | None, str]] = set(memory.notes.live().values_list("project", "text_key"))
    kept = []
    for change in changes:
        place = (change.note.project_id, change.note.text_key)
        if not change.note.deleted_at or place not in taken:
            taken.add(place)
            kept.append(change)
    return kept


def _undo(memory: Memory, actor: Actor, changes: Sequence[Change]) -> list[Result]:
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

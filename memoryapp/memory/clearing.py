"""Deleting many notes at once: a category with its notes, one scope, or everything. All are restorable."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

from django.db.models import QuerySet
from django.utils import timezone

from memoryapp.errors import Code, Refusal
from memoryapp.memory.categories import get_category, live_categories, revived
from memoryapp.memory.changes import Actor
from memoryapp.memory.locking import locked, touch
from memoryapp.memory.notes import delete_notes
from memoryapp.models import Batch, Category, Memory, Note, Project


@dataclass(frozen=True)
class Holdings:
    """What Clear all would delete. Erasing takes the recently deleted notes too."""

    notes: int
    categories: int
    recently_deleted: int


def holdings(memory: Memory) -> Holdings:
    return Holdings(
        notes=memory.notes.live().count(),
        categories=_custom_categories(memory).count(),
        recently_deleted=memory.notes.recently_deleted().count(),
    )


def delete_category(*, category: Category, actor: Actor) -> Batch:
    memory = category.memory
    with locked(memory):
        category = get_category(memory=memory, category_id=category.pk)
        if category.is_profile:
            raise Refusal(Code.FORBIDDEN, f"“{category.name}” is built in and cannot be deleted.")
        batch = memory.batches.create(kind=Batch.Kind.CATEGORY, label=category.name)
        return _delete(batch, actor, notes=category.notes.live(), categories=[category])


def clear_scope(*, memory: Memory, project: Project | None, actor: Actor) -> Batch:
    """Delete one project's notes, or the global ones. Categories stay."""
    with locked(memory):
        batch = memory.batches.create(kind=Batch.Kind.CLEAR, label=project.name if project else "Global")
        return _delete(batch, actor, notes=memory.notes.live().filter(project=project), categories=[])


def clear_all(*, memory: Memory, actor: Actor) -> Batch:
    with locked(memory):
        batch = memory.batches.create(kind=Batch.Kind.CLEAR)
        return _delete(batch, actor, notes=memory.notes.live(), categories=_custom_categories(memory))


def restorable_batches(memory: Memory) -> QuerySet[Batch]:
    """Category deletions and clearings that still have something in Recently deleted, newest first."""
    batches = memory.batches.filter(kind__in=[Batch.Kind.CATEGORY, Batch.Kind.CLEAR], undone_at=None)
    with_notes = memory.changes.filter(note__deleted_at__isnull=False, note__erased_at=None).values("batch")
    with_categories = memory.categories.values("deleted_in")
    return (batches.filter(pk__in=with_notes) | batches.filter(pk__in=with_categories)).order_by(
        "-created_at"
    )


def revive_categories_of(batch: Batch) -> None:
    categories = list(batch.categories.all())
    for category_id, home in revived(memory=batch.memory, categories=categories).items():
        if category_id and home is None:
            message = "There is no room to restore the categories: you would have too many. Delete one first."
            raise Refusal(Code.LIMIT_REACHED, message)


def _custom_categories(memory: Memory) -> QuerySet[Category]:
    return live_categories(memory).filter(is_profile=False)


def _delete(batch: Batch, actor: Actor, *, notes: Iterable[Note], categories: Iterable[Category]) -> Batch:
    memory = batch.memory
    delete_notes(memory=memory, notes=notes, actor=replace(actor, batch=batch))
    ids = [category.pk for category in categories]
    memory.categories.filter(pk__in=ids).update(deleted_at=timezone.now(), deleted_in=batch)
    touch(memory)
    return batch

"""Deleting many notes at once: a category with its notes, one scope, or everything. All are restorable."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any
from uuid import UUID

from django.db.models import QuerySet
from django.utils import timezone

from memoryapp.errors import Code, Refusal
from memoryapp.memory.categories import get_category, live_categories, revived
from memoryapp.memory.changes import Actor, Edit, in_chunks
from memoryapp.memory.locking import locked
from memoryapp.memory.notes import delete_notes
from memoryapp.memory.operations import MANY_NOTES, Progress, batch_of, start, wait_for
from memoryapp.memory.staging import staging
from memoryapp.models import Batch, Category, Memory, Note, Operation, Origin, Project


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
    operation = wait_for(start_deleting_category(category=category, actor=actor))
    return category.memory.batches.get(pk=operation.pk)


def start_deleting_category(*, category: Category, actor: Actor) -> Operation:
    category = get_category(memory=category.memory, category_id=category.pk)
    if category.is_profile:
        raise Refusal(Code.FORBIDDEN, f"“{category.name}” is built in and cannot be deleted.")
    return _start(category.memory, actor, category=str(category.pk), label=category.name)


def start_clearing_scope(*, memory: Memory, project: Project | None, actor: Actor) -> Operation:
    """Delete one project's notes, or the global ones. Categories stay."""
    return _start(
        memory,
        actor,
        project=str(project.pk) if project else None,
        label=project.name if project else "Global",
    )


def start_clearing_all(*, memory: Memory, actor: Actor) -> Operation:
    return _start(memory, actor)


def run_clearing(operation: Operation, progress: Progress) -> None:
    if batch_of(operation) is None:
        with cleared(operation, progress):
            pass


def plan_for(memory: Memory, actor: Actor) -> dict[str, Any]:
    """Of a clearing of everything. Make it with the memory locked."""
    return {"as_of": memory.revision, "origin": actor.origin}


@contextmanager
def cleared(operation: Operation, progress: Progress) -> Iterator[set[UUID]]:
    """Clear in one transaction, which the body joins.

    It gives the notes saved or changed since the user confirmed. They stay, unless their category goes.
    """
    memory, plan = operation.memory, operation.plan
    kind = Batch.Kind.CATEGORY if "category" in plan else Batch.Kind.CLEAR
    batch = Batch(id=operation.pk, memory=memory, kind=kind, label=plan.get("label", ""))
    actor, fields = Actor(origin=Origin(plan["origin"]), batch=batch), {"deleted_at": timezone.now()}
    notes = list(_notes_in(memory, plan).filter(revision__lte=plan["as_of"]).only("pk", "memory"))
    with staging(memory) as stage:
        drafted = 0
        for chunk in in_chunks(notes):
            stage.draft(actor, [Edit(note, fields) for note in chunk])
            drafted += len(chunk)
            progress("Moving notes to Recently deleted", drafted / len(notes))
        with locked(memory):
            later = set(memory.notes.filter(revision__gt=plan["as_of"]).values_list("pk", flat=True))
            categories = _categories_in(memory, plan)
            batch.save()
            stage.leave_out(list(later))
            stage.publish()
            delete_notes(
                memory=memory, notes=memory.notes.live().filter(category__in=categories), actor=actor
            )
            categories.update(deleted_at=timezone.now(), deleted_in=batch)
            yield later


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


def _start(memory: Memory, actor: Actor, **choice: str | None) -> Operation:
    with locked(memory):
        plan = plan_for(memory, actor) | choice
        count = _notes_in(memory, plan).count()
        operation = memory.operations.create(
            kind=Operation.Kind.CLEAR, plan=plan, count=count, is_long=count > MANY_NOTES
        )
    return start(operation)


def _notes_in(memory: Memory, plan: dict[str, Any]) -> QuerySet[Note]:
    return memory.notes.live().filter(
        **{name: plan[name] for name in ("category", "project") if name in plan}
    )


def _categories_in(memory: Memory, plan: dict[str, Any]) -> QuerySet[Category]:
    categories = _custom_categories(memory)
    if "category" in plan:
        return categories.filter(pk=plan["category"])
    return categories.none() if "project" in plan else categories

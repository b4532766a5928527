"""Saving an import, all or nothing, and taking one back."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import timedelta
from functools import partial
from uuid import UUID, uuid4

from django.db import IntegrityError, transaction
from django.db.models import Count, Q, QuerySet
from django.utils import timezone

from memoryapp.errors import Code, Refusal
from memoryapp.formats.note_fields import options_of
from memoryapp.memory.budget import room_left
from memoryapp.memory.categories import add_category, edit_category, live_categories
from memoryapp.memory.changes import Actor, Edit, in_chunks
from memoryapp.memory.importing.planning import Plan, plan_import
from memoryapp.memory.importing.previews import GONE, LIFETIME, discard_preview, open_previews
from memoryapp.memory.importing.scopes import NEW, make_project
from memoryapp.memory.locking import locked
from memoryapp.memory.notes import NewNote, content_of, with_defaults
from memoryapp.memory.operations import MANY_NOTES, Progress, batch_of, start, unreported
from memoryapp.memory.projects import current_projects, remove_project
from memoryapp.memory.staging import Stage, staging
from memoryapp.memory.undo import BatchUndone, undo_batch
from memoryapp.models import (
    Batch,
    Category,
    Change,
    FinishedImport,
    ImportPreview,
    ImportRow,
    Memory,
    Operation,
    Origin,
)
from memoryapp.models.transactions import write_transaction
from memoryapp.text import counted, fold, text_key

TRIES_WITHOUT_LOCK = 2


@dataclass(frozen=True)
class Imported:
    plan: Plan
    # None when no note was new.
    batch: Batch | None


class _Overtaken(Exception):
    """The memory changed, while the notes were being made ready, in a way that bears on the plan."""


def save_import(
    *,
    preview: ImportPreview,
    rows: Sequence[ImportRow],
    batch_id: UUID | None = None,
    progress: Progress = unreported,
) -> Imported:
    """A stored preview goes with it, so a second click imports nothing."""
    attempt = partial(_save, preview, rows, batch_id or uuid4(), progress)
    for _ in range(TRIES_WITHOUT_LOCK):
        with suppress(_Overtaken, IntegrityError):
            return attempt()
    with locked(preview.memory):
        return attempt()


def save_stored_import(
    preview: ImportPreview, *, batch_id: UUID | None = None, progress: Progress = unreported
) -> Imported:
    current = _still_open(preview.memory, preview.pk)
    return save_import(preview=current, rows=list(current.rows.all()), batch_id=batch_id, progress=progress)


def start_import(preview: ImportPreview) -> Operation:
    memory, plan = preview.memory, {"preview": str(preview.pk)}
    with locked(memory):
        if under_way := memory.operations.filter(finished_at=None, plan__preview=plan["preview"]).first():
            return under_way
        count = preview.rows.filter(ticked=True).count()
        size = len(preview.export["notes"]) if preview.export else count
        operation = memory.operations.create(
            kind=Operation.Kind.IMPORT, plan=plan, count=count, is_long=size > MANY_NOTES
        )
    return start(operation)


def run_import(operation: Operation, progress: Progress) -> None:
    if batch_of(operation) is None:
        progress("Checking the notes", None)
        preview = _still_open(operation.memory, UUID(operation.plan["preview"]))
        save_stored_import(preview, batch_id=operation.pk, progress=progress)


def past_imports(memory: Memory) -> QuerySet[Batch]:
    """Newest first. `count` is the notes that each brought, and `reworked` the older ones that it changed."""
    imports = memory.batches.filter(kind=Batch.Kind.IMPORT)
    return imports.annotate(
        count=Count("changes", filter=~Q(changes__action=Change.Action.DELETED)),
        reworked=Count("changes", filter=~Q(changes__action=Change.Action.ADDED)),
    ).order_by("-created_at")


def undo_import(batch: Batch) -> BatchUndone:
    """Its notes go to Recently deleted, and the projects and categories that it made go if now empty."""
    memory = batch.memory
    with locked(memory):
        undone = undo_batch(batch=batch, actor=Actor())
        finished = FinishedImport.objects.filter(batch=batch).first()
        made, notes = finished.made if finished else [], memory.notes.live()
        for project in current_projects(memory).filter(pk__in=made, conversations=None):
            if not notes.filter(project=project).exists():
                remove_project(project=project)
        live_categories(memory).filter(pk__in=made).exclude(notes__in=notes).update(deleted_at=timezone.now())
    return undone


def undo_message(batch: Batch, undone: BatchUndone) -> str:
    message = f"Import undone: {counted(undone.undone, 'note')} moved to Recently deleted."
    if batch.changes.exclude(action=Change.Action.ADDED).exists():
        message = f"Import undone: {counted(undone.undone, 'change')} taken back."
    if undone.skipped:
        message += f" Left alone, as changed or deleted since: {undone.skipped:,}."
    return message


def _save(preview: ImportPreview, rows: Sequence[ImportRow], batch_id: UUID, progress: Progress) -> Imported:
    memory = preview.memory
    before = _circumstances(memory)
    plan = plan_import(preview=preview, rows=rows)
    if plan.lacks_scope:
        raise Refusal(Code.INVALID, "Choose where the notes go: to a project, or to Global.")
    batch = (
        Batch(id=batch_id, memory=memory, kind=Batch.Kind.IMPORT, label=preview.label)
        if plan.to_add or plan.to_delete
        else None
    )
    with staging(memory) as stage:
        if preview.export:
            from memoryapp.memory.importing.restoring import Restoration

            left_out = {row.position for row in rows if not row.ticked}
            publish = Restoration(preview).prepare(stage, left_out=left_out, batch=batch, progress=progress)
        else:
            # A row that holds a secret is ticked only by the user.
            actor = Actor(origin=Origin.IMPORT, batch=batch, allow_secrets=True)
            publish = _prepare(stage, plan, actor, progress)
        with locked(memory):
            if not preview._state.adding:
                _still_open(memory, preview.pk)
            if _circumstances(memory) != before:
                raise _Overtaken
            places_before = _place_ids(memory)
            if batch:
                batch.save()
            publish()
            if batch:
                FinishedImport.objects.create(batch=batch, made=sorted(_place_ids(memory) - places_before))
            # Closed here, and deleted outside the lock.
            memory.import_previews.filter(pk=preview.pk).update(created_at=timezone.now() - LIFETIME)
    if not preview._state.adding:
        discard_preview(preview)
    return Imported(plan, batch)


def _still_open(memory: Memory, preview_id: UUID) -> ImportPreview:
    if preview := open_previews(memory).filter(pk=preview_id).first():
        return preview
    raise Refusal(Code.NOT_FOUND, GONE)


def _circumstances(memory: Memory) -> tuple[object, ...]:
    """What a plan rests on, apart from the notes' texts, which the database guards."""
    memory.refresh_from_db()
    return _place_ids(memory), room_left(memory=memory, project=None), memory.notes.exists()


def _place_ids(memory: Memory) -> set[str]:
    return {str(row.pk) for row in (*current_projects(memory), *live_categories(memory))}


def _prepare(stage: Stage, plan: Plan, actor: Actor, progress: Progress) -> Callable[[], None]:
    """Stage the notes, and give what makes their projects and categories and publishes them."""
    memory, groups = plan.preview.memory, plan.preview.groups
    rows = [row for row in plan.to_add if row.pk not in plan.earlier.updates]
    with write_transaction():
        # A trial, which tells the groups that would end up in one project.
        homes = {
            number: make_project(memory=memory, group=groups[number])
            for number in sorted({row.group for row in rows})
            if groups[number]["target"] == NEW
        }
        transaction.set_rollback(True)
    projects = plan.projects | homes
    new_categories = {key: Category(memory=memory) for key in plan.new_categories}
    categories = {category.name_key: category for category in live_categories(memory)} | new_categories
    # A microsecond apart, which keeps the file's order wherever notes are sorted by age.
    first = timezone.now() - timedelta(microseconds=len(rows))
    staged, places = 0, set()
    for chunk in in_chunks(rows):
        notes: list[NewNote] = []
        for row in chunk:
            staged += 1
            if (place := (projects.get(row.group), text_key(row.text))) not in places:
                places.add(place)
                notes.append(
                    content_of(row)
                    | {
                        "send": plan.sends[row.pk],
                        "noted_on": row.noted_on,
                        "import_file": row.import_file,
                        "project": place[0],
                        "category": categories.get(fold(row.category)),
                        "created_at": first + timedelta(microseconds=staged),
                    }
                )
        stage.draft(actor, [Edit(None, with_defaults(fields, actor)) for fields in notes])
        progress("Preparing the notes", staged / len(rows))

    edits = [_update(plan, row) for row in plan.to_add if row.pk in plan.earlier.updates]
    edits += [Edit(note, {"deleted_at": timezone.now()}, note.version) for note in plan.to_delete]
    stage.draft(actor, edits)

    def publish() -> None:
        made = {
            stand_in.pk: make_project(memory=memory, group=groups[number]).pk
            for number, stand_in in homes.items()
        }
        stage.move("project_id", made)
        for key, name in plan.new_categories.items():
            categories[key] = add_category(memory=memory, name=name)
        stage.move(
            "category_id", {stand_in.pk: categories[key].pk for key, stand_in in new_categories.items()}
        )
        for key, settings in plan.category_settings.items():
            edit_category(category=categories[key], **settings)
        stage.publish()

    return publish if rows or edits else lambda: None


def _update(plan: Plan, row: ImportRow) -> Edit:
    """What the user has set on the note stays."""
    note = plan.earlier.updates[row.pk]
    title = row.title if note.title == plan.earlier.titles[note.pk] else note.title
    options = {option.name: value for option, value in options_of(row).items()}
    return Edit(note, options | {"text": row.text, "title": title, "send": plan.sends[row.pk]}, note.version)

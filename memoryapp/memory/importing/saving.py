"""Saving an import, all or nothing, and taking one back."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta

from django.db.models import Count, QuerySet
from django.utils import timezone

from memoryapp.errors import Code, Refusal
from memoryapp.memory.categories import add_category, edit_category, live_categories
from memoryapp.memory.changes import Actor
from memoryapp.memory.importing.planning import Plan, plan_import
from memoryapp.memory.importing.previews import GONE, open_previews
from memoryapp.memory.importing.scopes import NEW, make_project
from memoryapp.memory.locking import locked
from memoryapp.memory.notes import NewNote, add_notes, content_of
from memoryapp.memory.projects import current_projects, remove_project
from memoryapp.memory.undo import BatchUndone, undo_batch
from memoryapp.models import Batch, FinishedImport, ImportPreview, ImportRow, Memory, Origin
from memoryapp.text import counted, fold


@dataclass(frozen=True)
class Imported:
    plan: Plan
    # None when no note was new.
    batch: Batch | None


def save_import(*, preview: ImportPreview, rows: Sequence[ImportRow]) -> Imported:
    memory = preview.memory
    with locked(memory):
        plan = plan_import(preview=preview, rows=rows)
        places_before = _place_ids(memory)
        batch = memory.batches.create(kind=Batch.Kind.IMPORT, label=preview.label) if plan.to_add else None
        if preview.export:
            from memoryapp.memory.importing.restoring import Restoration

            Restoration(preview).write(left_out={row.position for row in rows if not row.ticked}, batch=batch)
        elif batch:
            add_notes(memory=memory, actor=Actor(origin=Origin.IMPORT, batch=batch), notes=_new_notes(plan))
        if batch:
            FinishedImport.objects.create(batch=batch, made=sorted(_place_ids(memory) - places_before))
    return Imported(plan, batch)


def save_stored_import(preview: ImportPreview) -> Imported:
    """The preview goes with it, so a second click imports nothing."""
    with locked(preview.memory):
        current = open_previews(preview.memory).filter(pk=preview.pk).first()
        if current is None:
            raise Refusal(Code.NOT_FOUND, GONE)
        imported = save_import(preview=current, rows=list(current.rows.all()))
        current.delete()
    return imported


def past_imports(memory: Memory) -> QuerySet[Batch]:
    """Newest first, each with `count`, the notes that it added."""
    imports = memory.batches.filter(kind=Batch.Kind.IMPORT)
    return imports.annotate(count=Count("changes")).order_by("-created_at")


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


def undo_message(undone: BatchUndone) -> str:
    message = f"Import undone: {counted(undone.undone, 'note')} moved to Recently deleted."
    if undone.skipped:
        message += f" Left alone, as changed or deleted since: {undone.skipped:,}."
    return message


def _place_ids(memory: Memory) -> set[str]:
    return {str(row.pk) for row in (*current_projects(memory), *live_categories(memory))}


def _new_notes(plan: Plan) -> list[NewNote]:
    memory, rows = plan.preview.memory, plan.to_add
    projects = dict(plan.projects)
    for number in sorted({row.group for row in rows}):
        if plan.preview.groups[number]["target"] == NEW:
            projects[number] = make_project(memory=memory, group=plan.preview.groups[number])
    for name in plan.new_categories.values():
        add_category(memory=memory, name=name)
    categories = {category.name_key: category for category in live_categories(memory)}
    for key, settings in plan.category_settings.items():
        categories[key] = edit_category(category=categories[key], **settings)
    # A microsecond apart, which keeps the file's order wherever notes are sorted by age.
    start = timezone.now() - timedelta(microseconds=len(rows))
    return [
        content_of(row)
        | {
            "send": plan.sends[row.pk],
            "noted_on": row.noted_on,
            "project": projects.get(row.group),
            "category": categories.get(fold(row.category)),
            "created_at": start + timedelta(microseconds=number),
        }
        for number, row in enumerate(rows)
    ]

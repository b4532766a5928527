"""Clearing, and restoring what was cleared."""

from uuid import UUID

from django.http import HttpResponse
from django.shortcuts import get_object_or_404, render
from django.views.decorators.http import require_http_methods, require_POST

from memoryapp.memory import clearing
from memoryapp.memory.changes import Actor
from memoryapp.memory.erasing import start_erasing_all
from memoryapp.memory.undo import undo_batch
from memoryapp.models import Change
from memoryapp.text import counted
from memoryapp.web.access import PageRequest
from memoryapp.web.memory.confirming import is_confirmed
from memoryapp.web.memory.lookups import project_or_404
from memoryapp.web.operations.views import started
from memoryapp.web.responses import done, shows_refusals


@require_http_methods(["GET", "POST"])
@shows_refusals
def clear_all(request: PageRequest) -> HttpResponse:
    holdings = clearing.holdings(request.memory)
    count = holdings.notes + holdings.categories + holdings.recently_deleted
    if not is_confirmed(request, count):
        return render(request, "memory/clear_all.html", {"holdings": holdings, "count": count})
    if "erase" in request.POST:
        return started(request, start_erasing_all(memory=request.memory, actor=Actor()))
    return started(request, clearing.start_clearing_all(memory=request.memory, actor=Actor()))


@require_http_methods(["GET", "POST"])
@shows_refusals
def clear_scope(request: PageRequest, project_id: UUID | None = None) -> HttpResponse:
    project = project_or_404(request, project_id) if project_id else None
    count = request.memory.notes.live().filter(project=project).count()
    if not is_confirmed(request, count):
        return render(request, "memory/clear_scope.html", {"project": project, "count": count})
    return started(
        request, clearing.start_clearing_scope(memory=request.memory, project=project, actor=Actor())
    )


@require_POST
@shows_refusals
def restore_batch(request: PageRequest, batch_id: UUID) -> HttpResponse:
    batch = get_object_or_404(request.memory.batches, pk=batch_id)
    outcome = undo_batch(batch=batch, actor=Actor())
    if batch.changes.filter(action=Change.Action.UPDATED).exists():
        message = f"Undone for {counted(outcome.undone, 'note')}."
    else:
        message = f"Restored {counted(outcome.undone, 'note')}." if outcome.undone else "Restored."
    if outcome.skipped:
        message += f" Left alone: {counted(outcome.skipped, 'note')} that had changed since."
    return done(request, message)

"""The progress of long imports, clearings and erasures, and what the user is told when one ends."""

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.views.decorators.http import require_http_methods
from django_htmx.http import HttpResponseClientRedirect, trigger_client_event

from memoryapp.memory.operations import batch_of, dismiss_failures
from memoryapp.models import Batch, Operation
from memoryapp.text import counted
from memoryapp.web.access import PageRequest
from memoryapp.web.responses import announce, close_dialog, done, toast


@require_http_methods(["GET", "POST"])
def show(request: PageRequest) -> HttpResponse:
    """`watching` names the operations that the page last saw under way."""
    if request.method == "POST":
        dismiss_failures(request.memory)
    response = render(request, "operations/_list.html")
    watching = request.GET.getlist("watching")
    for operation in request.memory.operations.exclude(finished_at=None).filter(error=""):
        if operation.pk.hex not in watching:
            continue
        is_on_import_page = (request.htmx.current_url_abs_path or "").startswith(reverse("import"))
        if operation.kind == Operation.Kind.IMPORT and is_on_import_page:
            return HttpResponseClientRedirect(import_url(request, operation))
        message, undo_url = _outcome(operation)
        trigger_client_event(
            toast(response, message, undo_url=undo_url), "memory-changed", {"target": "body"}
        )
    return response


def started(request: PageRequest, operation: Operation, message: str = "") -> HttpResponse:
    """Confirm an operation that has ended already, or hand it over to the progress bar."""
    if operation.finished_at:
        usual, undo_url = _outcome(operation)
        return done(request, message or usual, undo_url=undo_url)
    if not request.htmx:
        return redirect("memory")
    response = announce(close_dialog(HttpResponse(status=204)), f"{operation.get_kind_display()}…")
    return trigger_client_event(response, "operation-started", {"target": "body"})


def import_url(request: PageRequest, operation: Operation) -> str:
    if batch := batch_of(operation):
        return reverse("import", query={"done": batch.pk})
    if operation.finished_at:
        messages.info(request, _outcome(operation)[0])
    return reverse("import")


def _outcome(operation: Operation) -> tuple[str, str]:
    """What to say, and where it can be undone."""
    if operation.kind == Operation.Kind.ERASE:
        return f"Erased {counted(operation.count, 'note')} for good.", ""
    if (batch := batch_of(operation)) is None:
        return "No note was new, so none was added.", ""
    notes = counted(batch.changes.count(), "note")
    if batch.kind == Batch.Kind.IMPORT:
        return f"Imported {notes}.", reverse("import-undo", args=[batch.pk])
    undo_url = reverse("batch-restore", args=[batch.pk])
    if batch.kind == Batch.Kind.CATEGORY:
        return f"Deleted the category “{batch.label}”.", undo_url
    return f"Moved {notes} to Recently deleted.", undo_url

"""A note's versions."""

from uuid import UUID

from django.core.paginator import Paginator
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.views.decorators.http import require_safe

from memoryapp.formats.note_fields import FIELDS, OPTIONS, Shape
from memoryapp.memory.describing import LABELS, in_words
from memoryapp.models import NoteState
from memoryapp.web.access import PageRequest
from memoryapp.web.memory.lookups import note_or_404

VERSIONS_PER_PAGE = 25


@require_safe
def history(request: PageRequest, note_id: UUID) -> HttpResponse:
    if not request.htmx:
        return redirect(reverse("note", args=[note_id], fragment="versions"))
    note = note_or_404(request, note_id)
    page = Paginator(note.versions.all(), VERSIONS_PER_PAGE).get_page(request.GET.get("page"))
    context = {"note": note, "page": page, "came_from": request.GET.get("from")}
    return render(request, "memory/history.html", context)


@require_safe
def version(request: PageRequest, note_id: UUID, number: int) -> HttpResponse:
    note = note_or_404(request, note_id)
    version = get_object_or_404(note.versions, number=number)
    then, now = _described(version), _described(note)
    context = {
        "note": note,
        "version": version,
        "differences": [(name, then[name], now[name]) for name in now if then[name] != now[name]],
        "history_page": (note.version - number) // VERSIONS_PER_PAGE + 1,
    }
    return render(request, "memory/version.html", context)


def _described(state: NoteState) -> dict[str, str]:
    """Each field but the text, by its label in History."""
    words = in_words(state)
    words |= {"category": words["category"] or "No category", "enabled": words["enabled"].capitalize()}
    labels = LABELS | {name: field.history_label for name, field in FIELDS.items() if field.history_label}
    options = {
        labels[option.name]: words.pop(option.name) or ("Not given" if option.shape is Shape.LINE else "None")
        for option in OPTIONS
    }
    others = {labels[name]: value for name, value in words.items()}
    return others | {"Replaced": "Yes" if state.replaced_by_id else "No"} | options

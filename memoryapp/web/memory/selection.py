"""Moving, switching and deleting several notes at once."""

from typing import Any
from uuid import UUID

from django.core.exceptions import BadRequest
from django.http import HttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.views.decorators.http import require_POST

from memoryapp.errors import Code, Refusal
from memoryapp.memory.changes import Actor, Result
from memoryapp.memory.listing import filtered_notes
from memoryapp.memory.notes import delete_notes, edit_notes
from memoryapp.models import Note, Send
from memoryapp.text import counted
from memoryapp.web.access import PageRequest
from memoryapp.web.memory.confirming import is_confirmed
from memoryapp.web.memory.forms import MoveForm
from memoryapp.web.memory.place import Place
from memoryapp.web.responses import done, shows_refusals


@require_POST
@shows_refusals
def switch(request: PageRequest) -> HttpResponse:
    enabled = request.POST.get("enabled") == "true"
    results = edit_notes(memory=request.memory, notes=_selected(request), actor=Actor(), enabled=enabled)
    return _done(request, results, "Switched on" if enabled else "Switched off")


@require_POST
@shows_refusals
def send(request: PageRequest) -> HttpResponse:
    wanted = request.POST.get("send", "")
    results = edit_notes(memory=request.memory, notes=_selected(request), actor=Actor(), send=wanted)
    return _done(request, results, f"{Send(wanted).label} now applies to")


@require_POST
@shows_refusals
def move(request: PageRequest) -> HttpResponse:
    notes = _selected(request)
    form = MoveForm(request.POST if "count" in request.POST else None, memory=request.memory)
    if not (is_confirmed(request, len(notes)) and form.is_valid()):
        return render(request, "memory/move_selection.html", {**_context(request, notes), "form": form})
    results = edit_notes(memory=request.memory, notes=notes, actor=Actor(), **form.changes)
    return _done(request, results, "Moved")


@require_POST
@shows_refusals
def delete(request: PageRequest) -> HttpResponse:
    notes = _selected(request)
    if not is_confirmed(request, len(notes)):
        return render(request, "memory/delete_selection.html", _context(request, notes))
    return _done(request, delete_notes(memory=request.memory, notes=notes, actor=Actor()), "Deleted")


def _selected(request: PageRequest) -> list[Note]:
    """The ticked notes, or all that the list holds on any of its pages but the unticked."""
    if "whole_list" in request.POST:
        place = Place.read(request.memory, request.GET)
        found = filtered_notes(memory=request.memory, wanted=place.note_filter)
        unticked = _ids(request, "unticked")
        listed = [] if place.lacks_project else found[0 : found.count()]
        notes = [note for note in listed if note.pk not in unticked]
    else:
        notes = list(request.memory.notes.live().filter(pk__in=_ids(request, "note")))
    if not notes:
        raise Refusal(Code.INVALID, "No note is selected. Tick at least one.")
    return notes


def _ids(request: PageRequest, name: str) -> set[UUID]:
    try:
        return {UUID(note_id) for note_id in request.POST.getlist(name)}
    except ValueError:
        raise BadRequest("A note's id is malformed.") from None


def _context(request: PageRequest, notes: list[Note]) -> dict[str, Any]:
    ticked = [] if "whole_list" in request.POST else notes
    return {"count": len(notes), "ticked": ticked, "unticked": _ids(request, "unticked")}


def _done(request: PageRequest, results: list[Result], verb: str) -> HttpResponse:
    changes = [result.change for result in results if result.change]
    if not changes:
        return done(request, "Those notes were already like that.")
    batch_id = changes[0].batch_id
    undo_url = reverse("batch-restore", args=[batch_id]) if batch_id else ""
    return done(request, f"{verb} {counted(len(changes), 'note')}.", undo_url=undo_url)

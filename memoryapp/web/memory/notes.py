"""What a note's card can do, apart from editing."""

from typing import Any
from uuid import UUID

from django.http import HttpResponse
from django.shortcuts import get_object_or_404, render
from django.urls import reverse
from django.views.decorators.http import require_http_methods, require_POST
from django_htmx.http import reswap, retarget

from memoryapp.errors import Code, Refusal
from memoryapp.memory.changes import Actor
from memoryapp.memory.describing import why_unsent, with_why_unsent
from memoryapp.memory.notes import delete_note, edit_note, extended_last_day, restore_note
from memoryapp.memory.replacing import delete_and_bring_back
from memoryapp.models import NoteFile, Send
from memoryapp.models.transactions import write_transaction
from memoryapp.web.access import PageRequest
from memoryapp.web.memory.lookups import note_or_404
from memoryapp.web.responses import done, shows_refusals, undo_url_for


@require_POST
@shows_refusals
def switch(request: PageRequest, note_id: UUID) -> HttpResponse:
    """The request names the state it wants, so a repeat or a stale tab cannot flip it back."""
    note, enabled = note_or_404(request, note_id), request.POST.get("enabled") == "true"
    try:
        result = edit_note(note=note, actor=Actor(), enabled=enabled, **_way_out(request))
    except Refusal as refusal:
        return _offer_way_out(request, refusal)
    message = with_why_unsent(f"“{note.title}” is on.", result.note) if enabled else f"“{note.title}” is off."
    return done(request, message)


@require_http_methods(["GET", "POST"])
@shows_refusals
def delete(request: PageRequest, note_id: UUID) -> HttpResponse:
    note = note_or_404(request, note_id)
    if request.method == "GET":
        context = {"note": note, "file": NoteFile.objects.filter(note=note).first()}
        return render(request, "memory/delete_note.html", context | {"replaced": note.replaced_notes.live()})
    if "bring_back" in request.POST:
        change = delete_and_bring_back(note=note, actor=Actor()).change
        message = f"Moved “{note.title}” to Recently deleted, and brought back what it replaced."
        return done(request, message, undo_url=undo_url_for(change))
    delete_note(note=note, actor=Actor())
    undo_url = reverse("note-restore", args=[note.pk])
    return done(request, f"Moved “{note.title}” to Recently deleted.", undo_url=undo_url)


@require_POST
@shows_refusals
def restore(request: PageRequest, note_id: UUID, number: int | None = None) -> HttpResponse:
    note = note_or_404(request, note_id)
    version = None if number is None else get_object_or_404(note.versions, number=number)
    try:
        result = restore_note(note=note, actor=Actor(), version=number, **_way_out(request))
    except Refusal as refusal:
        return _offer_way_out(request, refusal)
    if result.change is None:
        return done(request, f"“{note.title}” is already like that, so nothing was changed.")
    if version:
        return done(request, "Restored the version from", at=version.created_at)
    return done(request, with_why_unsent(f"Restored “{note.title}”.", result.note))


@require_POST
@shows_refusals
def revive(request: PageRequest, note_id: UUID) -> HttpResponse:
    """Send a replaced or expired note again."""
    note, how = note_or_404(request, note_id), request.POST.get("how", "")
    last_day = extended_last_day(request.memory) if how == "extend" else None
    fields: dict[str, Any] = {"replaced_by_id": None} if how == "bring_back" else {"expires_on": last_day}
    try:
        result = edit_note(note=note, actor=Actor(), **fields, **_way_out(request))
    except Refusal as refusal:
        return _offer_way_out(request, refusal)
    reason = why_unsent(result.note)
    message = f"Changed “{note.title}”. {reason}" if reason else f"“{note.title}” can be sent again."
    return done(request, message, undo_url=undo_url_for(result.change))


@require_POST
def seen(request: PageRequest, note_id: UUID) -> HttpResponse:
    """The revision stays, so that the New tag does not vanish while it is being read."""
    note = note_or_404(request, note_id)
    with write_transaction():
        request.memory.notes.filter(pk=note.pk).update(is_new=False)
    return HttpResponse(status=204)


def _way_out(request: PageRequest) -> dict[str, Any]:
    return {"send": Send.RELEVANT} if "when_relevant" in request.POST else {}


def _offer_way_out(request: PageRequest, refusal: Refusal) -> HttpResponse:
    if refusal.code != Code.OVER_BUDGET or "when_relevant" in request.POST:
        raise refusal
    response = render(request, "memory/over_budget.html", {"refusal": refusal})
    return reswap(retarget(response, "#dialog"), "innerHTML")

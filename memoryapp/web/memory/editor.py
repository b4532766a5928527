"""The dialog in which a note is written or edited."""

from collections.abc import Callable, Sequence
from copy import copy
from dataclasses import replace
from typing import Any
from uuid import UUID

from django.http import HttpResponse
from django.shortcuts import get_object_or_404, render
from django.views.decorators.http import require_http_methods

from memoryapp.errors import Code, Refusal
from memoryapp.memory.describing import with_why_unsent
from memoryapp.memory.locating import unsaved_project
from memoryapp.memory.locking import locked
from memoryapp.memory.notes import add_note, default_send, edit_note, is_for_occasions
from memoryapp.memory.projects import project_for_path
from memoryapp.models import Conversation, Kind, Note, Send
from memoryapp.text import suggest_title
from memoryapp.web.access import PageRequest, actor_of
from memoryapp.web.memory.drafts import draft_of
from memoryapp.web.memory.lookups import note_or_404
from memoryapp.web.memory.note_form import NoteForm
from memoryapp.web.memory.place import Place
from memoryapp.web.receipts.lines import message_behind
from memoryapp.web.responses import add_refusal, done, refused


@require_http_methods(["GET", "POST"])
def new(request: PageRequest) -> HttpResponse:
    place = Place.read(request.memory, request.GET)
    project = place.project if place.project and not place.project.removed_at else None
    return write_new(request, {"project": project, "category": place.category})


def write_new(
    request: PageRequest,
    initial: dict[str, Any],
    conversation: Conversation | None = None,
    on_saved: Callable[[Note], None] | None = None,
) -> HttpResponse:
    """`initial` has a note's fields, or a `folder` in place of a project that is yet to be made."""
    memory = request.memory
    start = {"kind": Kind.PREFERENCE, "title": suggest_title(initial.get("text", "")), **initial}
    if folder := start.pop("folder", ""):
        start["project"] = unsaved_project(memory, folder)
    occasional = is_for_occasions(start, by_user=True)
    start.setdefault("send", default_send(kind=start["kind"], said_by_user=True, for_occasions=occasional))
    form = NoteForm(posted(request), note=Note(memory=memory, **start))
    if not (fields := fields_to_save(request, form)):
        return show_form(request, form)
    try:
        # One transaction, so that a refused note leaves no new project behind.
        with locked(memory):
            if fields.get("project") and fields["project"]._state.adding:
                fields["project"] = project_for_path(memory=memory, path=fields["project"].path)
            result = add_note(
                memory=memory, actor=replace(actor_of(request), conversation=conversation), **fields
            )
    except Refusal as refusal:
        return show_form(request, form, refusal=refusal)
    if result.change is None:
        message = f"“{result.note.title}” already says this, so nothing was added."
        if result.note.is_expired:
            message += " It has expired: change its last day to have it sent again."
        form.add_error("text", message)
        return show_form(request, form)
    if on_saved:
        on_saved(result.note)
    where = result.note.project.name if result.note.project else "Global"
    return done(request, with_why_unsent(f"Saved “{result.note.title}” in {where}.", result.note))


@require_http_methods(["GET", "POST"])
def edit(request: PageRequest, note_id: UUID, receipt_id: UUID | None = None) -> HttpResponse:
    """With a receipt, it opens on the Use when line, beside the message that wrongly drew the note."""
    note = note_or_404(request, note_id)
    form = NoteForm(posted(request), note=note)
    context: dict[str, Any] = {"note": note, "instead_of": [note]}
    if receipt_id:
        receipt = get_object_or_404(request.memory.receipts, pk=receipt_id)
        context |= {"was_unwanted": True, "drawn_by": message_behind(receipt)}
        form.fields["text"].widget.attrs["autofocus"] = False
        form.fields["use_when"].widget.attrs["autofocus"] = True
    if not (fields := fields_to_save(request, form)):
        return show_form(request, form, **context)
    opened_on = form.cleaned_data["version"]
    base = note.versions.filter(number=opened_on).first() or note
    # Such a title follows on screen, so what comes back is what the user wants.
    keep_title = base.title == suggest_title(base.text)
    try:
        result = edit_note(
            note=note, actor=actor_of(request), expected_version=opened_on, keep_title=keep_title, **fields
        )
    except Refusal as refusal:
        if refusal.code != Code.STALE_VERSION:
            return show_form(request, form, refusal=refusal, **context)
        # Offer the user's changes again on top of the newer version, so that its other fields stand.
        note = note_or_404(request, note_id)
        mine = copy(note)
        for name, value in fields.items():
            if value != getattr(base, name):
                setattr(mine, name, value)
        context |= {"note": note, "has_conflict": True}
        return show_form(request, NoteForm(note=mine), **context)
    message = f"Saved “{result.note.title}”." if result.change else "Nothing was changed."
    return done(request, with_why_unsent(message, result.note))


def posted(request: PageRequest) -> Any:
    return request.POST if request.method == "POST" else None


def fields_to_save(request: PageRequest, form: NoteForm) -> dict[str, Any]:
    fields = form.checked_values()
    return fields | {"send": Send.RELEVANT} if fields and "when_relevant" in request.POST else fields


def show_form(
    request: PageRequest,
    form: NoteForm,
    *,
    template: str = "memory/editor.html",
    instead_of: Sequence[Note] = (),
    refusal: Refusal | None = None,
    **context: Any,
) -> HttpResponse:
    """Any dialog that holds the note form."""
    if refusal and refusal.code == Code.SECRET:
        return refused(request, refusal)
    context |= {"form": form, "draft": draft_of(form, instead_of=list(instead_of))}
    if refusal and refusal.code == Code.OVER_BUDGET:
        context["over_budget"] = refusal.message
    elif refusal:
        add_refusal(form, refusal)
    return render(request, template, context)

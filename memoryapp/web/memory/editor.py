"""The dialog in which a note is written or edited."""

from dataclasses import replace
from typing import Any
from uuid import UUID

from django.forms import ModelChoiceField
from django.http import HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_http_methods, require_POST

from memoryapp import limits
from memoryapp.errors import Code, Refusal
from memoryapp.formats.check_wording import CHECK_FIELDS
from memoryapp.formats.note_fields import WORDING
from memoryapp.memory.confidential import public_text, secret_in
from memoryapp.memory.describing import how_sent, usual_sending, with_why_unsent
from memoryapp.memory.locking import locked
from memoryapp.memory.notes import add_note, edit_note
from memoryapp.memory.projects import project_for_path
from memoryapp.memory.validation import CLEANERS
from memoryapp.models import Conversation, Note, Send
from memoryapp.models.notes import EDITABLE_FIELDS
from memoryapp.text import estimate_tokens, suggest_title
from memoryapp.web.access import PageRequest, actor_of
from memoryapp.web.memory.checks import show_trial
from memoryapp.web.memory.forms import NoteForm
from memoryapp.web.memory.lookups import note_or_404
from memoryapp.web.memory.place import Place
from memoryapp.web.responses import add_refusal, done, refused


@require_http_methods(["GET", "POST"])
def new(request: PageRequest) -> HttpResponse:
    place = Place.read(request.memory, request.GET)
    project = place.project if place.project and not place.project.removed_at else None
    return write_new(request, {"project": project, "category": place.category})


def write_new(
    request: PageRequest, initial: dict[str, Any], conversation: Conversation | None = None
) -> HttpResponse:
    memory = request.memory
    if request.method == "GET":
        return _editor(request, NoteForm(memory=memory, initial=initial))

    form = NoteForm(request.POST, memory=memory)
    if not (fields := _fields(request, form)):
        return _editor(request, form)
    try:
        # One transaction, so that a refused note leaves no new project behind.
        with locked(memory):
            if fields["project"] and fields["project"]._state.adding:
                fields["project"] = project_for_path(memory=memory, path=fields["project"].path)
            result = add_note(
                memory=memory, actor=replace(actor_of(request), conversation=conversation), **fields
            )
    except Refusal as refusal:
        return _editor(request, form, refusal=refusal)
    if result.change is None:
        message = f"“{result.note.title}” already says this, so nothing was added."
        if result.note.is_expired:
            message += " It has expired: change its last day to have it sent again."
        form.add_error("text", message)
        return _editor(request, form)
    where = result.note.project.name if result.note.project else "Global"
    return done(request, with_why_unsent(f"Saved “{result.note.title}” in {where}.", result.note))


@require_http_methods(["GET", "POST"])
def edit(request: PageRequest, note_id: UUID) -> HttpResponse:
    note = note_or_404(request, note_id)
    if request.method == "GET":
        return _editor(request, _form_for(note), note=note)

    form = NoteForm(request.POST, memory=request.memory, note=note)
    if not (fields := _fields(request, form)):
        return _editor(request, form, note=note)
    opened_on = form.cleaned_data["version"]
    base = note.versions.filter(number=opened_on).first() or note
    changed = {name: value for name, value in fields.items() if value != getattr(base, name)}
    # Such a title follows on screen, so what comes back is what the user wants.
    keep_title = base.title == suggest_title(base.text)
    try:
        result = edit_note(
            note=note, actor=actor_of(request), expected_version=opened_on, keep_title=keep_title, **fields
        )
    except Refusal as refusal:
        if refusal.code != Code.STALE_VERSION:
            return _editor(request, form, note=note, refusal=refusal)
        # Offer the user's changes again on top of the newer version, so that its other fields stand.
        note = note_or_404(request, note_id)
        return _editor(request, _form_for(note, **changed), note=note, has_conflict=True)
    message = f"Saved “{result.note.title}”." if result.change else "Nothing was changed."
    return done(request, with_why_unsent(message, result.note))


@require_POST
def draft(request: PageRequest) -> HttpResponse:
    """What the editor says about the note as it is typed."""
    form = NoteForm(request.POST, memory=request.memory)
    form.offer(project=request.memory.projects.all())
    form.fields["note"] = ModelChoiceField(request.memory.notes.all(), required=False)
    form.full_clean()
    return render(request, "memory/_draft.html", _draft_context(request, form, form.cleaned_data.get("note")))


@require_POST
def trial(request: PageRequest) -> HttpResponse:
    form = NoteForm(request.POST, memory=request.memory)
    form.offer(project=request.memory.projects.all())
    form.full_clean()
    return show_trial(request, form, form.cleaned_data.get("project"))


def _form_for(note: Note, **changes: Any) -> NoteForm:
    values = {name: getattr(note, name) for name in EDITABLE_FIELDS} | changes
    follows = values["title"] == suggest_title(values["text"])
    initial = values | {"version": note.version, "title_follows_text": follows}
    return NoteForm(memory=note.memory, note=note, initial=initial)


def _fields(request: PageRequest, form: NoteForm) -> dict[str, Any]:
    """The note's fields; or nothing, with all the faults on the form at once."""
    form.full_clean()
    fields = {name: form.cleaned_data.get(name) for name in EDITABLE_FIELDS}
    checks = {name: CLEANERS[name] for name in WORDING if name in form.cleaned_data}
    if form.cleaned_data["title_follows_text"]:
        fields["title"] = suggest_title(public_text(form.cleaned_data["text"]))
        del checks["title"]
    for name, clean in checks.items():
        try:
            fields[name] = clean(form.cleaned_data[name])
        except Refusal as refusal:
            add_refusal(form, refusal)
    if "when_relevant" in request.POST:
        fields["send"] = Send.RELEVANT
    return {} if form.errors else fields


def _draft_context(request: PageRequest, form: NoteForm, note: Note | None) -> dict[str, Any]:
    values = form.cleaned_data if form.is_bound else {name: form[name].initial for name in EDITABLE_FIELDS}
    text = (values.get("text") or "")[: limits.TEXT_LENGTH]
    shown = {name: values.get(name) or None for name in ("project", "category", "expires_on")}
    shown |= {name: values[name] for name in CHECK_FIELDS if values.get(name)}
    result = Note(
        memory=request.memory,
        text=text,
        send=values.get("send") or Send.ALWAYS,
        enabled=bool(values.get("enabled")),
        replaced_by_id=note.replaced_by_id if note else None,
        **shown,
    )
    sending = how_sent(result, instead_of=[note] if note else [])
    return {
        "note": note,
        "sending": sending,
        "is_listed": result.send != Send.ALWAYS and sending.startswith(usual_sending(result)),
        "suggested_title": suggest_title(public_text(text)),
        "secret": secret_in({**values, "text": text}),
        "tokens": estimate_tokens(text),
    }


def _editor(
    request: PageRequest,
    form: NoteForm,
    *,
    note: Note | None = None,
    refusal: Refusal | None = None,
    has_conflict: bool = False,
) -> HttpResponse:
    if refusal and refusal.code == Code.SECRET:
        return refused(request, refusal)
    context = _draft_context(request, form, note) | {
        "form": form,
        "has_conflict": has_conflict,
        "limits": limits,
    }
    if refusal and refusal.code == Code.OVER_BUDGET:
        context["over_budget"] = refusal.message
    elif refusal:
        add_refusal(form, refusal)
    return render(request, "memory/editor.html", context)

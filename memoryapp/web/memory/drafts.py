"""What the note form says about a note as it is typed: when it would be sent, and its check on history."""

from typing import Any

from django.forms import ModelMultipleChoiceField, ValidationError
from django.http import HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_POST

from memoryapp import limits
from memoryapp.checks.previews import try_note
from memoryapp.errors import Refusal
from memoryapp.formats.check_wording import quoted_commands
from memoryapp.formats.command_patterns import EXCEPT
from memoryapp.memory.confidential import public_text, secret_in
from memoryapp.memory.describing import ended_checks, how_sent
from memoryapp.models import Note
from memoryapp.text import estimate_tokens, suggest_title
from memoryapp.web.access import PageRequest
from memoryapp.web.memory.note_form import NoteForm, Places


def draft_of(form: NoteForm, *, instead_of: list[Note]) -> dict[str, Any]:
    """For memory/_draft.html."""
    note, lack = form.as_note(), form.lack
    note.text = note.text[: limits.TEXT_LENGTH]
    return {
        "instead_of": instead_of,
        "sending": lack.message if lack else how_sent(note, instead_of=instead_of),
        "ended": ended_checks(note, instead_of=instead_of) if len(instead_of) > 1 else [],
        "suggested_title": suggest_title(public_text(note.text)),
        "secret": secret_in(vars(note)),
        "tokens": estimate_tokens(note.text),
    }


@require_POST
def draft(request: PageRequest) -> HttpResponse:
    try:
        notes = ModelMultipleChoiceField(request.memory.notes.all(), required=False)
        instead_of = list(notes.clean(request.POST.getlist("instead_of")))
    except ValidationError:
        instead_of = []
    form = _form(request, replaced_by_id=instead_of[0].replaced_by_id if instead_of else None)
    return render(request, "memory/_draft.html", {"draft": draft_of(form, instead_of=instead_of)})


@require_POST
def trial(request: PageRequest) -> HttpResponse:
    """Faults in the form's other fields don't matter here."""
    note = _form(request).as_note()
    typed = {each.removeprefix(EXCEPT) for each in (*note.commands, *note.run_first)}
    quoted = quoted_commands(note.text[: limits.TEXT_LENGTH])
    context: dict[str, Any] = {"suggestions": [each for each in quoted if each not in typed]}
    try:
        if typed:
            context["trial"] = try_note(note)
    except Refusal as refusal:
        context["fault"] = refusal.message
    return render(request, "checks/_trial.html", context)


def _form(request: PageRequest, **fields: Any) -> NoteForm:
    places = Places.of(request.memory, with_removed=True)
    return NoteForm(request.POST, note=Note(memory=request.memory, **fields), places=places)

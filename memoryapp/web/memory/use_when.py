"""Suggesting Use when lines for existing notes. Each row asks for its own, one after another."""

from uuid import UUID

from django.http import HttpResponse
from django.shortcuts import get_object_or_404, render
from django.views.decorators.http import require_http_methods, require_POST

from memoryapp import limits
from memoryapp.errors import Code, Refusal
from memoryapp.learning.use_when import notes_without_use_when, suggest_use_when
from memoryapp.memory.changes import Edit
from memoryapp.memory.notes import edit_together
from memoryapp.providers.connections import active_model
from memoryapp.text import counted, is_blank
from memoryapp.web.access import PageRequest, actor_of
from memoryapp.web.responses import done, shows_refusals, undo_url_for

NOTES_AT_ONCE = 25


@require_http_methods(["GET", "POST"])
@shows_refusals
def suggestions(request: PageRequest) -> HttpResponse:
    waiting = notes_without_use_when(request.memory)
    if request.method == "GET":
        context = {
            "notes": waiting[:NOTES_AT_ONCE],
            "count": waiting.count(),
            "model": active_model(request.memory),
            "limit": limits.USE_WHEN_LENGTH,
        }
        return render(request, "memory/use_when.html", context)
    ticked = set(request.POST.getlist("accept"))
    lines = {note: request.POST.get(f"line-{note.pk}", "") for note in waiting if str(note.pk) in ticked}
    edits = [Edit(note, {"use_when": line}) for note, line in lines.items() if not is_blank(line)]
    if not edits:
        raise Refusal(Code.INVALID, "Tick the lines to accept. A note that has one by now is left alone.")
    change = edit_together(memory=request.memory, actor=actor_of(request), edits=edits)[0].change
    return done(
        request, f"Added a Use when line to {counted(len(edits), 'note')}.", undo_url=undo_url_for(change)
    )


@require_POST
def suggestion(request: PageRequest, note_id: UUID) -> HttpResponse:
    note = get_object_or_404(request.memory.notes.sendable(), pk=note_id)
    context: dict[str, object] = {"note": note, "limit": limits.USE_WHEN_LENGTH}
    try:
        context["line"] = suggest_use_when(memory=request.memory, note=note)
    except Refusal as refusal:
        context["fault"] = refusal.message
    return render(request, "memory/_use_when_line.html", context)

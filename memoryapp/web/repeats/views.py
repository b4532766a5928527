from uuid import UUID

from django.http import HttpResponse
from django.urls import reverse
from django.views.decorators.http import require_http_methods, require_POST

from memoryapp.learning.repeats.listing import get_repeat, listed, set_dismissed, set_note
from memoryapp.models import Send
from memoryapp.web.access import PageRequest
from memoryapp.web.memory.editor import write_new
from memoryapp.web.responses import done, shows_refusals


@require_http_methods(["GET", "POST"])
@shows_refusals
def make_note(request: PageRequest, repeat_id: UUID) -> HttpResponse:
    """The editor, on the repeat's own words and in its project."""
    repeat = get_repeat(memory=request.memory, repeat_id=repeat_id)
    [found] = listed(request.memory, [repeat])
    project = found.project
    place = {"folder": project.path} if project and project._state.adding else {"project": project}
    initial = {"text": found.text, "send": Send.RELEVANT, **place}
    return write_new(request, initial, on_saved=lambda note: set_note(repeat, note))


@require_POST
@shows_refusals
def dismiss(request: PageRequest, repeat_id: UUID) -> HttpResponse:
    set_dismissed(get_repeat(memory=request.memory, repeat_id=repeat_id), dismissed=True)
    return done(request, "Dismissed. It stays away.", undo_url=reverse("repeat-restore", args=[repeat_id]))


@require_POST
@shows_refusals
def restore(request: PageRequest, repeat_id: UUID) -> HttpResponse:
    set_dismissed(get_repeat(memory=request.memory, repeat_id=repeat_id), dismissed=False)
    return done(request, "It is back in You keep saying.")

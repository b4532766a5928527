"""A compaction's summary and its check, for a conversation from any source."""

from uuid import UUID

from django.http import HttpResponse
from django.shortcuts import get_object_or_404, render
from django.views.decorators.http import require_POST, require_safe

from memoryapp.chat.requests.kept_instructions import check_compaction, choose, find_instruction
from memoryapp.formats.secrets import find_secret
from memoryapp.memory.changes import Actor
from memoryapp.memory.notes import add_note
from memoryapp.models import Compaction, Kind
from memoryapp.web.access import PageRequest
from memoryapp.web.responses import announce, shows_refusals, toast


@require_safe
def summary(request: PageRequest, compaction_id: UUID) -> HttpResponse:
    return _show(request, _get(request, compaction_id), "chat/_compaction_summary.html")


@require_safe
def check(request: PageRequest, compaction_id: UUID) -> HttpResponse:
    return _show(request, _get(request, compaction_id))


@require_POST
@shows_refusals
def keep(request: PageRequest, compaction_id: UUID, key: str) -> HttpResponse:
    compaction, kept = _get(request, compaction_id), request.POST.get("kept") == "yes"
    choose(conversation=compaction.conversation, key=key, kept=kept)
    return announce(_show(request, compaction), "Kept in this chat." if kept else "No longer kept.")


@require_POST
@shows_refusals
def save(request: PageRequest, compaction_id: UUID, key: str) -> HttpResponse:
    compaction = _get(request, compaction_id)
    conversation = compaction.conversation
    text = find_instruction(conversation=conversation, key=key).text
    project = request.memory.projects.current().filter(conversations=conversation).first()
    add_note(
        memory=request.memory,
        actor=Actor(conversation=conversation),
        text=text,
        kind=Kind.PREFERENCE,
        project=project,
    )
    message = f"Saved to memory, in {project.name}." if project else "Saved to memory, for every chat."
    if secret := find_secret(text):
        message += f" It seems to hold {secret}, which will go to the model with your messages."
    return toast(_show(request, compaction), message)


def _get(request: PageRequest, compaction_id: UUID) -> Compaction:
    finished = Compaction.objects.filter(conversation__memory=request.memory, state=Compaction.State.DONE)
    return get_object_or_404(finished.select_related("conversation"), pk=compaction_id)


def _show(
    request: PageRequest, compaction: Compaction, template: str = "chat/_compaction_check.html"
) -> HttpResponse:
    checked = check_compaction(compaction)
    instructions = [each for each in checked if each.is_certain]
    context = {
        "compaction": compaction,
        "instructions": instructions,
        "statements": [each for each in checked if not each.is_certain],
        "found": sum(each.found for each in instructions),
    }
    return render(request, template, context)

"""A compaction's summary and its check, for a conversation from any source."""

from uuid import UUID

from django.http import HttpResponse
from django.shortcuts import get_object_or_404, render
from django.views.decorators.http import require_http_methods, require_POST, require_safe

from memoryapp.chat.requests.compaction_check import CompactionCheck
from memoryapp.chat.requests.kept_instructions import choose, find_instruction
from memoryapp.memory.locating import locate, project_in
from memoryapp.memory.locking import locked, touch
from memoryapp.memory.paths import is_absolute
from memoryapp.models import Compaction, Conversation
from memoryapp.web.access import PageRequest
from memoryapp.web.inspector.items import items_for
from memoryapp.web.memory.editor import write_new
from memoryapp.web.receipts.lines import ReceiptLines
from memoryapp.web.responses import announce, shows_refusals

MESSAGES_SHOWN = 12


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


@require_http_methods(["GET", "POST"])
@shows_refusals
def save(request: PageRequest, compaction_id: UUID, key: str) -> HttpResponse:
    """The editor, with the user's words, in the session's project."""
    conversation = _get(request, compaction_id).conversation
    text = find_instruction(conversation=conversation, key=key).text
    response = write_new(request, {"text": text, **_scope_of(conversation)}, conversation)
    if request.method == "POST" and (project := _scope_of(conversation).get("project")):
        with locked(request.memory):
            request.memory.conversations.filter(pk=conversation.pk, project=None).update(project=project)
            touch(request.memory)
    return response


def _scope_of(conversation: Conversation) -> dict[str, object]:
    """A log's folder may have no project yet, or may have got one since."""
    memory = conversation.memory
    if project := memory.projects.current().filter(conversations=conversation).first():
        return {"project": project}
    location = locate(conversation.log.folder if hasattr(conversation, "log") else "")
    if (project := project_in(memory, location)) or not is_absolute(location.path):
        return {"project": project}
    return {"folder": location.root or location.path}


def _get(request: PageRequest, compaction_id: UUID) -> Compaction:
    finished = Compaction.objects.filter(conversation__memory=request.memory, state=Compaction.State.DONE)
    return get_object_or_404(finished.select_related("conversation"), pk=compaction_id)


def _show(
    request: PageRequest, compaction: Compaction, template: str = "chat/_compaction_check.html"
) -> HttpResponse:
    check = CompactionCheck(compaction)
    if check.next_call:
        notes = [item.label for item in items_for(compaction.conversation, check.note_parts)]
    else:
        notes = [line.title for line in ReceiptLines(check.receipt).sent] if check.receipt else []
    context = {
        "compaction": compaction,
        "check": check,
        "notes": notes,
        "newest": check.messages[:MESSAGES_SHOWN],
        "earlier": check.messages[MESSAGES_SHOWN:],
    }
    return render(request, template, context)

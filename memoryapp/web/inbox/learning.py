from uuid import UUID

from django.http import HttpResponse
from django.shortcuts import get_object_or_404
from django.template.loader import render_to_string
from django.utils.safestring import SafeString
from django.views.decorators.http import require_GET, require_POST

from memoryapp.learning.runs import learn_now
from memoryapp.models import Conversation
from memoryapp.web.access import PageRequest
from memoryapp.web.responses import done, shows_refusals


@require_POST
@shows_refusals
def start(request: PageRequest, conversation_id: UUID) -> HttpResponse:
    run = learn_now(get_object_or_404(request.memory.conversations, pk=conversation_id))
    return done(request, "Reading this chat's new messages." if run else "There are no new messages to read.")


@require_GET
def status(request: PageRequest, conversation_id: UUID) -> HttpResponse:
    return HttpResponse(learning_status(get_object_or_404(request.memory.conversations, pk=conversation_id)))


def learning_status(conversation: Conversation) -> SafeString:
    """How the latest reading of a conversation went. It keeps itself up to date."""
    context = {"conversation": conversation, "run": conversation.learning_runs.first()}
    return render_to_string("inbox/_learning.html", context)

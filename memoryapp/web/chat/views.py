from typing import Any
from urllib.parse import urlsplit
from uuid import UUID

from django.conf import settings
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST, require_safe
from django_htmx.http import HttpResponseClientRedirect, trigger_client_event

from memoryapp.addresses import LOOPBACK_HOSTS
from memoryapp.chat import turns
from memoryapp.chat.requests.kept_instructions import choose
from memoryapp.chat.running import runner
from memoryapp.models import Conversation
from memoryapp.providers.connections import active_connection, active_model
from memoryapp.web.access import PageRequest
from memoryapp.web.chat.lookups import get_chat, get_turn, picked
from memoryapp.web.chat.timeline import Timeline
from memoryapp.web.responses import shows_refusals
from memoryapp.web.scopes import project_choices

RECENT_CHATS = 5


@require_safe
def new_chat(request: PageRequest) -> HttpResponse:
    context = {
        **_composer(request),
        "projects": project_choices(request.memory.projects.current()),
        "chosen_project": request.GET.get("project", ""),
        "recent": turns.chats_of(request.memory).select_related("project")[:RECENT_CHATS],
    }
    return render(request, "chat/new.html", context)


@require_POST
@shows_refusals
def start(request: PageRequest) -> HttpResponse:
    turn = turns.start_chat(
        memory=request.memory,
        text=request.POST.get("text", ""),
        project=picked(request, "project", request.memory.projects.current(), "project"),
        earlier=picked(request, "earlier", turns.chats_of(request.memory), "chat"),
        private="private" in request.POST,
    )
    return trigger_client_event(_go_to(request, turn.conversation), "message-stored")


@require_safe
def chat(request: PageRequest, conversation_id: UUID) -> HttpResponse:
    conversation = get_chat(request, conversation_id)
    start = request.GET.get("from", "")
    timeline = Timeline(conversation, int(start) if start.isdecimal() and len(start) < 10 else None)
    context = {**_composer(request), "conversation": conversation, "timeline": timeline}
    return render(request, "chat/_chat.html" if request.htmx else "chat/detail.html", context)


@require_POST
@shows_refusals
def send(request: PageRequest, conversation_id: UUID) -> HttpResponse:
    conversation = get_chat(request, conversation_id)
    others = turns.chats_of(request.memory).exclude(pk=conversation.pk)
    earlier = picked(request, "earlier", others, "chat")
    turns.send_message(conversation=conversation, text=request.POST.get("text", ""), earlier=earlier)
    return trigger_client_event(_changed(request, conversation), "message-stored")


@require_POST
def stop(request: PageRequest, conversation_id: UUID) -> HttpResponse:
    conversation = get_chat(request, conversation_id)
    turns.stop(conversation=conversation)
    return _changed(request, conversation)


@require_POST
@shows_refusals
def retry(request: PageRequest, turn_id: UUID) -> HttpResponse:
    return _changed(request, turns.retry(turn=get_turn(request, turn_id)).conversation)


@require_POST
@shows_refusals
def compact(request: PageRequest, conversation_id: UUID) -> HttpResponse:
    conversation = get_chat(request, conversation_id)
    turns.request_compaction(conversation=conversation)
    return _changed(request, conversation)


@require_POST
@shows_refusals
def continue_elsewhere(request: PageRequest, conversation_id: UUID) -> HttpResponse:
    turn = turns.continue_in_new_chat(conversation=get_chat(request, conversation_id))
    return _go_to(request, turn.conversation)


@require_POST
@shows_refusals
def keep(request: PageRequest, conversation_id: UUID, key: str) -> HttpResponse:
    conversation = get_chat(request, conversation_id)
    choose(conversation=conversation, key=key, kept=request.POST.get("kept") == "yes")
    return _changed(request, conversation)


def _composer(request: PageRequest) -> dict[str, Any]:
    row = active_connection(request.memory)
    here = "this server" if settings.TEAM_MODE else "this computer"
    host = urlsplit(row.url).hostname if row else None
    place = here if host is None or host in LOOPBACK_HOSTS else host
    return {"model": active_model(request.memory), "model_place": place}


def _changed(request: PageRequest, conversation: Conversation) -> HttpResponse:
    """The page fetches itself, so that there is one way for it to change."""
    if not request.htmx:
        return _go_to(request, conversation)
    runner.wake()
    return trigger_client_event(HttpResponse(status=204), "chat-changed", {"target": "body"})


def _go_to(request: PageRequest, conversation: Conversation) -> HttpResponse:
    runner.wake()
    response = redirect("chat-detail", conversation.pk)
    return HttpResponseClientRedirect(response.url) if request.htmx else response

"""Finding, renaming and deleting chats."""

from collections.abc import Sequence
from uuid import UUID

from django.contrib import messages
from django.core.paginator import Paginator
from django.db.models import QuerySet
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_http_methods, require_safe
from django_htmx.http import HttpResponseClientRedirect

from memoryapp import limits
from memoryapp.chat import turns
from memoryapp.chat.running import runner
from memoryapp.conversations.search.finding import Hit, search_conversations
from memoryapp.models import Conversation
from memoryapp.text import is_blank, one_line
from memoryapp.web.access import PageRequest
from memoryapp.web.chat.lookups import get_chat
from memoryapp.web.responses import done, shows_refusals

PAGE_SIZE = 50
CHOICES = 20


@require_safe
def chat_list(request: PageRequest) -> HttpResponse:
    found = _matching(request, turns.chats_of(request.memory))
    page = Paginator(found, PAGE_SIZE).get_page(request.GET.get("page"))
    return render(request, "chat/list.html", {"page": page})


@require_safe
def pick_earlier(request: PageRequest) -> HttpResponse:
    found = _matching(request, turns.chats_of(request.memory).filter(private=False))
    others = [chat for chat in found[: CHOICES + 1] if str(chat.pk) != request.GET.get("current")]
    return render(request, "chat/_pick_earlier.html", {"chats": others[:CHOICES]})


@require_http_methods(["GET", "POST"])
@shows_refusals
def rename(request: PageRequest, conversation_id: UUID) -> HttpResponse:
    conversation = get_chat(request, conversation_id)
    if request.method == "GET":
        return render(
            request, "chat/_rename.html", {"conversation": conversation, "limit": turns.TITLE_LENGTH}
        )
    turns.rename_chat(conversation=conversation, title=request.POST.get("title", ""))
    return done(request, "Renamed the chat.")


@require_http_methods(["GET", "POST"])
def delete(request: PageRequest, conversation_id: UUID) -> HttpResponse:
    conversation = get_chat(request, conversation_id)
    if request.method == "GET":
        context = {"conversation": conversation, "notes": conversation.notes.filter(deleted_at=None).count()}
        return render(request, "chat/_delete.html", context)
    turns.delete_chat(conversation=conversation)
    runner.wake()
    messages.success(request, "Deleted the chat.")
    response = redirect("chat")
    return HttpResponseClientRedirect(response.url) if request.htmx else response


def _matching(
    request: PageRequest, chats: QuerySet[Conversation]
) -> Sequence[Conversation] | QuerySet[Conversation]:
    """Those whose title has the words, then those that say them, best first and each with its `hit`."""
    chats = chats.select_related("project")
    words = one_line(request.GET.get("q", ""))[: limits.SEARCH_LENGTH]
    if is_blank(words):
        return chats
    hits: dict[UUID, Hit] = {}
    for hit in search_conversations(memory=request.memory, query=words, among=chats).hits:
        hits.setdefault(hit.conversation.pk, hit)
    found = {chat.pk: chat for chat in chats.filter(title__icontains=words, private=False)}
    saying = chats.in_bulk(hits)
    found |= {pk: saying[pk] for pk in hits if pk in saying}
    for pk, chat in found.items():
        chat.hit = hits.get(pk)  # type: ignore[attr-defined]
    return list(found.values())

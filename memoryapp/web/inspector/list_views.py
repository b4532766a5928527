"""The list of conversations: adding session logs to it, and deleting from it."""

from collections.abc import Sequence
from typing import Any
from uuid import UUID

from django.conf import settings
from django.contrib import messages
from django.core.paginator import Paginator
from django.db.models import Count, Max, Q, Sum
from django.http import HttpResponse, JsonResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.views.decorators.http import require_GET, require_http_methods, require_POST
from django_htmx.http import HttpResponseClientRedirect

from memoryapp import limits
from memoryapp.chat.turns import delete_chat
from memoryapp.clients.logs import LOG_BYTES, check_size
from memoryapp.clients.table import coding_agents
from memoryapp.context.privacy import listed_conversations
from memoryapp.context.usage.counting import count_usage
from memoryapp.context.usage.totals import Usage
from memoryapp.conversations.session_logs import add_session_log
from memoryapp.errors import Refusal
from memoryapp.models import Compaction, Conversation, Memory, ModelCall, SessionLog
from memoryapp.tasks import time_limit
from memoryapp.text import counted, one_line
from memoryapp.web.access import PageRequest
from memoryapp.web.inspector.heading import Heading, with_origins
from memoryapp.web.inspector.usage import COUNTING_SECONDS
from memoryapp.web.inspector.views import find_conversation

PER_PAGE = 30
SOURCES = {"chat": "Chats", "gateway": "Gateway", "hook": "Hooks", "log": "Logs"}


@require_GET
def conversations(request: PageRequest) -> HttpResponse:
    query = one_line(request.GET.get("q", ""))[: limits.SEARCH_LENGTH]
    source = request.GET.get("source", "") if request.GET.get("source") in SOURCES else ""
    found = with_origins(listed_conversations(request.memory))
    if query:
        on_branch = request.memory.daily_usage.filter(branch__icontains=query).values("conversation")
        is_named = Q(title__icontains=query) | Q(project__name__icontains=query) | Q(pk__in=on_branch)
        found = found.filter(is_named | Q(project=None, log__folder__icontains=query), private=False)
    by_cost = request.GET.get("order") == "cost"
    waiting = 0
    if by_cost:
        waiting = count_usage(request.memory.conversations.all(), should_stop=time_limit(COUNTING_SECONDS))
        found = found.alias(usd=Sum("daily_usage__usd", default=0)).order_by("-usd", "-active_at")
    page = Paginator(found.filter(source=source) if source else found, PER_PAGE).get_page(
        request.GET.get("page")
    )
    # The rest is counted in the background. A running session changes too often to count at each look.
    new = request.memory.conversations.filter(pk__in=[each.pk for each in page], tally=None)
    count_usage(new, should_stop=time_limit(COUNTING_SECONDS))
    rows = _rows(request.memory, list(page))
    shown = {"page": page, "rows": rows, "query": query, "source": source, "sources": SOURCES}
    template = "inspector/_list.html" if request.htmx else "inspector/list.html"
    logs = {
        "log_bytes": LOG_BYTES,
        "finds_logs": not settings.TEAM_MODE,
        "clients": [*coding_agents().values()],
    }
    return render(request, template, {**shown, **logs, "by_cost": by_cost, "waiting": waiting})


def _rows(memory: Memory, listed: Sequence[Conversation]) -> list[dict[str, Any]]:
    calls = ModelCall.objects.filter(conversation__in=listed, purpose=ModelCall.Purpose.MAIN).order_by()
    totals = calls.values("conversation").annotate(calls=Count("*"), peak=Max("input_tokens"))
    figures = {row["conversation"]: row for row in totals}
    done = Compaction.objects.filter(
        conversation__in=listed, state=Compaction.State.DONE, thread=""
    ).order_by()
    compactions = dict(
        done.values("conversation").annotate(count=Count("*")).values_list("conversation", "count")
    )
    unfinished = SessionLog.objects.filter(conversation__in=listed, percent_read__lt=100)
    progress = dict(unfinished.values_list("conversation", "percent_read"))
    costs = {row["key"]: row for row in Usage(memory, among=[each.pk for each in listed]).by("conversation")}
    return [
        {
            "usage": costs.get(str(each.pk)),
            "heading": Heading(each),
            "calls": 0,
            "peak": None,
            **figures.get(each.pk, {}),
            "conversation": each,
            "compactions": compactions.get(each.pk, 0),
            "percent_read": progress.get(each.pk),
        }
        for each in listed
    ]


@require_POST
def upload(request: PageRequest) -> JsonResponse:
    """The body is one file. The page sends many files one after another, to show how far it has got."""
    name = one_line(request.GET.get("name", ""))[:255] or "The file"
    is_named = "among" not in request.GET
    try:
        check_size(int(request.headers.get("Content-Length") or 0), name)
        imported = add_session_log(memory=request.memory, source=request, name=name, is_named=is_named)
    except Refusal as refusal:
        return JsonResponse({"message": refusal.message}, status=refusal.status)
    message = f"{counted(imported.new_calls, 'new call')}." if imported.new_items else "Nothing new."
    if imported.problems.count:
        message += f" {counted(imported.problems.count, 'line')} could not be read."
    return JsonResponse(
        {"message": message, "url": reverse("inspector-detail", args=[imported.conversation.pk])}
    )


@require_http_methods(["GET", "POST"])
def delete(request: PageRequest, conversation_id: UUID) -> HttpResponse:
    heading = Heading(find_conversation(request, conversation_id))
    if request.method == "GET":
        return render(request, "inspector/_delete.html", {"heading": heading})
    delete_chat(conversation=heading.conversation)
    messages.success(request, "Deleted the conversation.")
    return HttpResponseClientRedirect(reverse("inspector")) if request.htmx else redirect("inspector")

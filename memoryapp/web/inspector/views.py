"""One conversation in the inspector."""

from collections.abc import AsyncIterator
from itertools import islice
from typing import Any
from uuid import UUID

from asgiref.sync import sync_to_async
from django.db.models.functions import Left, Length
from django.http import Http404, HttpResponse, QueryDict, StreamingHttpResponse
from django.shortcuts import get_object_or_404, render
from django.utils.http import content_disposition_header
from django.utils.text import slugify
from django.views.decorators.http import require_GET

from memoryapp.context.figures import main_calls
from memoryapp.context.logs.download import download_lines
from memoryapp.formats.loose import as_count
from memoryapp.models import Conversation
from memoryapp.web.access import PageRequest
from memoryapp.web.inspector.heading import Heading
from memoryapp.web.inspector.overview import Overview
from memoryapp.web.inspector.reading import SHOWN_LENGTH
from memoryapp.web.inspector.trajectory import Trajectory

VERSION_HEADER = "X-Shown-Version"
RAW_LENGTH = 200_000


def find_conversation(request: PageRequest, conversation_id: UUID) -> Conversation:
    return get_object_or_404(
        request.memory.conversations.select_related("agent", "project"), pk=conversation_id
    )


@require_GET
def context(request: PageRequest, conversation_id: UUID) -> HttpResponse:
    conversation = find_conversation(request, conversation_id)
    return _tab(request, conversation, "context", overview=Overview(conversation, request.GET))


@require_GET
def trajectory(request: PageRequest, conversation_id: UUID) -> HttpResponse:
    conversation = find_conversation(request, conversation_id)
    return _tab(request, conversation, "trajectory", trajectory=Trajectory(conversation, request.GET))


@require_GET
def sub_agent(request: PageRequest, conversation_id: UUID) -> HttpResponse:
    conversation = find_conversation(request, conversation_id)
    shown = {"heading": Heading(conversation), "trajectory": Trajectory(conversation, QueryDict())}
    return render(request, "inspector/_sub_agent.html", {"conversation": conversation, **shown})


@require_GET
def raw_record(request: PageRequest, conversation_id: UUID, position: int) -> HttpResponse:
    conversation = find_conversation(request, conversation_id)
    wanted = conversation.records.filter(
        position__in=[as_count(position), as_count(request.GET.get("result"))]
    )
    records = wanted.defer("text").annotate(start=Left("text", RAW_LENGTH), length=Length("text"))
    if not records:
        raise Http404
    shown = {"heading": Heading(conversation), "records": records, "position": position}
    return render(request, "inspector/record.html", {"conversation": conversation, **shown})


def _tab(request: PageRequest, conversation: Conversation, tab: str, **shown: Any) -> HttpResponse:
    heading = Heading(conversation)
    if request.headers.get(VERSION_HEADER) == heading.version:
        return HttpResponse(status=204)
    template = "inspector/_conversation.html" if request.htmx else "inspector/conversation.html"
    return render(request, template, {"conversation": conversation, "heading": heading, "tab": tab, **shown})


@require_GET
def part_text(request: PageRequest, conversation_id: UUID, number: int) -> HttpResponse:
    conversation = find_conversation(request, conversation_id)
    part = get_object_or_404(conversation.parts, number=number)
    shown = {
        "text": part.text[:SHOWN_LENGTH],
        "length": len(part.text),
        "is_expired": part.tokens and not part.text,
    }
    return render(request, "inspector/_text.html", {"conversation": conversation, **shown})


@require_GET
def compaction(request: PageRequest, conversation_id: UUID, compaction_id: UUID) -> HttpResponse:
    conversation = find_conversation(request, conversation_id)
    found = get_object_or_404(conversation.compactions, pk=compaction_id)
    sizes = main_calls(conversation).filter(summarises=False).values_list("input_tokens", flat=True)
    shown = {
        "conversation": conversation,
        "heading": Heading(conversation),
        "compaction": found,
        "summary": found.summary[:SHOWN_LENGTH],
        "position": conversation.records.filter(data__compaction_id=str(found.pk))
        .values_list("position", flat=True)
        .first(),
        "previous_size": sizes.filter(number__lte=found.after_call).last(),
        "next_size": sizes.filter(number__gt=found.after_call).first(),
    }
    return render(request, "inspector/compaction.html", shown)


@require_GET
def download(request: PageRequest, conversation_id: UUID) -> StreamingHttpResponse:
    conversation = find_conversation(request, conversation_id)
    lines = download_lines(conversation)
    next_chunk = sync_to_async(lambda: "".join(islice(lines, 200)).encode())

    # Under ASGI, only an asynchronous iterator is sent as it is made.
    async def chunks() -> AsyncIterator[bytes]:
        while chunk := await next_chunk():
            yield chunk

    name = f"{slugify(conversation.title)[:60] or 'session'}-{conversation.pk.hex[:8]}.jsonl"
    response = StreamingHttpResponse(chunks(), content_type="application/jsonl")
    response["Content-Disposition"] = content_disposition_header(True, name) or "attachment"
    return response

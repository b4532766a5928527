"""The Memory page itself. Every change is followed by a fresh copy of it, patched into place."""

from collections.abc import Sequence
from typing import Any, cast

from django.conf import settings
from django.core.paginator import Paginator
from django.db import connection
from django.db.models import Prefetch, prefetch_related_objects
from django.http import HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe
from django_htmx.http import replace_url

from memoryapp.errors import Refusal
from memoryapp.memory.clearing import restorable_batches
from memoryapp.memory.folder.choosing import folder_of
from memoryapp.memory.listing import Order, State, agent_names, filtered_notes
from memoryapp.memory.review.finding import open_items
from memoryapp.models import Kind, Memory, Note, Receipt, Send, Source
from memoryapp.recall.status import needs_multilingual_model
from memoryapp.text import counted
from memoryapp.web.access import PageRequest
from memoryapp.web.memory.overview import Overview
from memoryapp.web.memory.place import Place
from memoryapp.web.responses import announce

NOTES_PER_PAGE = 20
BATCHES_SHOWN = 10


@require_safe
def page(request: PageRequest) -> HttpResponse:
    place = Place.read(request.memory, request.GET)
    listing = _listing(request.memory, place, request.GET.get("page"))
    context = {
        **listing,
        "place": place,
        "overview": Overview(request.memory, place),
        "kinds": Kind.choices,
        "sources": Source.choices,
        "agents": agent_names(request.memory),
        "states": State.choices,
        "orders": Order.choices,
        "to_review": open_items(request.memory).count(),
        "batches": restorable_batches(request.memory)[:BATCHES_SHOWN] if place.section == "deleted" else [],
        "database_file": _database_file(),
        "folder": folder_of(request.memory),
        "suggests_multilingual": needs_multilingual_model(request.memory),
        "sends": Send.choices,
        "is_team": settings.TEAM_MODE,
    }
    if not request.htmx:
        return render(request, "memory/page.html", context)
    response = render(request, "memory/_page.html", context)
    if request.htmx.trigger == "filters":
        found = f"{counted(listing['page'].paginator.count, 'note')} found."
        return announce(replace_url(response, place.url), listing.get("search_fault", found))
    return response


def _listing(memory: Memory, place: Place, number: str | None) -> dict[str, Any]:
    nothing = Paginator(memory.notes.none().order_by("pk"), NOTES_PER_PAGE).page(1)
    if place.lacks_project:
        return {"page": nothing}
    try:
        found = filtered_notes(memory=memory, wanted=place.note_filter)
    except Refusal as refusal:
        return {"page": nothing, "search_fault": refusal.message}
    # Counting and slicing are all that a paginator needs, though its stubs ask for a whole sequence.
    page = Paginator(cast(Sequence[Note], found), NOTES_PER_PAGE).get_page(number)
    receipts = Receipt.objects.select_related("agent").defer(
        "sent", "left_out", "retracted", "listed", "to_verify"
    )
    prefetch_related_objects(
        list(page),
        "conversation",
        "replaced_by",
        Prefetch("last_receipt", receipts),
        Prefetch("replaced_notes", Note.objects.live(), to_attr="predecessors"),
    )
    return {"page": page}


def _database_file() -> str:
    """Where the notes are, if that is a file on the user's own computer."""
    is_local = connection.vendor == "sqlite" and not settings.TEAM_MODE
    return str(connection.settings_dict["NAME"]) if is_local else ""

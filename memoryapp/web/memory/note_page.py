"""A note's own page: what it says, when it is sent, where it came from and what it has done."""

from itertools import islice
from typing import Any
from uuid import UUID

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, render, resolve_url
from django.views.decorators.http import require_safe

from memoryapp.memory.describing import how_sent
from memoryapp.memory.review.checkouts import gone_paths
from memoryapp.memory.uses import Use, misses_of, totals_of, uses_of
from memoryapp.models import Note
from memoryapp.web.access import PageRequest
from memoryapp.web.memory.place import place_of
from memoryapp.web.receipts.lines import message_behind
from memoryapp.web.receipts.stops import stop_on
from memoryapp.web.responses import go_to

SHOWN = 8


@require_safe
def page(request: PageRequest, note_id: UUID) -> HttpResponse:
    notes = request.memory.notes.with_obstacle().select_related("project", "category", "conversation")
    note = get_object_or_404(notes, pk=note_id)
    if note.erased_at:
        messages.success(request, "That note was erased for good, and its history with it.")
        return go_to(request, resolve_url("memory"))
    uses = uses_of(note)
    stops = note.stops.delivered().select_related("receipt__conversation")
    context = {
        "note": note,
        "place": place_of(note.project).showing("deleted" if note.deleted_at else "scope"),
        "sending": how_sent(note, instead_of=[note]),
        "predecessors": note.replaced_notes.live(),
        "gone_paths": [] if note.deleted_at else gone_paths([note]).get(note.pk, []),
        "versions": note.versions.all()[:SHOWN],
        "stops": [(stop, stop.receipt and stop_on(stop.receipt)) for stop in stops[:SHOWN]],
        "misses": [
            (receipt, why, message_behind(receipt))
            for receipt, why in islice(misses_of(note, uses), SHOWN // 2)
        ],
        **_uses(note, uses, most=None if "all" in request.GET else SHOWN),
    }
    return render(request, "memory/_note.html" if request.htmx else "memory/note.html", context)


def _uses(note: Note, uses: list[Use], *, most: int | None) -> dict[str, Any]:
    shown, totals = uses[:most], totals_of(note, uses)
    titles = note.memory.conversations.filter(pk__in=[use.conversation_id for use in shown])
    by_id = dict(titles.values_list("pk", "title"))
    return {
        "uses": [(use, use.conversation_id and by_id.get(use.conversation_id)) for use in shown],
        "more_uses": len(uses) - len(shown),
        "totals": totals,
        "earlier_tokens": totals.tokens - sum(use.tokens for use in shown),
    }

"""What the approval prompt and the change cards answer when a press is refused."""

from django.http import HttpResponse
from django.shortcuts import render
from django_htmx.http import reswap, retarget

from memoryapp.errors import Refusal
from memoryapp.web.access import PageRequest


def refused_in_card(
    request: PageRequest, refusal: Refusal, *, card_id: str, **ways_out: object
) -> HttpResponse:
    """Give the reason, and a way out, inside the card. Whatever was typed there stays."""
    # A refused Undo speaks of the note as it is now, so the page drops it at the next change.
    revision = request.memory.revision if card_id.startswith("change-") else None
    response = render(
        request, "activity/_refusal.html", {"refusal": refusal, "revision": revision, **ways_out}
    )
    return reswap(retarget(response, f"#{card_id}-errors"), "innerHTML")

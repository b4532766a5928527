"""Review: what deserves a look, each with its fix at hand."""

from typing import Any
from uuid import UUID

from django.core.paginator import Paginator
from django.http import HttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.views.decorators.http import require_GET, require_http_methods, require_POST

from memoryapp import limits
from memoryapp.errors import Code, Refusal
from memoryapp.learning.review_fixes import propose_fix
from memoryapp.memory.agents.types import Outcome
from memoryapp.memory.changes import Actor
from memoryapp.memory.describing import with_why_unsent
from memoryapp.memory.notes import delete_note, edit_note, extended_last_day
from memoryapp.memory.review import fixing
from memoryapp.memory.review.finding import current_items, get_item, notes_to_look_through, set_dismissed
from memoryapp.models import Note, ReviewItem, Send
from memoryapp.providers.connections import active_model
from memoryapp.text import counted
from memoryapp.web.access import PageRequest, actor_of
from memoryapp.web.responses import done, shows_refusals, undo_url_for

PAGE_SIZE = 20
PAIRS_SUGGESTED = 10


@require_GET
def page(request: PageRequest) -> HttpResponse:
    items = Paginator(current_items(request.memory), PAGE_SIZE).get_page(request.GET.get("page"))
    context = {
        "page": items,
        "still_to_look": notes_to_look_through(request.memory),
        "can_suggest": any(item.older_id for item in items) and active_model(request.memory),
    }
    return render(request, "review/_items.html" if request.htmx else "review/page.html", context)


@require_POST
@shows_refusals
def dismiss(request: PageRequest, item_id: UUID) -> HttpResponse:
    item = set_dismissed(memory=request.memory, item_id=item_id, dismissed=True)
    message = "Kept both." if item.older else "Left as it is."
    return done(request, message, undo_url=reverse("review-return", args=[item.pk]))


@require_POST
@shows_refusals
def undo_dismissal(request: PageRequest, item_id: UUID) -> HttpResponse:
    set_dismissed(memory=request.memory, item_id=item_id, dismissed=False)
    return done(request, "It is back in Review.")


@require_POST
@shows_refusals
def fix(request: PageRequest, item_id: UUID) -> HttpResponse:
    """The fixes that take one key."""
    name = request.POST.get("fix", "")
    edits: dict[str, tuple[dict[str, Any], str]] = {
        "relevant": ({"send": Send.RELEVANT}, "“{}” is now When relevant."),
        "extend": ({"expires_on": extended_last_day(request.memory)}, "“{}” has 30 more days."),
        "clear": ({"expires_on": None}, "“{}” no longer has a last day."),
    }
    with fixing.fixing(request.memory, item_id) as item:
        if name in ("older", "newer"):
            result, loss = fixing.keep_one(item=item, newer=name == "newer", actor=Actor())
            message = f"Kept “{result.note.title}”. {loss}".rstrip()
            return done(request, message, undo_url=undo_url_for(result.change))
        if name == "delete":
            result, message = delete_note(note=_note(item), actor=Actor()), "Moved “{}” to Recently deleted."
        elif name in edits:
            result, message = edit_note(note=_note(item), actor=Actor(), **edits[name][0]), edits[name][1]
        else:
            raise Refusal(Code.INVALID, "There is no such fix.")
    message = with_why_unsent(message.format(result.note.title), result.note)
    return done(request, message, undo_url=undo_url_for(result.change))


@require_http_methods(["GET", "POST"])
@shows_refusals
def merge(request: PageRequest, item_id: UUID) -> HttpResponse:
    if request.method == "GET":
        item = get_item(memory=request.memory, item_id=item_id)
        context = {"item": item, "text": fixing.merged_text(item), "limit": limits.TEXT_LENGTH}
        return render(request, "review/merge.html", context)
    with fixing.fixing(request.memory, item_id) as item:
        result = fixing.merge(item=item, text=request.POST.get("text", ""), actor=actor_of(request))
    message = with_why_unsent(f"Merged into “{result.note.title}”.", result.note)
    return done(request, message, undo_url=undo_url_for(result.change))


@require_http_methods(["GET", "POST"])
@shows_refusals
def split(request: PageRequest, item_id: UUID) -> HttpResponse:
    if request.method == "GET":
        note = _note(get_item(memory=request.memory, item_id=item_id))
        parts = "\n\n".join(fixing.suggested_parts(note.text))
        return render(request, "review/split.html", {"note": note, "text": parts})
    with fixing.fixing(request.memory, item_id) as item:
        text, send = request.POST.get("text", ""), request.POST.get("send", "")
        results = fixing.split(note=_note(item), text=text, send=send, actor=actor_of(request))
    change = next((result.change for result in results if result.change), None)
    parts_kept = {result.note for result in results}
    return done(request, f"Split into {counted(len(parts_kept), 'note')}.", undo_url=undo_url_for(change))


@require_GET
def suggestions(request: PageRequest) -> HttpResponse:
    pairs = current_items(request.memory).filter(reason=ReviewItem.Reason.ALIKE)[:PAIRS_SUGGESTED]
    return render(request, "review/suggestions.html", {"pairs": pairs, "model": active_model(request.memory)})


@require_POST
def suggestion(request: PageRequest, item_id: UUID) -> HttpResponse:
    try:
        outcome = propose_fix(get_item(memory=request.memory, item_id=item_id))
    except Refusal as refusal:
        outcome = Outcome.refused(refusal)
    return render(request, "review/_suggestion.html", {"outcome": outcome})


def _note(item: ReviewItem) -> Note:
    if item.note is None or item.older:
        raise Refusal(Code.INVALID, "That fix is for a single note.")
    return item.note

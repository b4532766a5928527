"""Review: what deserves a look, each with its fix at hand."""

from typing import Any
from uuid import UUID

from django.core.paginator import Paginator
from django.db.models import Count
from django.http import HttpResponse, QueryDict
from django.shortcuts import render
from django.urls import reverse
from django.utils import timezone
from django.views.decorators.http import require_GET, require_http_methods, require_POST

from memoryapp.errors import Code, Refusal
from memoryapp.learning.review_fixes import propose_fix
from memoryapp.memory.agents.types import Outcome
from memoryapp.memory.changes import Actor
from memoryapp.memory.describing import with_why_unsent
from memoryapp.memory.locking import locked
from memoryapp.memory.notes import edit_notes, extended_last_day
from memoryapp.memory.review import fixing
from memoryapp.memory.review.checkouts import gone_paths
from memoryapp.memory.review.finding import (
    current_items,
    get_item,
    notes_to_look_through,
    set_all_dismissed,
    set_dismissed,
)
from memoryapp.models import Note, ReviewItem, Send
from memoryapp.providers.connections import active_model
from memoryapp.text import counted, title_for
from memoryapp.web.access import PageRequest, actor_of
from memoryapp.web.memory.editor import fields_to_save, posted, show_form
from memoryapp.web.memory.note_form import NoteForm
from memoryapp.web.responses import done, shows_refusals, undo_url_for

PAGE_SIZE = 30
PAIRS_SUGGESTED = 10


Reason = ReviewItem.Reason
_DELETE, _LEAVE = ("delete", "Delete"), ("dismiss", "Leave as they are")
_BULK_FIXES: dict[str, list[tuple[str, str]]] = {
    Reason.ALIKE: [("dismiss", "Keep them all")],
    Reason.EXPIRED: [("extend", "30 more days"), _DELETE, _LEAVE],
    Reason.UNUSED: [_DELETE, _LEAVE],
    Reason.LONG: [("relevant", "When relevant"), _LEAVE],
    Reason.OUT_OF_DATE: [_DELETE, ("dismiss", "Still true")],
}
_SHORT_LABELS: dict[str, str] = {
    Reason.LONG: "Long",
    Reason.UNUSED: "Not used",
    Reason.FOLDER_GONE: "Folder gone",
}


@require_GET
def page(request: PageRequest) -> HttpResponse:
    found = current_items(request.memory)
    counts = dict(found.order_by().values_list("reason").annotate(count=Count("*")))
    reason = next(iter(counts)) if len(counts) == 1 else request.GET.get("reason", "")
    reason = reason if reason in counts else ""
    items = Paginator(found.filter(reason=reason) if reason else found, PAGE_SIZE).get_page(
        request.GET.get("page")
    )
    gone = gone_paths(item.note for item in items if item.note and item.reason == Reason.OUT_OF_DATE)
    context = {
        "page": items,
        "rows": [
            (item, item.note and item.reason == Reason.OUT_OF_DATE and gone.get(item.note.pk))
            for item in items
        ],
        "total": sum(counts.values()),
        "reason": reason,
        "reasons": [
            (each, _SHORT_LABELS.get(each, label), counts[each])
            for each, label in Reason.choices
            if each in counts
        ],
        "bulk_fixes": _BULK_FIXES.get(reason),
        "still_to_look": notes_to_look_through(request.memory),
        "can_suggest": any(item.older_id for item in items) and active_model(request.memory),
    }
    return render(request, "review/_items.html" if request.htmx else "review/page.html", context)


@require_POST
@shows_refusals
def dismiss(request: PageRequest, item_id: UUID) -> HttpResponse:
    shown = request.POST.get("shown", "")
    item = set_dismissed(memory=request.memory, item_id=item_id, dismissed=True, shown=shown)
    message = "Kept all." if item.group else "Kept both." if item.older else "Left as it is."
    return done(request, message, undo_url=reverse("review-return", query={"item": item.pk}))


@require_POST
@shows_refusals
def undo_dismissal(request: PageRequest) -> HttpResponse:
    set_all_dismissed(memory=request.memory, item_ids=_item_ids(request.GET), dismissed=False)
    return done(request, "Back in Review.")


@require_POST
@shows_refusals
def fix(request: PageRequest, item_id: UUID) -> HttpResponse:
    """The fixes that take one key. For notes that are alike, the fix names the one to keep."""
    name = request.POST.get("fix", "")
    with fixing.fixing(request.memory, item_id, request.POST.get("shown", "")) as item:
        if item.older:
            choices = {
                "older": item.notes[0],
                "newer": item.notes[-1],
                **{str(each.pk): each for each in item.notes},
            }
            if name not in choices:
                raise Refusal(Code.INVALID, "Choose the note to keep.")
            result, loss = fixing.keep_one(item=item, kept=choices[name], actor=Actor())
            message = f"Kept “{result.note.title}”. {loss}".rstrip()
            return done(request, message, undo_url=undo_url_for(result.change))
        fields, message = _edit_called(request, name)
        result = edit_notes(memory=request.memory, notes=[_note(item)], actor=Actor(), **fields)[0]
    message = with_why_unsent(message.format(f"“{result.note.title}”"), result.note)
    return done(request, message, undo_url=undo_url_for(result.change))


@require_POST
@shows_refusals
def fix_all(request: PageRequest) -> HttpResponse:
    memory, name, ids = request.memory, request.POST.get("fix", ""), _item_ids(request.POST)
    if name == "dismiss":
        set_all_dismissed(memory=memory, item_ids=ids, dismissed=True)
        undo_url = reverse("review-return", query={"item": ids})
        return done(request, f"Took {counted(len(ids), 'item')} out of Review.", undo_url=undo_url)
    fields, message = _edit_called(request, name)
    with locked(memory):
        notes = {_note(get_item(memory=memory, item_id=item_id)) for item_id in ids}
        results = edit_notes(memory=memory, notes=notes, actor=Actor(), **fields)
    change = next((result.change for result in results if result.change), None)
    return done(request, message.format(counted(len(notes), "note")), undo_url=undo_url_for(change))


@require_http_methods(["GET", "POST"])
@shows_refusals
def merge(request: PageRequest, item_id: UUID) -> HttpResponse:
    """The dialog posts back to its own address, which says what was shown."""
    memory, shown = request.memory, request.GET.get("shown", "")
    item = get_item(memory=memory, item_id=item_id, shown=shown)
    notes = fixing.alike_in(item)
    text = fixing.merged_text(notes)
    title = title_for(text, title=notes[-1].title, earlier=[notes[-1].text])
    start = Note(memory=memory, **fixing.merged_fields(notes) | {"text": text, "title": title})
    form = NoteForm(posted(request), note=start)
    context: dict[str, Any] = {"template": "review/merge.html", "item": item, "instead_of": notes}
    if not (fields := fields_to_save(request, form)):
        return show_form(request, form, **context)
    try:
        with fixing.fixing(memory, item_id, shown) as item:
            result = fixing.merge(item=item, actor=actor_of(request), **fields)
    except Refusal as refusal:
        return show_form(request, form, refusal=refusal, **context)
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


def _edit_called(request: PageRequest, name: str) -> tuple[dict[str, Any], str]:
    """The fields that a fix sets, and what to say of the notes afterwards."""
    edits: dict[str, tuple[dict[str, Any], str]] = {
        "relevant": ({"send": Send.RELEVANT}, "Made {} When relevant."),
        "extend": ({"expires_on": extended_last_day(request.memory)}, "Gave {} 30 more days."),
        "clear": ({"expires_on": None}, "Cleared the last day of {}."),
        "delete": ({"deleted_at": timezone.now()}, "Moved {} to Recently deleted."),
    }
    if name not in edits:
        raise Refusal(Code.INVALID, "There is no such fix.")
    return edits[name]


def _item_ids(data: QueryDict) -> list[UUID]:
    try:
        ids = list(dict.fromkeys(map(UUID, data.getlist("item"))))
    except ValueError:
        ids = []
    if not 0 < len(ids) <= PAGE_SIZE:
        raise Refusal(Code.INVALID, f"Choose from 1 to {PAGE_SIZE} items.")
    return ids


def _note(item: ReviewItem) -> Note:
    if item.note is None or item.older:
        raise Refusal(Code.INVALID, "That fix is for a single note.")
    return item.note

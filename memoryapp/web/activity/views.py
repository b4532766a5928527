from uuid import UUID

from django.core.paginator import Paginator
from django.db.models import Count, Max, Q, QuerySet
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, render
from django.views.decorators.http import require_GET, require_POST

from memoryapp.errors import Refusal
from memoryapp.memory.changes import Actor
from memoryapp.memory.importing.saving import undo_import
from memoryapp.memory.undo import undo_batch, undo_change
from memoryapp.models import Batch, Change, Memory
from memoryapp.text import counted, storable
from memoryapp.web.access import PageRequest
from memoryapp.web.activity.cards import Card, for_cards
from memoryapp.web.activity.refusals import refused_in_card
from memoryapp.web.responses import announce, done, refused, shows_refusals

PAGE_SIZE = 50
ONE_AGENT, SETTINGS = "agent:", "settings"


@require_GET
def activity(request: PageRequest) -> HttpResponse:
    memory, by = request.memory, storable(request.GET.get("by", ""))
    # Who changed a setting is not known, so those are under Everyone and under a choice of their own.
    settings = memory.setting_changes.all() if by in ("", SETTINGS) else memory.setting_changes.none()
    listed = memory.changes.none() if by == SETTINGS else _listed(memory, by)
    rows = listed.order_by().values_list("revision", "id").union(settings.values_list("revision", "id"))
    page = Paginator(rows.order_by("-revision"), PAGE_SIZE).get_page(request.GET.get("page"))
    ids = [pk for _, pk in page]
    changes = list(for_cards(memory.changes.filter(pk__in=ids)))
    in_batches = memory.changes.filter(batch__in=[change.batch_id for change in changes if change.batch_id])
    sizes = dict(in_batches.order_by().values_list("batch").annotate(Count("pk")))
    names = memory.changes.exclude(agent_name="").order_by("agent_name").values_list("agent_name", flat=True)
    cards = {change.pk: Card(change, sizes.get(change.batch_id, 0)) for change in changes}
    shown = cards | memory.setting_changes.in_bulk(ids)
    context = {
        "page": page,
        "cards": [shown[pk] for pk in ids if pk in shown],
        "by": by,
        "authors": [("", "Everyone"), ("agents", "All agents"), ("you", "You")]
        + [(ONE_AGENT + name, name) for name in names.distinct()]
        + [(SETTINGS, "Anyone, to settings and tokens")],
    }
    return render(request, "activity/_list.html" if request.htmx else "activity/activity.html", context)


@require_POST
def undo(request: PageRequest, change_id: UUID) -> HttpResponse:
    """A card is answered with itself, and a toast with a toast."""
    changes = for_cards(request.memory.changes.all())
    change, view = get_object_or_404(changes, pk=change_id), request.POST.get("view")
    try:
        undo_change(change=change, actor=Actor())
    except Refusal as refusal:
        reason = refusal.details.get("reason")
        if not view:
            return refused(request, refusal)
        # Undone in another tab, the card only has to catch up.
        if reason != "undone":
            history_of = change.note if reason in ("changed", "deleted") else None
            return refused_in_card(request, refusal, card_id=f"change-{change.pk}", history_of=history_of)
    card = Card(changes.get(pk=change_id))
    if not view:
        return done(request, f"{card.undone_as}.")
    response = render(request, "activity/_card.html", {"card": card, "with_source": view == "activity"})
    return announce(response, f"{card.undone_as}.")


@require_POST
@shows_refusals
def undo_together(request: PageRequest, batch_id: UUID) -> HttpResponse:
    batch = get_object_or_404(request.memory.batches, pk=batch_id)
    result = undo_import(batch) if batch.kind == Batch.Kind.IMPORT else undo_batch(batch=batch, actor=Actor())
    message = f"Undone for {counted(result.undone, 'note')}."
    if result.skipped:
        message += f" {counted(result.skipped, 'note')} had changed since, and stayed as they are."
    return done(request, message)


def _listed(memory: Memory, by: str) -> QuerySet[Change]:
    """A batch shows once, by its last change. An undo shows on the card that it took back."""
    last_of_batch = (
        memory.changes.exclude(batch=None).order_by().values("batch").annotate(last=Max("revision"))
    )
    changes = memory.changes.filter(
        Q(batch=None) | Q(revision__in=last_of_batch.values("last")), undoes=None, part_of=None
    )
    if by == "you":
        return changes.filter(agent_name="")
    if by.startswith(ONE_AGENT):
        return changes.filter(agent_name=by.removeprefix(ONE_AGENT))
    return changes.exclude(agent_name="") if by == "agents" else changes

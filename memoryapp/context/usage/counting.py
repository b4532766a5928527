"""Keeping each conversation's daily totals in step with its calls, so that Usage reads few rows."""

from collections import Counter, defaultdict
from collections.abc import Callable
from datetime import date, datetime
from typing import Any
from uuid import UUID

from django.db.models import Exists, F, OuterRef, Q, QuerySet

from memoryapp.context.costs import Billed, Pricing, paid_calls
from memoryapp.context.prices import list_version, load_list_for
from memoryapp.context.usage.loaded import loaded_in
from memoryapp.models import Conversation, DailyUsage, Finding, Memory, ModelCall, Slice, Tally
from memoryapp.models.transactions import write_transaction


def count_usage(conversations: QuerySet[Conversation], *, should_stop: Callable[[], bool] = bool) -> int:
    """Count those that have changed, the latest first. Says how many are left."""
    current = Q(tally__revision=F("revision"), tally__price_list=list_version())
    changed: list[tuple[datetime, UUID]] = []
    for memory in Memory.objects.filter(Exists(conversations.filter(memory=OuterRef("pk")))):
        is_stale = Q(tally__revision=None) | ~(current & Q(tally__zone=str(memory.zone)))
        changed += conversations.filter(is_stale, memory=memory).order_by().values_list("active_at", "pk")
    waiting = [pk for _, pk in sorted(changed)]
    while waiting and not should_stop():
        _count(waiting.pop())
    return len(waiting)


def _count(conversation_id: UUID) -> None:
    known = Conversation.objects.filter(pk=conversation_id)
    if (conversation := known.annotate(folder=F("log__folder")).first()) is None:
        return
    load_list_for(conversation.calls.values_list("model", flat=True).last() or "")
    loaded = loaded_in(conversation)
    with write_transaction():
        if not known.select_for_update().exists():
            return
        calls = paid_calls(conversation.calls.all())
        _count_once(conversation, calls)
        conversation.daily_usage.all().delete()
        DailyUsage.objects.bulk_create(
            _days(conversation, calls.filter(is_counted=True), conversation.folder)
        )
        tally = {
            "memory_id": conversation.memory_id,
            "revision": conversation.revision,
            "price_list": list_version(),
            "zone": str(conversation.memory.zone),
            "has_copies": calls.filter(is_counted=False).exists(),
            "loaded": loaded,
        }
        if not Tally.objects.filter(conversation=conversation).update(**tally):
            Tally.objects.create(conversation=conversation, **tally)


def _count_once(conversation: Conversation, calls: QuerySet[ModelCall]) -> None:
    """A fork's log copies its parent's calls, and a sub-agent's holds calls that the gateway saw too."""
    elsewhere = ModelCall.objects.exclude(conversation=conversation).filter(
        Q(is_exact=True) | Q(is_counted=True),
        Exists(Conversation.objects.filter(pk=OuterRef("conversation"), memory=conversation.memory_id)),
        response_id=OuterRef("response_id"),
        input_tokens=OuterRef("input_tokens"),
    )
    calls.exclude(is_counted=True).update(
        is_counted=Q(is_exact=True) | Q(response_id="") | ~Exists(elsewhere)
    )


def _days(conversation: Conversation, calls: QuerySet[ModelCall], folder: str | None) -> list[DailyUsage]:
    pricing = Pricing(conversation)
    findings = conversation.findings.filter(kind=Finding.Kind.CACHE_BREAK)
    breaks = dict(findings.values_list("call__number", "tokens"))
    days: dict[tuple[date, str, str], Counter[str]] = defaultdict(Counter)
    for number, branch, estimates, *columns in calls.values_list(
        "number", "branch", "estimates", *Billed._fields
    ):
        call = Billed._make(columns)
        day = conversation.memory.local(call.created_at).date()
        is_unreported = call.input_tokens is None
        figures: dict[str, Any] = {
            "calls": 1,
            "unpriced_calls": int(is_unreported),
            "unreported_calls": int(is_unreported),
            "outdated_calls": int(pricing.is_outdated(call)),
            "memory_tokens": estimates.get(Slice.MEMORY, 0) if call.input_tokens else 0,
        }
        if tokens := breaks.get(number):
            figures["cache_breaks"], figures["cache_break_tokens"] = 1, tokens
            figures["cache_break_usd"] = pricing.of_cache_break(call, tokens)
        days[day, branch, call.model].update(figures)
        # An advisor's tokens and cost go to its own model, and the call to the model that was asked.
        is_priced = True
        for billed in pricing.passes(call):
            usd = pricing.of_pass(call, billed)
            figures = {
                name: getattr(billed, name) for name in ("input_tokens", "cached_tokens", "output_tokens")
            }
            figures |= {"usd": usd or 0, "unpriced_calls": int(usd is None and is_priced)}
            is_priced &= usd is not None
            days[day, branch, billed.model].update(figures)
    owners = {"memory_id": conversation.memory_id, "conversation_id": conversation.pk, "folder": folder or ""}
    return [
        DailyUsage(**owners, day=day, branch=branch, model=model, **sums)
        for (day, branch, model), sums in days.items()
    ]

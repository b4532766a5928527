"""The inspector's figures. The provider's are kept apart from our estimates, and unknown is never zero."""

from dataclasses import dataclass
from typing import Any, Literal

from django.db.models import Count, Max, Q, QuerySet, Sum

from memoryapp.context.costs import Pricing
from memoryapp.context.growth import Growth, growth_report
from memoryapp.models import Compaction, Conversation, ModelCall, Slice

Basis = Literal["reported", "estimated", "unmeasured"]


@dataclass(frozen=True)
class WindowUsage:
    """How full the window is, at one call or just after a compaction."""

    tokens: int | None = None
    basis: Basis = "unmeasured"
    window: int | None = None
    call: ModelCall | None = None
    # Set when it came after `call`, whose composition then no longer holds.
    compaction: Compaction | None = None
    # Where the window is not the log's or the server's: "set" by the user, or "published".
    window_source: str = ""
    # For a call from a log, which is explained by this in place of estimates.
    growth: Growth | None = None

    @property
    def is_estimate(self) -> bool:
        return self.basis == "estimated"

    @property
    def percent(self) -> int | None:
        return None if self.tokens is None or not self.window else round(100 * self.tokens / self.window)

    @property
    def estimates(self) -> dict[str, int]:
        return self.call.estimates if self.call and not self.compaction else {}

    @property
    def overhead(self) -> int | None:
        """What the provider counted and the estimates do not explain."""
        return max(0, (self.tokens or 0) - sum(self.estimates.values())) if self.basis == "reported" else None

    @property
    def excess(self) -> int:
        """How far the estimates run over what the provider counted."""
        return max(0, sum(self.estimates.values()) - (self.tokens or 0)) if self.basis == "reported" else 0

    @property
    def free(self) -> int | None:
        return None if self.tokens is None or not self.window else max(0, self.window - self.tokens)


@dataclass(frozen=True)
class Summary:
    calls: int
    input_tokens: int | None
    cached_tokens: int | None
    output_tokens: int | None
    reasoning_tokens: int | None
    peak: int | None
    # Calls for which the provider gave no prompt size.
    unreported: int


def main_calls(conversation: Conversation) -> QuerySet[ModelCall]:
    return conversation.calls.filter(purpose=ModelCall.Purpose.MAIN)


def main_compactions(conversation: Conversation) -> QuerySet[Compaction]:
    return conversation.compactions.filter(state=Compaction.State.DONE, thread="")


def usage_of(call: ModelCall) -> WindowUsage:
    if call.input_tokens is not None:
        return WindowUsage(call.input_tokens, "reported", call.window, call)
    return WindowUsage(call.estimated_tokens, "estimated", call.window, call)


def current_usage(conversation: Conversation) -> WindowUsage:
    call = main_calls(conversation).last()
    compactions = main_compactions(conversation)
    if call and not call.summarises:
        compactions = compactions.filter(after_call__gte=call.number)
    compaction = compactions.last()
    if compaction is None:
        return usage_of(call) if call else WindowUsage()
    tokens = compaction.post_tokens_estimate
    basis: Basis = "unmeasured" if tokens is None else "estimated"
    return WindowUsage(tokens, basis, call.window if call else None, call, compaction)


TOTALS = {
    "count": Count("*"),
    "input": Sum("input_tokens"),
    "cached": Sum("cached_tokens"),
    "output": Sum("output_tokens"),
    "reasoning": Sum("reasoning_tokens"),
    "peak": Max("input_tokens"),
    "unreported": Count("number", filter=Q(input_tokens=None)),
}
NO_CALLS = Summary(0, None, None, None, None, None, 0)


def summaries(calls: QuerySet[ModelCall]) -> dict[str, Summary]:
    """The totals for each purpose that has calls."""
    rows = calls.order_by().values("purpose").annotate(**TOTALS).values_list("purpose", *TOTALS)
    return {purpose: Summary(*totals) for purpose, *totals in rows}


def context_report(conversation: Conversation) -> dict[str, Any]:
    """Every figure, as JSON. The top level is the main thread, and `apart` holds the other calls."""
    usage = current_usage(conversation)
    return {
        "id": str(conversation.pk),
        "title": conversation.title,
        "client": conversation.client,
        **call_report(conversation, conversation.calls.all(), main_compactions(conversation)),
        "current": {
            "tokens": usage.tokens,
            "basis": usage.basis,
            "percent": usage.percent,
            "estimates": {name: usage.estimates.get(name) for name in Slice.values},
            "overhead": usage.overhead,
            "excess": usage.excess,
            "free": usage.free,
        },
        "findings": [
            {"kind": kind, "call": number, "tokens": tokens}
            for kind, number, tokens in conversation.findings.order_by("call__number", "pk").values_list(
                "kind", "call__number", "tokens"
            )
        ],
    }


def call_report(
    conversation: Conversation, calls: QuerySet[ModelCall], compactions: QuerySet[Compaction]
) -> dict[str, Any]:
    rows = list(calls.values_list("purpose", "number", "input_tokens", "window", "model"))
    totals = summaries(calls)

    def thread_report(purpose: str) -> dict[str, Any]:
        summary = totals.get(purpose, NO_CALLS)
        occupancy = [tokens for of, _, tokens, _, _ in rows if of == purpose]
        return {
            "calls": summary.calls,
            "peak": summary.peak,
            "last": occupancy[-1] if occupancy else None,
            "occupancy": occupancy,
            "input_tokens": summary.input_tokens,
            "cached_tokens": summary.cached_tokens,
            "output_tokens": summary.output_tokens if summary.calls else 0,
            "reasoning_tokens": summary.reasoning_tokens,
        }

    main = [row[1:] for row in rows if row[0] == ModelCall.Purpose.MAIN]
    sizes = [(number, tokens) for number, tokens, _, _ in main]
    return {
        **thread_report(ModelCall.Purpose.MAIN),
        "context_window": next((window for _, _, window, _ in reversed(main) if window), None),
        "models": sorted({model for *_, model in main if model}),
        "compactions": [_compaction_report(each, sizes) for each in compactions.defer("summary")],
        "cost": Pricing(conversation).of_calls(calls).report(),
        "growth": growth_report(conversation, calls.filter(purpose=ModelCall.Purpose.MAIN)),
        "apart": {purpose: thread_report(purpose) for purpose in totals if purpose != ModelCall.Purpose.MAIN},
    }


def _compaction_report(compaction: Compaction, sizes: list[tuple[int, int | None]]) -> dict[str, Any]:
    before = [tokens for number, tokens in sizes if number <= compaction.after_call]
    after = [tokens for number, tokens in sizes if number > compaction.after_call]
    return {
        "trigger": {True: "auto", False: "manual", None: None}[compaction.automatic],
        "pre_tokens": compaction.pre_tokens,
        "after_call": len(before),
        "last_occupancy_before": before[-1] if before else None,
        "first_occupancy_after": after[0] if after else None,
    }

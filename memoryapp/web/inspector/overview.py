"""Everything on a conversation's Context tab. Its cost hardly grows with the number of calls."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

from django.db.models import Max
from django.http import QueryDict

from memoryapp.context import figures
from memoryapp.context.costs import Cost
from memoryapp.formats.loose import LARGEST_COUNT, as_count
from memoryapp.models import Compaction, Conversation, ModelCall, Receipt
from memoryapp.web.inspector.advice import CALLS_BEFORE_UNUSED, Advice, advice_for, unused_tools
from memoryapp.web.inspector.composition import Composition
from memoryapp.web.inspector.explained import CallFigures
from memoryapp.web.inspector.history import History

FINDINGS_SHOWN = 5
MOST_FINDINGS_SHOWN = 200
RECEIPTS_SHOWN = 8
SERIES_SHOWN = 50


@dataclass
class Overview:
    conversation: Conversation
    choices: QueryDict

    @cached_property
    def totals(self) -> dict[str, figures.Summary]:
        return figures.summaries(self.conversation.calls.all())

    @property
    def summary(self) -> figures.Summary:
        return self.totals.get(ModelCall.Purpose.MAIN, figures.NO_CALLS)

    @property
    def calls_apart(self) -> int:
        return sum(summary.calls for summary in self.totals.values()) - self.summary.calls

    @cached_property
    def compactions(self) -> list[Compaction]:
        return list(figures.main_compactions(self.conversation).defer("summary").order_by("-created_at"))

    @cached_property
    def current(self) -> figures.WindowUsage:
        return figures.current_usage(self.conversation)

    @cached_property
    def composed_call(self) -> ModelCall | None:
        """The earlier call whose composition was asked for, by its number or by a part that it added."""
        if part := as_count(self.choices.get("part") if not self.choices.get("at") else None):
            for number, ranges in self.conversation.calls.values_list("number", "part_ranges"):
                if any(first <= part <= last for first, last in ranges):
                    return self._call(str(number))
        return self._call(self.choices.get("at", ""))

    @cached_property
    def composition(self) -> Composition:
        usage = figures.usage_of(self.composed_call) if self.composed_call else self.current
        return Composition(
            self.conversation, self._figures.explained(usage), self.choices.dict(), may_zoom=True
        )

    @cached_property
    def _figures(self) -> CallFigures:
        return CallFigures(self.conversation)

    @cached_property
    def cost(self) -> Cost:
        return self._figures.pricing.of_calls(self.conversation.calls.all())

    @cached_property
    def history(self) -> History | None:
        selected = (
            self._call(self.choices.get("call", "")) or self.current.call or self.conversation.calls.last()
        )
        is_zoomed = bool(self.choices.get("zoom"))
        return History(self.conversation, selected, self._figures, is_zoomed) if selected else None

    @cached_property
    def checked_compaction(self) -> Compaction | None:
        """The last one before the selected call, or else the latest."""
        number = self.history.selected.number if self.history and self.choices.get("call") else LARGEST_COUNT
        earlier = (compaction for compaction in self.compactions if compaction.after_call < number)
        return next(earlier, next(iter(self.compactions), None))

    @cached_property
    def finding_count(self) -> int:
        return self.conversation.findings.count() + len(self._unused_tools)

    @cached_property
    def advice(self) -> list[Advice]:
        findings = self.conversation.findings.select_related("call", "part").defer("part__text")
        shown = MOST_FINDINGS_SHOWN if self.choices.get("findings") else FINDINGS_SHOWN
        return advice_for(list(findings.order_by("-pk")[:shown])) + self._unused_tools

    @cached_property
    def _unused_tools(self) -> list[Advice]:
        latest = self.current.call
        # The built-in chat's tools cannot be switched off one by one.
        is_outside = self.conversation.source != Conversation.Source.CHAT
        if latest and is_outside and self.summary.calls >= CALLS_BEFORE_UNUSED:
            return unused_tools(self.conversation, latest)
        return []

    @cached_property
    def series_apart(self) -> list[dict[str, Any]]:
        """The totals of each sub-agent and each kind of background call."""
        if not self.calls_apart:
            return []
        apart = self.conversation.calls.exclude(purpose=ModelCall.Purpose.MAIN).values("purpose", "thread")
        rows = apart.annotate(**figures.TOTALS, latest=Max("number")).order_by("-latest")[:SERIES_SHOWN]
        return [{**row, "label": ModelCall.Purpose(row["purpose"]).label} for row in rows]

    @cached_property
    def receipts(self) -> list[Receipt]:
        """Hooks, MCP and the API deliver memory without a model call that we see."""
        own_calls = (Receipt.Channel.CHAT, Receipt.Channel.GATEWAY)
        return list(self.conversation.receipts.exclude(channel__in=own_calls)[:RECEIPTS_SHOWN])

    def _call(self, number: str) -> ModelCall | None:
        is_number = number.isdecimal() and len(number) < 10
        return self.conversation.calls.filter(number=int(number)).first() if is_number else None

"""Everything on a conversation's Context tab. Its cost hardly grows with the number of calls."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

from django.db.models import Max, Q, QuerySet
from django.http import QueryDict

from memoryapp.context import figures
from memoryapp.context.costs import Cost
from memoryapp.context.outline import Outline, outline_of
from memoryapp.formats.loose import as_count
from memoryapp.models import Compaction, Conversation, ModelCall, Receipt
from memoryapp.web.inspector.advice import CALLS_BEFORE_UNUSED, FindingKind, findings_by_kind, unused_tools
from memoryapp.web.inspector.composition import Composition
from memoryapp.web.inspector.explained import CallFigures
from memoryapp.web.inspector.history import History
from memoryapp.web.inspector.trajectory import NamedTurn, named_turns

TURNS_SHOWN = 5
RECEIPTS_SHOWN = 8
SERIES_SHOWN = 50
_NOTHING_SENT = Q(sent=[], listed=[])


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
    def chosen_call(self) -> ModelCall | None:
        """The call that the address selects, by its number or by a part that it added."""
        if call := self._call(self.choices.get("call") or self.choices.get("at", "")):
            return call
        if part := as_count(self.choices.get("part")):
            for number, ranges in self.conversation.calls.values_list("number", "part_ranges"):
                if any(first <= part <= last for first, last in ranges):
                    return self._call(str(number))
        return None

    @cached_property
    def composition(self) -> Composition:
        usage = figures.usage_of(self.chosen_call) if self.chosen_call else self.current
        return Composition(
            self.conversation, self._figures.explained(usage), self.choices.dict(), may_zoom=True
        )

    @property
    def compacts_at(self) -> int | None:
        """What is known of the window, where its size is not."""
        usage = self.composition.usage
        return self._figures.compacted_at.get(usage.call.model) if usage.call and not usage.window else None

    @cached_property
    def peak_call(self) -> int | None:
        peaks = figures.main_calls(self.conversation).filter(input_tokens=self.summary.peak)
        return peaks.values_list("number", flat=True).first() if self.summary.peak else None

    @cached_property
    def outline(self) -> Outline:
        return outline_of(self.conversation)

    @cached_property
    def costliest_turns(self) -> list[NamedTurn]:
        turns = [turn for turn in self.outline.by_cost()[:TURNS_SHOWN] if turn.calls]
        return named_turns(self.conversation, turns) if len(turns) > 1 else []

    @cached_property
    def _figures(self) -> CallFigures:
        return CallFigures(self.conversation)

    @cached_property
    def cost(self) -> Cost:
        return self.outline.cost

    @cached_property
    def history(self) -> History | None:
        selected = self.chosen_call or self.current.call or self.conversation.calls.last()
        if selected is None:
            return None
        return History(
            self.conversation, selected, self._figures, self.outline, bool(self.choices.get("zoom"))
        )

    @cached_property
    def findings(self) -> list[FindingKind]:
        pricing, latest = self._figures.pricing, self.current.call
        found = findings_by_kind(self.conversation, pricing, self.outline.after_clearing)
        # The built-in chat's tools cannot be switched off one by one.
        is_outside = self.conversation.source != Conversation.Source.CHAT
        if latest and is_outside and self.summary.calls >= CALLS_BEFORE_UNUSED:
            found += unused_tools(self.conversation, latest, pricing, calls=self.summary.calls)
        return sorted(found, key=lambda kind: -kind.usd)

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
        return list(self._receipts.exclude(_NOTHING_SENT)[:RECEIPTS_SHOWN])

    @cached_property
    def empty_receipt(self) -> Receipt | None:
        """The latest that carried nothing. It still says why notes were left out."""
        return self._receipts.filter(_NOTHING_SENT).first()

    @property
    def _receipts(self) -> QuerySet[Receipt]:
        """Hooks, MCP and the API deliver memory without a model call that we see."""
        own_calls = (Receipt.Channel.CHAT, Receipt.Channel.GATEWAY)
        return self.conversation.receipts.exclude(channel__in=own_calls)

    def _call(self, number: str) -> ModelCall | None:
        is_number = number.isdecimal() and len(number) < 10
        return self.conversation.calls.filter(number=int(number)).first() if is_number else None

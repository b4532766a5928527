"""A stretch of calls around the selected one, and how that one differs from the call before."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from django.db.models import QuerySet

from memoryapp.context.figures import WindowUsage, usage_of
from memoryapp.context.parts import parts_in
from memoryapp.context.ranges import pack, unpack
from memoryapp.models import Compaction, Conversation, ModelCall, Receipt, Slice
from memoryapp.web.inspector.chart import Bar, Chart
from memoryapp.web.inspector.composition import LABELS, Item, items_for
from memoryapp.web.receipts.lines import ReceiptLines

CALLS_PER_PAGE = 48
CHANGED_ITEMS_SHOWN = 5


class Change(NamedTuple):
    label: str
    tokens: int
    is_up: bool


class ChangedItems(NamedTuple):
    verb: str
    total: int
    largest: list[Item]


@dataclass
class History:
    conversation: Conversation
    selected: ModelCall

    @cached_property
    def series(self) -> QuerySet[ModelCall]:
        """Sub-agents and background work have windows of their own, so each is charted by itself."""
        return self.conversation.calls.filter(purpose=self.selected.purpose, thread=self.selected.thread)

    @property
    def is_main(self) -> bool:
        return self.selected.purpose == ModelCall.Purpose.MAIN

    @cached_property
    def numbers(self) -> list[int]:
        return list(self.series.values_list("number", flat=True))

    @cached_property
    def _index(self) -> int:
        return self.numbers.index(self.selected.number)

    @cached_property
    def shown(self) -> range:
        """Pages count back from the newest call, so that the latest page is always full."""
        pages_back = (len(self.numbers) - 1 - self._index) // CALLS_PER_PAGE
        end = len(self.numbers) - pages_back * CALLS_PER_PAGE
        return range(max(0, end - CALLS_PER_PAGE), end)

    @cached_property
    def usages(self) -> list[WindowUsage]:
        span = (self.numbers[self.shown[0]], self.numbers[self.shown[-1]])
        calls = self.series.filter(number__range=span).defer("part_ranges", "error")
        return [usage_of(call) for call in calls]

    @cached_property
    def compactions(self) -> list[Compaction]:
        """Those that fall after a call on this page."""
        if self.selected.purpose not in (ModelCall.Purpose.MAIN, ModelCall.Purpose.SUBAGENT):
            return []
        done = self.conversation.compactions.filter(state=Compaction.State.DONE, thread=self.selected.thread)
        done = done.filter(after_call__gte=self.numbers[self.shown.start] if self.shown.start else 0)
        if self.later_page:
            done = done.filter(after_call__lt=self.later_page)
        return list(done.defer("summary").order_by("after_call"))

    @cached_property
    def chart(self) -> Chart:
        return Chart(self.usages, self.compactions)

    @property
    def selected_bar(self) -> Bar:
        return self.chart.bars[self._index - self.shown.start]

    @property
    def table_rows(self) -> list[tuple[WindowUsage, list[int | None], list[Compaction]]]:
        """Each call, its estimates in the legend's order, and the compactions that followed it."""
        numbers = self.numbers[self.shown.start : self.shown.stop]
        return [
            (
                usage,
                [*map(usage.estimates.get, Slice.values), usage.overhead],
                [each for each in self.compactions if number <= each.after_call < (following or 2**31)],
            )
            for usage, number, following in zip(self.usages, numbers, [*numbers[1:], None], strict=False)
        ]

    def _number_at(self, index: int) -> int | None:
        return self.numbers[index] if 0 <= index < len(self.numbers) else None

    @property
    def earlier_page(self) -> int | None:
        return self._number_at(self.shown.start - 1)

    @property
    def later_page(self) -> int | None:
        return self._number_at(self.shown.stop)

    @property
    def previous_number(self) -> int | None:
        return self._number_at(self._index - 1)

    @property
    def next_number(self) -> int | None:
        return self._number_at(self._index + 1)

    @property
    def usage(self) -> WindowUsage:
        return usage_of(self.selected)

    @cached_property
    def previous(self) -> ModelCall | None:
        return self.series.filter(number=self.previous_number).first() if self.previous_number else None

    @cached_property
    def changes(self) -> list[Change]:
        """By category, largest first. A category that either call lacks cannot be compared."""
        before, now = self.previous.estimates if self.previous else {}, self.selected.estimates
        differences = {name: now[name] - before[name] for name in now.keys() & before.keys()}
        changes = [Change(LABELS[name], abs(step), step > 0) for name, step in differences.items() if step]
        return sorted(changes, key=lambda change: (-change.tokens, change.label))

    @cached_property
    def changed_items(self) -> list[ChangedItems]:
        if self.previous is None or self.previous.is_exact != self.selected.is_exact:
            return []
        before, now = set(unpack(self.previous.part_ranges)), set(unpack(self.selected.part_ranges))
        changed = []
        for verb, numbers in (("Added", now - before), ("Removed", before - now)):
            if numbers:
                parts = parts_in(self.conversation, pack(sorted(numbers))).order_by("-tokens", "number")
                largest = parts.values_list("number", flat=True)[:CHANGED_ITEMS_SHOWN]
                changed.append(ChangedItems(verb, len(numbers), items_for(self.conversation, largest)))
        return changed

    @cached_property
    def receipt(self) -> ReceiptLines | None:
        """Its own, or else that of the hook which last put memory into the client's history."""
        from_hooks = self.conversation.receipts.filter(
            channel=Receipt.Channel.HOOK, delivery=Receipt.Delivery.TAKEN
        )
        receipt = self.selected.receipt
        if receipt is None and self.is_main:
            receipt = from_hooks.filter(created_at__lte=self.selected.created_at).first()
        return ReceiptLines(receipt) if receipt else None

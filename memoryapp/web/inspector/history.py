"""Every call of a history, or a stretch of them, and how the selected one differs from the call before."""

import math
from bisect import bisect_right
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

from django.db.models import QuerySet

from memoryapp.context.calls import THREADED
from memoryapp.context.costs import Cost
from memoryapp.context.figures import WindowUsage
from memoryapp.context.outline import Outline
from memoryapp.context.parts import parts_in
from memoryapp.context.ranges import pack, unpack
from memoryapp.models import Compaction, Conversation, ModelCall, Receipt, Slice
from memoryapp.web.inspector.chart import Bar, Chart, Span
from memoryapp.web.inspector.composition import (
    LABELS,
    OVERHEAD,
    START,
    UNEXPLAINED,
    Category,
    sizes_of,
)
from memoryapp.web.inspector.explained import CallFigures
from memoryapp.web.inspector.items import Item, items_for
from memoryapp.web.inspector.trajectory import NamedTurn, named_turns
from memoryapp.web.receipts.lines import ReceiptLines

CALLS_PER_PAGE = 48
MOST_BARS = 72
FAILED = (ModelCall.End.ERROR, ModelCall.End.INTERRUPTED, ModelCall.End.REFUSED)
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
    figures: CallFigures
    outline: Outline
    is_zoomed: bool = False

    @cached_property
    def series(self) -> QuerySet[ModelCall]:
        """Sub-agents and background work have windows of their own, so each is charted by itself."""
        return self.conversation.calls.filter(purpose=self.selected.purpose, thread=self.selected.thread)

    @property
    def is_main(self) -> bool:
        return self.selected.purpose == ModelCall.Purpose.MAIN

    @cached_property
    def _calls(self) -> list[tuple[int, int | None, str]]:
        return list(self.series.values_list("number", "input_tokens", "end"))

    @cached_property
    def numbers(self) -> list[int]:
        return [number for number, _, _ in self._calls]

    @cached_property
    def _index(self) -> int:
        return self.numbers.index(self.selected.number)

    @property
    def can_zoom(self) -> bool:
        return len(self.numbers) > CALLS_PER_PAGE

    @cached_property
    def shown(self) -> range:
        """Zoomed in, pages count back from the newest call, so that the latest page is always full."""
        if not self.is_zoomed:
            return range(len(self.numbers))
        pages_back = (len(self.numbers) - 1 - self._index) // CALLS_PER_PAGE
        end = len(self.numbers) - pages_back * CALLS_PER_PAGE
        return range(max(0, end - CALLS_PER_PAGE), end)

    @cached_property
    def compactions(self) -> list[Compaction]:
        """Those that fall after a call that is shown."""
        if self.selected.purpose not in THREADED:
            return []
        done = self.conversation.compactions.filter(state=Compaction.State.DONE, thread=self.selected.thread)
        done = done.filter(after_call__gte=self.numbers[self.shown.start] if self.shown.start else 0)
        if self.later_page:
            done = done.filter(after_call__lt=self.later_page)
        return list(done.defer("summary").order_by("after_call"))

    @property
    def calls_per_bar(self) -> int:
        return math.ceil(len(self.shown) / MOST_BARS)

    @cached_property
    def spans(self) -> list[Span]:
        """The calls of each bar. None reaches across a compaction, which would hide the fall."""
        breaks = {bisect_right(self.numbers, each.after_call) for each in self.compactions}
        groups = [
            self._calls[first : min(first + self.calls_per_bar, stop)]
            for start, stop in pairwise(sorted({self.shown.start, *breaks, self.shown.stop}))
            for first in range(start, stop, self.calls_per_bar)
        ]
        largest = [max(group, key=lambda call: (call[1] or 0, call[0]))[0] for group in groups]
        calls = self.series.filter(number__in=largest).defer("part_ranges", "error")
        return [
            Span(
                self.figures.usage_of(call),
                first=group[0][0],
                last=group[-1][0],
                failed=sum(end in FAILED for _, _, end in group),
                cost=self.figures.pricing.of_call(call),
            )
            for call, group in zip(calls, groups, strict=False)
        ]

    @cached_property
    def chart(self) -> Chart:
        return Chart(self.spans, self.compactions, self.outline.after_clearing if self.is_main else [])

    @cached_property
    def selected_bar(self) -> Bar:
        return next(bar for bar in self.chart.bars if bar.span.last >= self.selected.number)

    @cached_property
    def legend(self) -> list[Category]:
        names = {name for span in self.spans for name, tokens in sizes_of(span.usage).items() if tokens}
        return [Category(name) for name in (START, *Slice.values, OVERHEAD, UNEXPLAINED) if name in names]

    @property
    def table_rows(self) -> list[tuple[Span, list[int | None], list[Compaction]]]:
        """Each bar, its sizes in the legend's order, and the compactions that followed it."""
        following = [*(span.first for span in self.spans[1:]), math.inf]
        return [
            (
                span,
                list(map(sizes_of(span.usage).get, (category.name for category in self.legend))),
                [each for each in self.compactions if span.first <= each.after_call < next_number],
            )
            for span, next_number in zip(self.spans, following, strict=True)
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
        return self.figures.usage_of(self.selected)

    @property
    def cost(self) -> Cost:
        return self.figures.pricing.of_all([self.selected])

    @cached_property
    def is_measured(self) -> bool:
        """Whether the change since the call before is measured from growth, as opposed to estimated."""
        growth = self.usage.growth
        earlier = self.figures.usage_of(self.previous).growth if self.previous else None
        return bool(growth and earlier and growth.first_call == earlier.first_call)

    @cached_property
    def previous(self) -> ModelCall | None:
        return self.series.filter(number=self.previous_number).first() if self.previous_number else None

    @cached_property
    def changes(self) -> list[Change]:
        """By category, largest first. A category that either call lacks cannot be compared."""
        before, now = self.previous.estimates if self.previous else {}, self.selected.estimates
        if self.previous and self.is_measured:
            before, now = sizes_of(self.figures.usage_of(self.previous)), sizes_of(self.usage)
        differences = {name: now[name] - before[name] for name in now.keys() & before.keys()}
        changes = [Change(LABELS[name], abs(step), step > 0) for name, step in differences.items() if step]
        return sorted(changes, key=lambda change: (-change.tokens, change.label))

    @cached_property
    def turn(self) -> NamedTurn | None:
        turn = self.outline.turn_of_call(self.selected.number)
        is_placed = turn and self.outline.position_of_call(self.selected.number)
        return named_turns(self.conversation, [turn])[0] if turn and is_placed else None

    @property
    def has_fallen(self) -> bool:
        """Without a compaction, which in a log means that the client cleared something."""
        before = self.previous.input_tokens if self.previous and self.is_measured else None
        return bool(before and (self.selected.input_tokens or 0) < before)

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
        if self.is_measured and self.usage.growth:
            shares = self.usage.growth.shares.get(self.selected.number, {})
            for item in (item for each in changed for item in each.largest if not item.is_note):
                if item.number in shares:
                    item.tokens, item.is_measured = shares[item.number], True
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

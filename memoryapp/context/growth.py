"""Explaining a window by how it grew. A log lacks much of each request, but every call's size is reported.

The first call since the start or a compaction is taken whole. Each later rise is shared among the items
added since the call before, in proportion to their estimates, and a fall is what the client cleared.
"""

from collections import Counter
from dataclasses import dataclass, field, replace

from django.db.models import QuerySet

from memoryapp.context.ranges import Ranges, added
from memoryapp.models import Compaction, Conversation, ModelCall


@dataclass(slots=True)
class Growth:
    """The first three figures, less the fourth, make the call's reported size."""

    at_start: int
    by_slice: dict[str, int] = field(default_factory=dict)
    unexplained: int = 0
    cleared: int = 0
    # The call that was taken whole.
    first_call: int = 0
    # The tokens measured for each part number, by the call that added it. Later calls' are here too.
    shares: dict[int, dict[int, int]] = field(default_factory=dict, repr=False)

    @property
    def measured(self) -> int:
        return sum(self.by_slice.values())

    def items_through(self, call_number: int) -> Counter[int]:
        items: Counter[int] = Counter()
        for number, shares in self.shares.items():
            if number <= call_number:
                items.update(shares)
        return items


def growth_of(conversation: Conversation, series: QuerySet[ModelCall], thread: str = "") -> dict[int, Growth]:
    """By call number, for the calls of one history that have a reported size."""
    done = conversation.compactions.filter(state=Compaction.State.DONE, thread=thread)
    compacted_after = sorted(done.values_list("after_call", flat=True), reverse=True)
    rows = conversation.parts.values_list("number", "slice", "tokens")
    parts = {number: (name, tokens) for number, name, tokens in rows}
    calls = series.exclude(input_tokens=None).values_list(
        "number", "input_tokens", "part_ranges", "is_exact", "summarises"
    )
    growths: dict[int, Growth] = {}
    growth, size_before, was_exact = None, 0, None
    carried: Ranges = []
    for number, size, ranges, is_exact, summarises in calls:
        while compacted_after and compacted_after[-1] < number:
            compacted_after.pop()
            growth = None
        # A recorded request and a log number their parts differently, so neither continues the other.
        if growth is None or is_exact != was_exact:
            growth = Growth(size or 0, first_call=number)
        else:
            new = {part: parts[part] for part in added(carried, ranges) if part in parts}
            growth = _grown(growth, number, (size or 0) - size_before, new)
        growths[number] = growth
        size_before, carried, was_exact = size or 0, ranges, None if summarises else is_exact
    return growths


def growth_report(conversation: Conversation, main_calls: QuerySet[ModelCall]) -> dict[str, int | None]:
    last = main_calls.values_list("number", flat=True).last()
    growth = growth_of(conversation, main_calls).get(last or 0)
    return {name: getattr(growth, name, None) for name in ("at_start", "measured", "unexplained", "cleared")}


def _grown(before: Growth, number: int, rise: int, new: dict[int, tuple[str, int]]) -> Growth:
    if rise < 0:
        before.shares[number] = dict.fromkeys(new, 0)
        return replace(before, cleared=before.cleared - rise)
    if not new:
        return replace(before, unexplained=before.unexplained + rise)
    # An image or encrypted reasoning has no estimate, and may be all that was added.
    whole = sum(tokens or 1 for _, tokens in new.values())
    shares = before.shares[number] = {}
    by_slice, weight, given = dict(before.by_slice), 0, 0
    for part, (name, tokens) in new.items():
        weight += tokens or 1
        # Rounding the running total keeps the sum exact.
        shares[part] = share = rise * weight // whole - given
        by_slice[name], given = by_slice.get(name, 0) + share, given + share
    return Growth(
        before.at_start, by_slice, before.unexplained, before.cleared, before.first_call, before.shares
    )

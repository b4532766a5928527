"""What one request was made of: its categories, and the items in one of them."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from django.core.paginator import Page, Paginator
from django.db.models import QuerySet

from memoryapp.context.figures import WindowUsage
from memoryapp.context.parts import parts_in
from memoryapp.context.ranges import pack
from memoryapp.formats.wire.blocks import Kind
from memoryapp.models import Conversation, ModelCall, Part, Slice
from memoryapp.web.inspector.items import (
    Group,
    Item,
    by_file,
    colour,
    groups_of,
    items_for,
    memory_items,
    tool_of,
)

START, OVERHEAD, UNEXPLAINED, FREE = "start", "overhead", "unexplained", "free"
ITEMS_PER_PAGE = 25
LABELS = {
    **dict(Slice.choices),
    START: "Present at the start",
    OVERHEAD: "Overhead",
    UNEXPLAINED: "Unexplained",
    FREE: "Free space",
}
GROUPINGS = {"tool": "By tool", "file": "By file", "item": "Items"}
# In a window that is emptier than this, a bar that showed the free space would be too short to read.
SHARE_TO_SHOW_WINDOW = 0.3


def sizes_of(usage: WindowUsage) -> dict[str, int | None]:
    """What every bar, legend and table shows, in the order of the legend. None is unavailable."""
    if (growth := usage.growth) is None:
        return {name: usage.estimates.get(name) for name in Slice.values} | {OVERHEAD: usage.overhead}
    measured = {name: growth.by_slice.get(name, 0) for name in Slice.values}
    sizes, cleared = {START: growth.at_start, **measured, UNEXPLAINED: growth.unexplained}, growth.cleared
    # What was cleared comes off the messages first, since clients clear old tool results.
    for name in (Slice.MESSAGES, *reversed(sizes)) if cleared else ():
        taken = min(cleared, sizes[name])
        sizes[name], cleared = sizes[name] - taken, cleared - taken
    return dict(sizes)


@dataclass
class Category:
    name: str
    # None is unavailable.
    tokens: int | None = None
    percent: float | None = None
    is_estimate: bool = False
    # Its place in the bar, in per cent.
    start: float = 0
    width: float = 0
    # In a log: our estimate of what it has in "Present at the start". None is unavailable.
    at_start: int | None = 0

    @property
    def label(self) -> str:
        return LABELS[self.name]

    @property
    def colour(self) -> str:
        return colour(OVERHEAD if self.name == UNEXPLAINED else self.name)


@dataclass
class Composition:
    conversation: Conversation
    usage: WindowUsage
    choices: Mapping[str, Any] = field(default_factory=dict)
    # Whether a bar of a nearly empty window may leave out the free space.
    may_zoom: bool = False

    @property
    def is_zoomed(self) -> bool:
        window, tokens = self.usage.window, self.usage.tokens or 0
        return self.may_zoom and bool(window and tokens < window * SHARE_TO_SHOW_WINDOW)

    @cached_property
    def first_call(self) -> ModelCall | None:
        growth = self.usage.growth
        return self.conversation.calls.filter(number=growth.first_call).first() if growth else None

    @cached_property
    def categories(self) -> list[Category]:
        """The bar is never scaled down to hide an excess of estimates."""
        usage = self.usage
        sizes = sizes_of(usage) | ({} if self.is_zoomed else {FREE: usage.free})
        whole = sum(filter(None, sizes.values())) or 1
        categories, before = [], 0
        for name, tokens in sizes.items():
            through = before + (tokens or 0)
            # Rounding the running total makes the shares add up.
            share = (round(1_000 * through / whole) - round(1_000 * before / whole)) / 10
            is_estimate = usage.is_estimate if name == FREE else not usage.growth
            at_start = self.first_call.estimates.get(name) if self.first_call and name in Slice.values else 0
            place = (100 * before / whole, 100 * (through - before) / whole)
            categories.append(
                Category(name, tokens, share if usage.window else None, is_estimate, *place, at_start)
            )
            before = through
        return categories

    @property
    def legend(self) -> list[Category]:
        return [category for category in self.categories if category.tokens]

    @property
    def at_start(self) -> list[Category]:
        """What a log shows of its first call, apart from messages."""
        return [each for each in self.categories if each.at_start and each.name != Slice.MESSAGES]

    @property
    def not_in_log(self) -> list[str]:
        slices = (each for each in self.categories if each.name in Slice.values)
        return [
            each.label
            for each in slices
            if each.tokens is None or (each.at_start is None and not each.tokens)
        ]

    @cached_property
    def opened(self) -> Category:
        """The chosen category; else memory, if a recorded request had any; else the largest."""
        by_name = {category.name: category for category in self.categories if category.name != FREE}
        if self.choices.get("category") in by_name:
            return by_name[self.choices["category"]]
        if by_name[Slice.MEMORY].tokens and not self.usage.growth:
            return by_name[Slice.MEMORY]
        largest = max((by_name[name] for name in Slice.values), key=lambda category: category.tokens or 0)
        return largest if largest.tokens else by_name.get(START, largest)

    @cached_property
    def _measured(self) -> dict[int, int]:
        growth, call = self.usage.growth, self.usage.call
        return growth.items_through(call.number) if growth and call and self.opened.name != START else {}

    @cached_property
    def _parts(self) -> QuerySet[Part]:
        call = self.first_call or self.usage.call
        ranges = call.part_ranges if call else []
        if self.opened.name == START:
            return parts_in(self.conversation, ranges)
        # Messages would drown in those of the start, which add up to another figure.
        ranges = [] if self.first_call and self.opened.name == Slice.MESSAGES else ranges
        return parts_in(self.conversation, ranges + pack(sorted(self._measured))).filter(
            slice=self.opened.name
        )

    @cached_property
    def sizes(self) -> dict[int, int]:
        """The tokens of each part in the opened category: measured where it was, and else estimated."""
        return {number: self._measured.get(number, tokens) for number, _, _, tokens in self._rows}

    @cached_property
    def _rows(self) -> list[tuple[int, str, str, int]]:
        return list(self._parts.values_list("number", "kind", "name", "tokens"))

    @property
    def lists_the_start(self) -> bool:
        """Whether the opened category's items include those that its row leaves to the start."""
        return self.opened in self.at_start

    @property
    def listed_tokens(self) -> int:
        return sum(self.sizes.values())

    @property
    def groupings(self) -> dict[str, str]:
        return GROUPINGS if self.opened.name == Slice.MESSAGES and self.sizes else {}

    @cached_property
    def grouping(self) -> str:
        if self.choices.get("by") in self.groupings:
            return str(self.choices["by"])
        has_tools = (
            self.groupings and self.usage.growth and any(row[1] == Kind.TOOL_CALL for row in self._rows)
        )
        return "tool" if has_tools else "item"

    @cached_property
    def _group_names(self) -> dict[int, str]:
        if self.grouping == "tool":
            return {number: tool_of(kind, name) for number, kind, name, _ in self._rows}
        return by_file(self._parts) if self.grouping == "file" else {}

    @cached_property
    def group(self) -> str:
        """The tool or the file that is opened to its items."""
        wanted = self.choices.get("group", "")
        return wanted if wanted and wanted in self._group_names.values() else ""

    @property
    def shows_groups(self) -> bool:
        return self.grouping != "item" and not self.group

    @cached_property
    def page(self) -> Page[Any]:
        """Of groups, of Memory's items, or of part numbers."""
        listed: list[Group] | list[Item] | list[int]
        if self.opened.name == Slice.MEMORY:
            listed = memory_items(self.conversation, self.sizes)
        elif self.shows_groups:
            listed = groups_of(self.sizes, self._group_names)
        else:
            numbers = [each for each in self.sizes if not self.group or self._group_names[each] == self.group]
            listed = sorted(numbers, key=lambda number: (-self.sizes[number], number))
        return Paginator(listed, ITEMS_PER_PAGE).get_page(self.choices.get("items"))

    @cached_property
    def items(self) -> list[Item]:
        if self.opened.name == Slice.MEMORY:
            return list(self.page)
        items = items_for(self.conversation, self.page)
        for item in (each for each in items if not each.is_note):
            item.tokens, item.is_measured = self.sizes[item.number], item.number in self._measured
        return items

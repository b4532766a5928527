"""What one request was made of: its categories, and the items in one of them."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from uuid import UUID

from django.core.paginator import Page, Paginator
from django.db.models.functions import Left

from memoryapp.context.figures import WindowUsage
from memoryapp.context.parts import parts_in
from memoryapp.formats.wire.blocks import Kind
from memoryapp.formats.wire.pieces import NOTE
from memoryapp.models import Conversation, Part, Slice
from memoryapp.text import shorten

OVERHEAD = "overhead"
FREE = "free"
ITEMS_PER_PAGE = 25
LABELS = {**dict(Slice.choices), OVERHEAD: "Overhead", FREE: "Free space"}

_PREVIEW_LENGTH = 90
_KIND_LABELS: dict[str, str] = {
    Kind.USER: "User",
    Kind.ASSISTANT: "Assistant",
    Kind.REASONING: "Reasoning",
    Kind.SYSTEM_PROMPT: "System prompt",
    Kind.UNKNOWN: "Unknown content block",
}


def colour(name: str) -> str:
    return "chart-connectors" if name == Slice.MCP else f"chart-{name}"


@dataclass
class Category:
    name: str
    # None is unavailable.
    tokens: int | None
    percent: float | None
    is_estimate: bool
    # Its place in the bar, in per cent.
    start: float = 0
    width: float = 0

    @property
    def label(self) -> str:
        return LABELS[self.name]

    @property
    def colour(self) -> str:
        return colour(self.name)


def categories_of(usage: WindowUsage) -> list[Category]:
    """In the order of the legend. The bar is never scaled down to hide an excess of estimates."""
    sizes = {name: usage.estimates.get(name) for name in Slice.values}
    sizes |= {OVERHEAD: usage.overhead, FREE: usage.free}
    whole = sum(filter(None, sizes.values())) or 1
    categories, start = [], 0.0
    for name, tokens in sizes.items():
        percent = 100 * tokens / usage.window if tokens is not None and usage.window else None
        width = 100 * (tokens or 0) / whole
        categories.append(Category(name, tokens, percent, name != FREE or usage.is_estimate, start, width))
        start += width
    return categories


@dataclass
class Item:
    number: int
    label: str
    preview: str
    tokens: int
    colour: str


def items_for(conversation: Conversation, numbers: Iterable[int]) -> list[Item]:
    """The parts with these numbers, in the order given."""
    numbers = list(numbers)
    rows = conversation.parts.filter(number__in=numbers).defer("text").annotate(start=Left("text", 300))
    parts = {part.number: part for part in rows}
    titles = _note_titles(conversation, [part.name for part in parts.values() if part.kind == NOTE])
    items = []
    for part in filter(None, map(parts.get, numbers)):
        is_named = part.kind in (NOTE, Kind.TOOL_DEFINITION) or part.slice == Slice.MEMORY
        label = (
            titles.get(part.name, "A note that is no longer here") if part.kind == NOTE else part_label(part)
        )
        preview = "" if is_named else shorten(part.start, _PREVIEW_LENGTH)
        items.append(Item(part.number, label, preview, part.tokens, colour(part.slice)))
    return items


def part_label(part: Part) -> str:
    if part.kind == NOTE:
        return "A saved note"
    if part.slice == Slice.MEMORY:
        return "The block around the notes"
    if part.kind == Kind.TOOL_CALL:
        return f"{part.name or 'Tool'} call"
    if part.kind == Kind.TOOL_RESULT:
        return f"{part.name or 'Tool'} result"
    return _KIND_LABELS.get(part.kind) or part.name or "Context injection"


def _note_titles(conversation: Conversation, short_ids: list[str]) -> dict[str, str]:
    titles = {}
    for short_id in set(short_ids):
        if not re.fullmatch("[0-9a-f]{8}", short_id):
            continue
        ids = (UUID(short_id.ljust(32, "0")), UUID(short_id.ljust(32, "f")))
        notes = conversation.memory.notes.filter(pk__range=ids, erased_at=None)
        if title := notes.values_list("title", flat=True).first():
            titles[short_id] = title
    return titles


@dataclass
class Composition:
    conversation: Conversation
    usage: WindowUsage
    wanted_category: str = ""
    page_number: str = ""

    @cached_property
    def categories(self) -> list[Category]:
        return categories_of(self.usage)

    @cached_property
    def opened(self) -> Category:
        """The chosen category; else memory if any was sent; else the largest."""
        by_name = {category.name: category for category in self.categories if category.name != FREE}
        if self.wanted_category in by_name:
            return by_name[self.wanted_category]
        if by_name[Slice.MEMORY].tokens:
            return by_name[Slice.MEMORY]
        return max((by_name[name] for name in Slice.values), key=lambda category: category.tokens or 0)

    @cached_property
    def page(self) -> Page[int]:
        parts = parts_in(self.conversation, self.usage.call.part_ranges if self.usage.call else [])
        largest_first = parts.filter(slice=self.opened.name).order_by("-tokens", "number")
        return Paginator(largest_first.values_list("number", flat=True), ITEMS_PER_PAGE).get_page(
            self.page_number
        )

    @cached_property
    def items(self) -> list[Item]:
        return items_for(self.conversation, self.page)

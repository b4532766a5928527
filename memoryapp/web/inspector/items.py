"""The items of a request: their names, and their sums by tool and by file."""

import re
from collections import Counter, defaultdict, deque
from collections.abc import Iterable
from dataclasses import dataclass

from django.db.models import QuerySet
from django.db.models.functions import Left

from memoryapp import limits
from memoryapp.context.logs.copies import note_text, notes_in_copy
from memoryapp.formats.memory_block import INDEX_CLOSE, INDEX_OPEN
from memoryapp.formats.wire.blocks import Kind
from memoryapp.formats.wire.pieces import NOTE
from memoryapp.models import Conversation, Part, Slice
from memoryapp.text import estimate_tokens, id_range, shorten, suggest_title
from memoryapp.web.inspector.tool_uses import file_in

NO_FILE = "No file"
GONE_NOTE = "A note that is no longer here"
AROUND_NOTES = "Tags and instructions"

_INDEX = re.compile(f"{INDEX_OPEN}.*?{INDEX_CLOSE}", re.DOTALL)
_SPEAKERS: dict[str, str] = {
    Kind.USER: "Your messages",
    Kind.ASSISTANT: "Answers",
    Kind.REASONING: "Reasoning",
}
_PREVIEW_LENGTH = 90
# Enough for any note with its tags.
_NOTE_LENGTH = 2 * limits.TEXT_LENGTH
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
class Item:
    number: int
    label: str
    preview: str
    tokens: int
    colour: str
    is_note: bool = False
    # Measured from growth, as opposed to estimated.
    is_measured: bool = False


def items_for(conversation: Conversation, numbers: Iterable[int]) -> list[Item]:
    """The parts with these numbers, in the order given."""
    numbers = list(numbers)
    rows = (
        conversation.parts.filter(number__in=numbers).defer("text").annotate(start=Left("text", _NOTE_LENGTH))
    )
    parts = {part.number: part for part in rows}
    titles = note_titles(conversation, [part.name for part in parts.values() if part.kind == NOTE])
    items = []
    for part in filter(None, map(parts.get, numbers)):
        is_named = part.kind in (NOTE, Kind.TOOL_DEFINITION) or part.slice == Slice.MEMORY
        label = titles.get(part.name, GONE_NOTE) if part.kind == NOTE else part_label(part)
        preview = "" if is_named else shorten(part.start[:300], _PREVIEW_LENGTH)
        tokens = estimate_tokens(note_text(part.start)) if part.kind == NOTE and part.start else part.tokens
        items.append(Item(part.number, label, preview, tokens, colour(part.slice), part.kind == NOTE))
    return items


def memory_items(conversation: Conversation, sizes: dict[int, int]) -> list[Item]:
    """Each note counts as its own text, as it does on a receipt. The rest makes up the total."""
    items = items_for(conversation, sizes)
    blocks = conversation.parts.filter(number__in=[item.number for item in items if not item.is_note])
    texts = dict(blocks.values_list("number", "text"))
    rows = [item for item in items if item.is_note]
    if indexes := {number: found[0] for number, text in texts.items() if (found := _INDEX.search(text))}:
        tokens = sum(map(estimate_tokens, indexes.values()))
        rows.append(Item(min(indexes), "The index", "", tokens, colour(Slice.MEMORY)))
    if (rest := sum(sizes.values()) - sum(item.tokens for item in rows)) > 0:
        rows.append(Item(max(texts or sizes), AROUND_NOTES, "", rest, colour(Slice.MEMORY)))
    return sorted(rows, key=lambda item: -item.tokens)


def part_label(part: Part) -> str:
    if part.kind == NOTE:
        return "A saved note"
    if part.slice == Slice.MEMORY:
        return AROUND_NOTES
    if part.kind == Kind.TOOL_CALL:
        return f"{part.name or 'Tool'} call"
    if part.kind == Kind.TOOL_RESULT:
        return f"{part.name or 'Tool'} result"
    return _KIND_LABELS.get(part.kind) or part.name or "Context injection"


def note_titles(conversation: Conversation, short_ids: list[str]) -> dict[str, str]:
    titles = {short_id: suggest_title(text) for short_id, text in notes_in_copy(conversation).items()}
    for short_id in set(short_ids):
        if not re.fullmatch("[0-9a-f]{8}", short_id):
            continue
        notes = conversation.memory.notes.filter(pk__range=id_range(short_id), erased_at=None)
        if title := notes.values_list("title", flat=True).first():
            titles[short_id] = title
    return titles


def tool_of(kind: str, name: str) -> str:
    """A part's group. A tool's calls and results go together."""
    return _SPEAKERS.get(kind) or name or "Other"


def by_file(parts: QuerySet[Part]) -> dict[int, str]:
    """A result goes with the file that its call names. Where ids were not kept, they pair in order."""
    groups = dict.fromkeys(parts.values_list("number", flat=True), NO_FILE)
    arguments = dict(parts.filter(kind=Kind.TOOL_CALL).values_list("number", "text"))
    unanswered: dict[tuple[str, str], deque[str]] = defaultdict(deque)
    uses = parts.filter(kind__in=[Kind.TOOL_CALL, Kind.TOOL_RESULT]).order_by("number")
    for number, name, tool_use in uses.values_list("number", "name", "tool_use"):
        waiting = unanswered[name, tool_use or ""]
        if number in arguments:
            groups[number] = file_in(arguments[number]) or NO_FILE
            waiting.append(groups[number])
        elif waiting:
            groups[number] = waiting.popleft()
    return groups


@dataclass
class Group:
    name: str
    tokens: int
    count: int
    # Its length beside the largest group's, in per cent.
    width: float


def groups_of(sizes: dict[int, int], names: dict[int, str]) -> list[Group]:
    """The largest first, and what names no file last."""
    tokens: Counter[str] = Counter()
    for number, size in sizes.items():
        tokens[names[number]] += size
    counts, largest = Counter(names[number] for number in sizes), max([1, *tokens.values()])
    groups = [Group(name, size, counts[name], 100 * size / largest) for name, size in tokens.most_common()]
    return sorted(groups, key=lambda group: group.name == NO_FILE)

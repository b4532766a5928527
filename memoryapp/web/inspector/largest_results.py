"""A period's largest tool results, each as its row in the Trajectory shows it."""

from collections.abc import Iterator
from heapq import nlargest
from typing import NamedTuple

from django.db.models import Exists, F, OuterRef
from django.db.models.functions import Length

from memoryapp.context.outline import Outline, outline_of
from memoryapp.context.usage.totals import Usage
from memoryapp.formats.loose import as_text
from memoryapp.models import Conversation, Part, Record, StoredOutline
from memoryapp.text import CHARACTERS_PER_TOKEN
from memoryapp.web.inspector.heading import Heading
from memoryapp.web.inspector.reading import PageReader
from memoryapp.web.inspector.steps import Step

LISTED = 8
# Only outlines hold sizes that were measured from growth, and reading every one would be slow.
OUTLINES_READ = 200

Kind = Record.Kind


class _Use(NamedTuple):
    tokens: int
    tool_use: str
    call: int
    result: int
    heading: Heading
    outline: Outline


def largest_results(usage: Usage) -> list[tuple[Heading, Step]]:
    # A fork holds its parent's results too.
    uses = {(use.tool_use, use.tokens): use for each in _likely(usage) for use in _uses_in(each)}
    found = [
        (use.heading, PageReader(use.heading, use.outline, page).tool_step(use.call, use.result))
        for use in nlargest(LISTED, uses.values(), key=lambda use: use.tokens)
        if (page := use.outline.page_of(use.call)) is not None
    ]
    return sorted(found, key=lambda each: -each[1].tokens)


def _likely(usage: Usage) -> list[Conversation]:
    """Those with the longest results, and of the costliest, those with the largest that were measured."""
    with_text = usage.conversations.exclude(expired_at__gte=F("active_at"))
    in_period = Exists(with_text.filter(pk=OuterRef("conversation")))
    longest = Part.objects.filter(in_period, kind=Kind.TOOL_RESULT).order_by("-tokens")[:LISTED]
    costliest = [row["key"] for row in usage.by("conversation", OUTLINES_READ)]
    outlines = StoredOutline.objects.filter(conversation__in=costliest)
    measured = {
        pk: max((tokens for page in pages for _, tokens in page["measured"]), default=0)
        for pk, pages in outlines.values_list("conversation", "content__pages")
    }
    ids = [*longest.values_list("conversation", flat=True), *nlargest(LISTED, measured, measured.__getitem__)]
    return list(usage.memory.conversations.filter(pk__in=ids))


def _uses_in(conversation: Conversation) -> Iterator[_Use]:
    heading, outline = Heading(conversation), outline_of(conversation)
    measured = {position: tokens for page in outline.pages for position, tokens in page.measured}
    records = conversation.records.filter(kind__in=[Kind.TOOL_CALL, Kind.TOOL_RESULT])
    calls: dict[str, tuple[int, int]] = {}
    for position, kind, data, length in records.values_list("position", "kind", "data", Length("text")):
        tool_use = as_text(data.get("id"))
        if kind == Kind.TOOL_CALL:
            calls[tool_use] = position, length
        elif tool_use and tool_use in calls:
            call, call_length = calls.pop(tool_use)
            tokens = measured.get(call) or (call_length + length) // CHARACTERS_PER_TOKEN
            yield _Use(tokens, tool_use, call, position, heading, outline)

"""Findings in words: what happened, and what to do about it."""

from collections import defaultdict
from typing import NamedTuple

from memoryapp.context.costs import Pricing
from memoryapp.context.parts import parts_in
from memoryapp.formats.loose import LARGEST_COUNT
from memoryapp.formats.wire.blocks import Kind
from memoryapp.models import Conversation, Finding, ModelCall, Part, Slice
from memoryapp.text import counted
from memoryapp.web.inspector.items import part_label

CALLS_BEFORE_UNUSED = 10
UNUSED_TOKENS = 1_000
LISTED = 10

_CAUSES = {
    "pause": "The cache had probably expired in a pause.",
    "cleared": "The client had just cleared old tool results.",
}
_VERBS = {"changed": "changed", "added": "was inserted", "removed": "was removed", "moved": "changed place"}


class Advice(NamedTuple):
    text: str
    call_number: int | None = None
    # The category to open, for advice that is not about one call.
    category: str = ""


class FindingKind(NamedTuple):
    """All the findings of one kind, and about what they cost."""

    title: str
    times: int
    usd: float
    largest: list[Advice]


def findings_by_kind(
    conversation: Conversation, pricing: Pricing, after_clearing: list[int]
) -> list[FindingKind]:
    findings = conversation.findings.select_related("call", "part").defer("part__text", "call__part_ranges")
    by_kind: dict[str, list[Finding]] = defaultdict(list)
    for finding in findings.order_by("-tokens", "pk"):
        by_kind[finding.get_kind_display()].append(finding)
        if finding.kind == Finding.Kind.CACHE_BREAK and finding.call.number in after_clearing:
            finding.cause = finding.cause if finding.part else "cleared"
    return [
        FindingKind(
            title,
            len(found),
            sum(_cost(conversation, each, pricing) for each in found),
            [Advice(_explain(each), each.call.number) for each in found[:LISTED]],
        )
        for title, found in by_kind.items()
    ]


def _cost(conversation: Conversation, finding: Finding, pricing: Pricing) -> float:
    call = finding.call
    if finding.kind == Finding.Kind.CACHE_BREAK:
        return pricing.of_cache_break(call, finding.tokens)
    if finding.kind != Finding.Kind.OVERSIZED_RESULT:
        return 0
    # Every call carries the result, up to the next compaction.
    later = conversation.compactions.filter(thread=call.thread, after_call__gte=call.number)
    last = later.values_list("after_call", flat=True).first() or LARGEST_COUNT
    series = conversation.calls.filter(purpose=call.purpose, thread=call.thread)
    return pricing.of_carrying(
        call, finding.tokens, times=series.filter(number__range=(call.number, last)).count()
    )


def _explain(finding: Finding) -> str:
    if finding.kind == Finding.Kind.SILENT_CUT:
        return (
            f"It counted {finding.call.input_tokens or 0:,} tokens of the ~{finding.call.estimated_tokens:,} "
            "sent. Raise the server’s context length, or compact sooner."
        )
    if finding.kind == Finding.Kind.OVERSIZED_RESULT:
        tool = finding.part.name if finding.part else ""
        return f"{tool or 'A tool'} returned ~{finding.tokens:,} tokens. Ask for less, or limit its output."
    if finding.part:
        return _cache_break(finding.part, _VERBS.get(finding.cause, "changed"), finding.tokens)
    cause = _CAUSES.get(finding.cause, "The log does not say why.")
    return f"{finding.tokens:,} tokens of the call before were not read from the cache. {cause}"


def _cache_break(part: Part, verb: str, tokens: int) -> str:
    cost = f"so ~{tokens:,} tokens could not come from the cache."
    if part.kind == Kind.TOOL_DEFINITION:
        return f"The tool {part.name} {verb}, {cost} Keep the tool list stable."
    if part.slice == Slice.MEMORY:
        return f"Saved memory {verb}, {cost} Withdrawing a note costs one miss."
    if part.slice == Slice.SYSTEM:
        subject = f"“{part.name}”" if part.name else "The system prompt"
        return f"{subject} {verb}, {cost} Put what varies, such as the time, at the end of the request."
    return f"An earlier item ({part_label(part)}) {verb}, {cost} Append to the history instead of editing it."


def unused_tools(
    conversation: Conversation, latest: ModelCall, pricing: Pricing, *, calls: int
) -> list[FindingKind]:
    if sum(latest.estimates.get(name, 0) for name in (Slice.TOOLS, Slice.MCP, Slice.SKILLS)) < UNUSED_TOKENS:
        return []
    offered = parts_in(conversation, latest.part_ranges).filter(kind=Kind.TOOL_DEFINITION)
    tools = list(offered.values_list("name", "tokens", "slice"))
    used = set(conversation.parts.filter(kind=Kind.TOOL_CALL).values_list("name", flat=True).distinct())
    unused = [(tokens, category) for name, tokens, category in tools if name not in used]
    if (tokens := sum(tokens for tokens, _ in unused)) < UNUSED_TOKENS:
        return []
    text = f"Their definitions add ~{tokens:,} tokens to every call. Switch off those that you do not need."
    usd, advice = pricing.of_carrying(latest, tokens, times=calls), Advice(text, category=max(unused)[1])
    return [FindingKind(f"{counted(len(unused), 'tool')} never used", 1, usd, [advice])]

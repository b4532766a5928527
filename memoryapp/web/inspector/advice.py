"""Findings in words: what happened, and what to do about it."""

from collections.abc import Sequence
from typing import NamedTuple

from memoryapp.context.parts import parts_in
from memoryapp.formats.wire.blocks import Kind
from memoryapp.models import Conversation, Finding, ModelCall, Part, Slice
from memoryapp.text import counted
from memoryapp.web.inspector.items import part_label

CALLS_BEFORE_UNUSED = 10
UNUSED_TOKENS = 1_000

_VERBS = {"changed": "changed", "added": "was inserted", "removed": "was removed", "moved": "changed place"}


class Advice(NamedTuple):
    title: str
    text: str
    call_number: int | None = None
    # The category to open, for advice that is not about one call.
    category: str = ""


def advice_for(findings: Sequence[Finding]) -> list[Advice]:
    return [Advice(each.get_kind_display(), _explain(each), each.call.number) for each in findings]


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
    cause = (
        "The cache had probably expired in a pause."
        if finding.cause == "pause"
        else "The log does not say why."
    )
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


def unused_tools(conversation: Conversation, latest: ModelCall) -> list[Advice]:
    offered = parts_in(conversation, latest.part_ranges).filter(kind=Kind.TOOL_DEFINITION)
    tools = list(offered.values_list("name", "tokens", "slice"))
    if sum(tokens for _, tokens, _ in tools) < UNUSED_TOKENS:
        return []
    used = set(conversation.parts.filter(kind=Kind.TOOL_CALL).values_list("name", flat=True).distinct())
    unused = [(tokens, category) for name, tokens, category in tools if name not in used]
    if (tokens := sum(tokens for tokens, _ in unused)) < UNUSED_TOKENS:
        return []
    text = f"Their definitions add ~{tokens:,} tokens to every call. Switch off those that you do not need."
    return [Advice(f"{counted(len(unused), 'tool')} never used", text, category=max(unused)[1])]

"""The MCP servers and skills that a conversation carried in its calls, and whether it used them."""

import re
from collections import Counter
from collections.abc import Iterator
from typing import Any

from django.db.models.functions import Left

from memoryapp.context.figures import main_calls
from memoryapp.context.parts import parts_in
from memoryapp.formats.wire.blocks import Kind
from memoryapp.models import Conversation, Part, Record, Slice
from memoryapp.text import estimate_tokens

_MCP_TOOL = re.compile(r"\bmcp__([\w-]+?)(?:__[\w-]+|$)")
# Claude Code and Codex list "- NAME: what it is for", and OpenCode has tags.
_LISTED_SKILL = re.compile(
    r"^- ([\w:.-]{1,80}): .*|<name>([\w:.-]{1,80})</name>[^<]*(?:<description>[^<]*)?", re.M
)
_NAME = re.compile(r"[\w.-]+(?::[\w.-]+)*")
_SIGN_LENGTH = 400


def loaded_in(conversation: Conversation) -> list[list[Any]]:
    """As [slice, name, tokens in the last call, whether it was used]."""
    ranges = main_calls(conversation).values_list("part_ranges", flat=True).last()
    # The built-in chat has neither.
    if not ranges or conversation.source == Conversation.Source.CHAT:
        return []
    sizes: Counter[tuple[str, str]] = Counter()
    for part in parts_in(conversation, ranges).filter(slice__in=[Slice.MCP, Slice.SKILLS, Slice.TOOLS]):
        for key, tokens in _offers(part):
            sizes[key] += tokens
    used = _used(conversation) if sizes else set()
    return [[*key, tokens, key in used] for key, tokens in sizes.items()]


def _offers(part: Part) -> Iterator[tuple[tuple[str, str], int]]:
    if part.slice == Slice.MCP and part.kind == Kind.TOOL_DEFINITION:
        yield (Slice.MCP, _server_of(part.name)), part.tokens
    elif part.name == "Deferred tools":
        for tool in _MCP_TOOL.finditer(part.text):
            yield (Slice.MCP, tool[1]), estimate_tokens(tool[0])
    elif part.slice == Slice.SKILLS and part.name == "Skills":
        for skill in _LISTED_SKILL.finditer(part.text):
            yield (Slice.SKILLS, skill[1] or skill[2]), estimate_tokens(skill[0])


def _server_of(tool_name: str) -> str:
    return found[1] if (found := _MCP_TOOL.match(tool_name)) else tool_name.partition("_")[0]


def _used(conversation: Conversation) -> set[tuple[str, str]]:
    """A skill is used through the skill tool, by reading its SKILL.md, or by its name as a command."""
    used: set[tuple[str, str]] = set()
    parts = conversation.parts.filter(kind__in=[Kind.TOOL_CALL, Record.Kind.USER])
    for name, text in parts.values_list("name", Left("text", _SIGN_LENGTH)):
        used |= {(Slice.MCP, server) for server in (_server_of(name), *_MCP_TOOL.findall(text))}
        if name.lower() == "skill" or "SKILL.md" in text or text.startswith(("/", "$")):
            used |= {(Slice.SKILLS, word) for word in _NAME.findall(text)}
    return used

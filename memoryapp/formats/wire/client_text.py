"""Telling what a client injected into a message from what the user wrote."""

import re
from collections.abc import Iterator

from memoryapp.formats.memory_block import split_blocks
from memoryapp.formats.wire.blocks import Block, Kind

SUMMARY_PRODUCER = "Compaction summary"

# tag: (producer, form, slice)
_TAGS = {
    "system-reminder": ("System reminder", "notice", "messages"),
    "environment_context": ("Environment", "snapshot", "system"),
    "user_instructions": ("Project instructions", "instructions", "system"),
    "project-instructions": ("Project instructions", "instructions", "system"),
    "category-catalog": ("Memory categories", "catalog", "tools"),
    "notice": ("Notice", "notice", "messages"),
    "hand-over": ("Hand-over", "relay", "messages"),
    "earlier-chat": ("Earlier chat", "recall", "messages"),
    "compaction-summary": (SUMMARY_PRODUCER, "snapshot", "messages"),
    "standing-instructions": ("Standing instructions", "instructions", "messages"),
    "permissions instructions": ("Permissions", "notice", "system"),
    "skills_instructions": ("Skills", "catalog", "skills"),
    "available_skills": ("Skills", "catalog", "skills"),
    "skill": ("Skill", "instructions", "skills"),
    "apps_instructions": ("Connectors", "notice", "mcp"),
    "plugins_instructions": ("Plugins", "notice", "mcp"),
    "turn_aborted": ("Interruption", "notice", "messages"),
    "subagent_notification": ("Sub-agent", "notice", "messages"),
    "task-notification": ("Background task", "notice", "messages"),
    "user_shell_command": ("Shell command", "notice", "messages"),
    "local-command-stdout": ("Command output", "notice", "messages"),
    "local-command-caveat": ("Command output", "notice", "messages"),
    "bash-stdout": ("Command output", "notice", "messages"),
    "ide_opened_file": ("Editor", "notice", "messages"),
    "ide_selection": ("Editor", "notice", "messages"),
}
# Clients start these on a line of their own, unlike a user who mentions one.
_OPENING_TAG = re.compile(rf"^[ \t]*<({'|'.join(_TAGS)})>", re.MULTILINE)
# In a user's message any tag will do, since clients add new ones with every release.
_ANY_OPENING_TAG = re.compile(
    rf"(?:^[ \t]*|(?<=</bash-stdout>))"
    rf"<({'|'.join(_TAGS)}|[A-Za-z][\w:.-]{{0,60}})(?:\s[^<>]{{0,300}})?>",
    re.MULTILINE,
)
_OTHER_CLIENT_TAGS = (
    "system_instruction",
    "system-instruction",
    "recommended_plugins",
    "local-command-stderr",
    "bash-stderr",
    "teammate-message",
)
# Claude Code wraps a slash command in these, but the user typed it.
_TYPED_TAGS = ("command-name", "command-message", "command-args")
# What a client writes straight after a closing tag, and is no more the user's than what the tags hold.
_TAILS = {
    "task-notification": re.compile(r"\n[^\n:]{1,80}: [^\n]+\.output$", re.MULTILINE),
    "bash-stdout": re.compile(r"<bash-stderr>.*</bash-stderr>", re.DOTALL),
}
_CLOSING_TAG = re.compile(r"</([\w :.-]{1,61})>")
# Such as "[SYSTEM NOTIFICATION - NOT USER INPUT]", and unlike a user's "[URGENT]".
_BANNER = re.compile(r"\s*\[[A-Z]{2,}(?:[ :_,–—-]+[A-Z]+){2,12}\]")
_FENCED = re.compile(r"^```.*?(?:^```|\Z)", re.DOTALL | re.MULTILINE)

# Signs near the start of injected text that has no telling tag.
_SIGNS = (
    ("skills are available", ("Skills", "catalog", "skills")),
    ("Base directory for this skill", ("Skill", "instructions", "skills")),
    ("# claudeMd", ("Project instructions", "instructions", "system")),
    ("# AGENTS.md instructions", ("Project instructions", "instructions", "system")),
    ("deferred tools are now available", ("Deferred tools", "catalog", "tools")),
    ("The following tools just became", ("Deferred tools", "catalog", "tools")),
    ("Available agent types", ("Agents", "catalog", "tools")),
    ("# Environment\n", ("Environment", "snapshot", "system")),
    ("# MCP Server Instructions", ("MCP servers", "notice", "mcp")),
)
_SIGN_REACH = 300
# Claude Code joins its notices into one system message, in which only their first words tell them apart.
_NEXT_NOTICE = re.compile(
    r"\n\n(?=# Environment\n|# MCP Server Instructions|You are powered by the model|Available agent types"
    r"|The following (?:deferred tools|skills|tools|MCP servers are) |Today's date is "
    r"|\w+ hook additional context:)"
)
_WRAPPING = re.compile(r"</?system-reminder>|\b\w{1,40} hook additional context:")
_INJECTED_OPENINGS = (
    "# AGENTS.md instructions for ",
    "Base directory for this skill: ",
    "[Request interrupted by user",
)
_SUMMARY_OPENINGS = (
    "This session is being continued from a previous conversation",
    "Another language model started to solve this problem",
)


def injected(text: str, producer: str = "Client", form: str = "notice", slice: str = "messages") -> Block:
    head = text[:_SIGN_REACH]
    producer, form, slice = next((found for sign, found in _SIGNS if sign in head), (producer, form, slice))
    return Block(Kind.INJECTION, text, name=producer, form=form, slice=slice)


def is_clients_tag(tag: str) -> bool:
    """Any other may be the user's own: no evidence of what they want, but worth finding again."""
    return tag in _TAGS or tag in _OTHER_CLIENT_TAGS


def is_clients_tail(text: str) -> bool:
    return any(tail.fullmatch(text) for tail in _TAILS.values())


def without_plan(text: str) -> str:
    """Claude Code opens a cleared context with the agent's plan. Only the feedback is the user's."""
    if not text.startswith("Implement the following plan:\n\n"):
        return text
    return text.partition("\n\nUser feedback on this plan: ")[2]


def unwrapped(text: str) -> str:
    """Injected text without what a client puts around it, which differs between its log and its requests."""
    return _WRAPPING.sub("", text).strip()


def compaction_summary(text: str) -> Block:
    return Block(Kind.INJECTION, text, name=SUMMARY_PRODUCER, form="snapshot")


def split_text(text: str, kind: Kind, producer: str = "Client") -> list[Block]:
    """Split a message into saved memory, other injected text, and the rest, which is of `kind`."""
    if text.startswith(_SUMMARY_OPENINGS):
        return [compaction_summary(text)]
    if text.startswith(_INJECTED_OPENINGS) or (kind == Kind.USER and _BANNER.match(text)):
        return [injected(text)]
    blocks = []
    for tag, section in _sections(text, any_tag=kind == Kind.USER):
        for piece, is_memory in split_blocks(section):
            if is_memory:
                blocks.append(Block(Kind.INJECTION, piece, name="Memory", form="notice", slice="memory"))
            elif not piece.strip():
                continue
            elif tag == "system-reminder":
                blocks.append(injected(piece, *_TAGS[tag]))
            elif tag:
                name, form, slice = _TAGS.get(tag, (producer, "notice", "messages"))
                blocks.append(Block(Kind.INJECTION, piece, name=name, form=form, slice=slice))
            elif kind == Kind.INJECTION:
                blocks += [injected(notice, producer) for notice in _NEXT_NOTICE.split(piece) if notice]
            else:
                blocks.append(
                    Block(kind, piece, slice="system" if kind == Kind.SYSTEM_PROMPT else "messages")
                )
    return blocks


def _sections(text: str, *, any_tag: bool) -> Iterator[tuple[str, str]]:
    """(tag, text) for each tagged section, and ("", text) for what lies between."""
    # A tag inside a note is the note's text, and neither opens nor closes a section.
    outside_memory = "".join(
        "." * len(piece) if is_memory else piece for piece, is_memory in split_blocks(text)
    )
    outside_code = _FENCED.sub(lambda code: "." * len(code[0]), outside_memory)
    last_closings = {closing[1]: closing.start() for closing in _CLOSING_TAG.finditer(outside_memory)}
    done = 0
    for opening in (_ANY_OPENING_TAG if any_tag else _OPENING_TAG).finditer(outside_memory):
        tag = opening[1]
        is_users = tag in _TYPED_TAGS or (tag not in _TAGS and outside_code[opening.start()] == ".")
        if opening.start() < done or is_users or last_closings.get(tag, -1) < opening.end():
            continue
        closing = outside_memory.find(f"</{tag}>", opening.end())
        yield "", text[done : opening.start()]
        done = closing + len(f"</{tag}>")
        if tag in _TAILS and (tail := _TAILS[tag].match(text, done)):
            done = tail.end()
        yield tag, text[opening.start() : done]
    yield "", text[done:]

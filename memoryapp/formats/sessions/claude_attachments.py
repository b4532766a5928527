"""Claude Code's `attachment` lines: context that it adds to the user's messages."""

from memoryapp.formats.loose import Json, as_dict, as_list, as_text, to_text
from memoryapp.formats.wire.blocks import Block, Kind
from memoryapp.formats.wire.content import message_blocks, plain_text
from memoryapp.formats.wire.injections import split_text

from .events import Event, Said

# type: (producer, form, slice, the field that holds the text)
_KNOWN = {
    "skill_listing": ("Skills", "catalog", "skills", "content"),
    "invoked_skills": ("Skill", "instructions", "skills", "skills"),
    "deferred_tools_delta": ("Deferred tools", "catalog", "tools", "addedLines"),
    "agent_listing_delta": ("Agents", "catalog", "tools", "addedLines"),
    "mcp_instructions_delta": ("MCP servers", "notice", "mcp", "addedBlocks"),
    "todo_reminder": ("To-do list", "snapshot", "messages", "content"),
    "task_reminder": ("Task list", "snapshot", "messages", "content"),
}


def attachment_events(attachment: Json, thread: str) -> list[Event]:
    kind = as_text(attachment.get("type"))
    if kind == "hook_additional_context":
        blocks = split_text(plain_text(attachment.get("content")), Kind.INJECTION, _hook_name(attachment))
    elif kind == "hook_success":
        # Output that is JSON reaches the model as hook_additional_context, on a line of its own.
        blocks = split_text(as_text(attachment.get("content")), Kind.INJECTION, _hook_name(attachment))
    elif kind == "queued_command":
        blocks = message_blocks("user", attachment.get("prompt"))
    elif kind == "nested_memory":
        blocks = [_instructions(attachment)]
    else:
        producer, form, slice, field = _KNOWN.get(kind, (_producer(kind), "notice", "messages", "content"))
        rest = {key: value for key, value in attachment.items() if key != "type"}
        text = plain_text(attachment.get(field)) or to_text(rest)
        blocks = [Block(Kind.INJECTION, text, producer, slice=slice, form=form)]
    return [Said(block, thread) for block in blocks]


def _producer(kind: str) -> str:
    return kind.replace("_", " ").capitalize() or "Attachment"


def _hook_name(attachment: Json) -> str:
    return f"{as_text(attachment.get('hookEvent'))} hook".strip()


def _instructions(attachment: Json) -> Block:
    content = attachment.get("content")
    text = as_text(as_dict(content).get("content")) or plain_text(as_list(content) or content)
    files = [{"path": as_text(attachment.get("path")), "change": "loaded"}]
    return Block(
        Kind.INJECTION,
        text,
        "Project instructions",
        slice="system",
        form="instructions",
        data={"files": files},
    )

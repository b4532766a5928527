"""Claude Code's `attachment` lines: context that it adds to the user's messages."""

from memoryapp.formats.loose import Json, as_dict, as_list, as_text, to_text
from memoryapp.formats.sessions.events import Event, Said
from memoryapp.formats.wire.blocks import Block, Kind
from memoryapp.formats.wire.client_text import injected, split_text
from memoryapp.formats.wire.content import message_blocks, plain_text

# By type: (producer, form, slice, the field that holds the text)
_KNOWN = {
    "skill_listing": ("Skills", "catalog", "skills", "content"),
    "invoked_skills": ("Skill", "instructions", "skills", "skills"),
    "deferred_tools_delta": ("Deferred tools", "catalog", "tools", "addedLines"),
    "agent_listing_delta": ("Agents", "catalog", "tools", "addedLines"),
    "mcp_instructions_delta": ("MCP servers", "notice", "mcp", "addedBlocks"),
    "todo_reminder": ("To-do list", "snapshot", "messages", "content"),
    "task_reminder": ("Task list", "snapshot", "messages", "content"),
    "environment": ("Environment", "snapshot", "system", "snapshot"),
}
# These repeat what the request's own line holds.
_BOOKKEEPING = ("prompt_snapshot", "deferred_tools_record")
# Shown in the terminal, and not sent to the model.
_FOR_THE_USER = "hook_system_message"


def attachment_events(line: Json, thread: str) -> list[Event]:
    attachment = as_dict(line.get("attachment"))
    # Newer versions log the text as it was sent; for older ones it is pieced together.
    sent = "\n".join(plain_text(as_dict(each).get("content")) for each in as_list(line.get("rendered")))
    return [Said(block, thread) for block in _blocks(attachment, sent)]


def _blocks(attachment: Json, sent: str) -> list[Block]:
    kind = as_text(attachment.get("type"))
    if kind in _BOOKKEEPING or (kind == _FOR_THE_USER and not sent):
        return []
    if kind in ("hook_additional_context", "hook_success"):
        # A hook_success holds plain output only: JSON output gets a hook_additional_context line.
        return split_text(
            sent or plain_text(attachment.get("content")), Kind.INJECTION, _hook_name(attachment)
        )
    if kind == "queued_command":
        return message_blocks("user", attachment.get("prompt"))
    if kind == "nested_memory":
        return [_instructions(attachment)]
    producer, form, slice, field = _KNOWN.get(kind, (_producer(kind), "notice", "messages", "content"))
    rest = {key: value for key, value in attachment.items() if key != "type"}
    return [injected(sent or plain_text(attachment.get(field)) or to_text(rest), producer, form, slice)]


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

"""Message content and tool definitions, which the three formats spell almost alike."""

import json
from contextlib import suppress
from typing import Any

from memoryapp.formats.loose import Json, as_dict, as_list, as_text, to_text
from memoryapp.formats.wire.blocks import Block, Kind, opaque_block, unknown_block
from memoryapp.formats.wire.client_text import split_text

_TEXT_TYPES = {"text", "input_text", "output_text", "summary_text", "reasoning_text"}
_MEDIA = {
    "image": "Image",
    "image_url": "Image",
    "input_image": "Image",
    "input_audio": "Audio",
    "document": "Document",
    "file": "File",
    "input_file": "File",
}
_ROLES = {
    "user": Kind.USER,
    "assistant": Kind.ASSISTANT,
    "system": Kind.INJECTION,
    "developer": Kind.INJECTION,
}
# Claude Code opens its system prompt with a line that changes on every request and is not cached.
_BILLING_HEADER = "x-anthropic-billing-header"
# OpenCode names a server's tools SERVER_TOOL, and only a few of its own have an underscore.
_OPENCODE_SIGNS = {"todowrite", "webfetch"}
_OPENCODE_OWN = {"apply_patch", "plan_enter", "plan_exit"}


def message_blocks(role: Any, content: Any) -> list[Block]:
    """A string counts as one text part, so that both spellings give the same blocks."""
    kind = _ROLES.get(as_text(role))
    if content is None:
        return []
    if kind is None:
        return [unknown_block({"role": role, "content": content})]
    parts = content if isinstance(content, list) else [content]
    return [block for part in parts for block in _part_blocks(kind, f"{role} message".capitalize(), part)]


def _part_blocks(kind: Kind, producer: str, part: Any) -> list[Block]:
    fields = as_dict(part)
    part_type = as_text(fields.get("type"))
    if (text := _text_of(part)) is not None:
        if kind == Kind.ASSISTANT:
            return [Block(kind, text)] if text.strip() else []
        return split_text(text, kind, producer)
    if part_type in _MEDIA:
        return [opaque_block(kind, _MEDIA[part_type], without_cache_marker(part))]
    if part_type == "thinking" and as_text(fields.get("thinking")):
        return [Block(Kind.REASONING, fields["thinking"])]
    if part_type in ("thinking", "redacted_thinking"):
        return [
            opaque_block(Kind.REASONING, "Encrypted reasoning", fields.get("signature", fields.get("data")))
        ]
    if part_type == "tool_addition":
        return tool_definitions([fields.get("tool")])
    if part_type.endswith("tool_use"):
        return [tool_call(fields.get("name"), fields.get("id"), fields.get("input"))]
    if part_type.endswith("tool_result"):
        return [tool_result(fields.get("tool_use_id"), fields.get("content"), bool(fields.get("is_error")))]
    return [unknown_block(without_cache_marker(part))]


def _text_of(part: Any) -> str | None:
    if isinstance(part, str):
        return part
    fields = as_dict(part)
    text = fields.get("text") if as_text(fields.get("type")) in _TEXT_TYPES else fields.get("refusal")
    return text if isinstance(text, str) else None


def plain_text(content: Any) -> str:
    """Content as one text, with a placeholder for each image or file."""
    if content is None:
        return ""
    if not isinstance(content, list):
        return to_text(content)
    lines = []
    for part in content:
        media = _MEDIA.get(as_text(as_dict(part).get("type")))
        text = f"[{media}]" if media else _text_of(part)
        lines.append(to_text(without_cache_marker(part)) if text is None else text)
    return "\n".join(lines)


def system_prompt(content: Any) -> list[Block]:
    parts = content if isinstance(content, list) else [content] if content else []
    text = plain_text([part for part in parts if not (_text_of(part) or "").startswith(_BILLING_HEADER)])
    return [Block(Kind.SYSTEM_PROMPT, text, slice="system")] if text else []


def tool_call(name: Any, call_id: Any, arguments: Any) -> Block:
    text = "" if arguments is None else to_text(arguments)
    return Block(Kind.TOOL_CALL, text, name=as_text(name), call_id=as_text(call_id))


def tool_result(call_id: Any, content: Any, is_error: bool = False) -> Block:
    data = {"is_error": True} if is_error else {}
    return Block(Kind.TOOL_RESULT, plain_text(content), call_id=as_text(call_id), data=data)


def tool_definitions(tools: Any) -> list[Block]:
    """Deferred tools are left out: they are not in the window until the model asks for them."""
    loaded = [tool for tool in as_list(tools) if not as_dict(tool).get("defer_loading")]
    names = [_tool_name(as_dict(tool)) for tool in loaded]
    is_opencode = _OPENCODE_SIGNS.issubset(names)
    return [
        Block(
            Kind.TOOL_DEFINITION,
            to_text(without_cache_marker(tool)),
            name=name,
            slice=_tool_slice(name, as_text(as_dict(tool).get("type")), is_opencode),
        )
        for tool, name in zip(loaded, names, strict=True)
    ]


def _tool_name(tool: Json) -> str:
    names = (as_dict(tool.get("function")).get("name"), *map(tool.get, ("name", "server_label", "type")))
    return next(filter(None, map(as_text, names)), "Unnamed tool")


def _tool_slice(name: str, tool_type: str, is_opencode: bool) -> str:
    if name.startswith(("mcp__", "memoryapp_")) or tool_type.startswith("mcp"):
        return "mcp"
    if is_opencode and "_" in name and name not in _OPENCODE_OWN:
        return "mcp"
    return "skills" if name.lower() == "skill" else "tools"


def without_cache_marker(value: Any) -> Any:
    """Clients move the marker from call to call while the content stays the same."""
    if isinstance(value, dict):
        return {key: item for key, item in value.items() if key != "cache_control"}
    return value


def error_message(error: Any) -> str:
    said = as_text(as_dict(error).get("message"))
    return ": ".join(filter(None, (said, relayed_cause(error)))) if said else to_text(error or "")


def relayed_cause(error: Any) -> str:
    """OpenRouter says only that a provider failed. The provider's own error, often JSON, is beside that."""
    raw = as_dict(as_dict(error).get("metadata")).get("raw")
    with suppress(ValueError, TypeError, RecursionError):
        raw = json.loads(raw)  # type: ignore[arg-type]
    inner = as_dict(raw).get("error") or raw
    return as_text(as_dict(inner).get("message")) or to_text(inner or "")


def join_fragments(fragments: list[str]) -> str:
    """A surrogate pair can be split over two events; the round trip makes it one character again."""
    return "".join(fragments).encode("utf-16", "surrogatepass").decode("utf-16", "surrogatepass")

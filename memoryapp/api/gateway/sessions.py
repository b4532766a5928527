"""What a client's headers and request say about a call: its session, its thread and its purpose."""

import json
from collections.abc import Mapping
from dataclasses import dataclass

from memoryapp.formats.loose import Json, as_dict
from memoryapp.formats.wire.blocks import Block, Kind
from memoryapp.models import ModelCall

Purpose = ModelCall.Purpose
_CLAUDE_CLASSES = {
    "main": Purpose.MAIN,
    "subagent": Purpose.SUBAGENT,
    "workflow": Purpose.SUBAGENT,
    "compaction": Purpose.COMPACTION,
    "auxiliary": Purpose.BACKGROUND,
}
_OPENING_LENGTH = 300


@dataclass(frozen=True)
class Session:
    # Empty when the client names none.
    id: str = ""
    client: str = ""
    # A sub-agent's id, and empty on the main thread.
    thread: str = ""
    purpose: str = Purpose.MAIN


def session_of(headers: Mapping[str, str], blocks: list[Block]) -> Session:
    if "x-claude-code-session-id" in headers:
        return _claude_code(headers, blocks)
    if "x-opencode-session-id" in headers:
        return _opencode(headers, blocks)
    if "session-id" in headers and ("thread-id" in headers or "x-codex-turn-metadata" in headers):
        return _codex(headers)
    # Open WebUI asks for titles, tags and follow-ups in prompts that open this way.
    is_task = _last_said(blocks).startswith("### Task:") and not _has(blocks, Kind.ASSISTANT)
    return Session(
        headers.get("x-memoryapp-conversation") or headers.get("x-openwebui-chat-id", ""),
        purpose=Purpose.BACKGROUND if is_task and "<context>" not in _last_said(blocks) else Purpose.MAIN,
    )


def _claude_code(headers: Mapping[str, str], blocks: list[Block]) -> Session:
    thread = headers.get("x-claude-code-agent-id", "")
    # The class comes only with CLAUDE_CODE_GATEWAY_HINT_HEADERS.
    if hinted := _CLAUDE_CLASSES.get(headers.get("x-claude-code-request-class", "")):
        purpose = hinted
    elif "Your task is to create a detailed summary of" in _last_said(blocks):
        purpose = Purpose.COMPACTION
    else:
        purpose = _turn_of(thread) if thread or _has(blocks, Kind.TOOL_DEFINITION) else Purpose.BACKGROUND
    return Session(headers["x-claude-code-session-id"], "claude-code", thread, purpose)


def _codex(headers: Mapping[str, str]) -> Session:
    session = headers["session-id"]
    thread = "" if headers.get("thread-id", session) == session else headers["thread-id"]
    kind = _parsed(headers.get("x-codex-turn-metadata", "")).get("request_kind", "turn")
    if kind == "compaction":
        return Session(session, "codex", thread, Purpose.COMPACTION)
    return Session(session, "codex", thread, _turn_of(thread) if kind == "turn" else Purpose.BACKGROUND)


def _opencode(headers: Mapping[str, str], blocks: list[Block]) -> Session:
    own, parent = headers["x-opencode-session-id"], headers.get("x-opencode-parent-session-id")
    thread = own if parent else ""
    purpose = _turn_of(thread)
    # Its helpers share the session's id. They have no tools, and system prompts of their own.
    if not _has(blocks, Kind.TOOL_DEFINITION):
        prompt = next((block.text for block in blocks if block.kind == Kind.SYSTEM_PROMPT), "")
        if "title generator" in prompt[:_OPENING_LENGTH]:
            purpose = Purpose.BACKGROUND
        elif "summar" in prompt[:_OPENING_LENGTH]:
            purpose = Purpose.COMPACTION
    return Session(parent or own, "opencode", thread, purpose)


def _turn_of(thread: str) -> ModelCall.Purpose:
    return Purpose.SUBAGENT if thread else Purpose.MAIN


def _has(blocks: list[Block], kind: Kind) -> bool:
    return any(block.kind == kind for block in blocks)


def _last_said(blocks: list[Block]) -> str:
    return next((block.text for block in reversed(blocks) if block.kind == Kind.USER), "")


def _parsed(header: str) -> Json:
    try:
        return as_dict(json.loads(header))
    except (ValueError, RecursionError):
        return {}

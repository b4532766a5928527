"""Claude Code's transcripts: JSON Lines, in which one reply spans several lines that share its id."""

import re
from collections.abc import Iterable
from dataclasses import replace
from datetime import datetime
from typing import Any

from memoryapp.clients.claude_code.attachments import attachment_events
from memoryapp.formats.loose import Json, as_count, as_dict, as_text, to_text
from memoryapp.formats.sessions.events import (
    MICROCOMPACTION,
    Blocked,
    Called,
    Compacted,
    Equipped,
    Event,
    Header,
    Said,
    Summarised,
    Titled,
    TurnEnded,
    bad_counts,
    keep_recent,
    numbered_id,
    read_time,
    unknown,
    unknown_type,
)
from memoryapp.formats.wire import anthropic
from memoryapp.formats.wire.blocks import Block, Kind, Usage, digest, end_state
from memoryapp.formats.wire.client_text import compaction_summary, injected
from memoryapp.formats.wire.content import message_blocks, plain_text, system_prompt, tool_definitions
from memoryapp.formats.wire.passes import fuller

# The client's own records, which reach no model.
_BOOKKEEPING = {
    "agent-color",
    "agent-name",
    "agent-setting",
    "api-request",
    "api-request-blob",
    "api-request-route",
    "atis-latch",
    "attribution-snapshot",
    "call-started",
    "cost-state",
    "file-history-delta",
    "file-history-snapshot",
    "last-prompt",
    "mode",
    "permission-mode",
    "pr-link",
    "progress",
    "tag",
    "tools-used",
    "worktree-state",
}
_TITLES = {"ai-title": "aiTitle", "custom-title": "customTitle", "summary": "summary"}
_COMMAND = re.compile(r"<command-(name|args)>(.*?)(?:</command-\1>|\Z)", re.DOTALL)
_QUEUED_NOTICES = ('{"task_id"', "<task-notification>")
_LONGEST_QUEUE = 100
# Sub-agents of old logs have no id.
_INLINE_THREAD = "sub-agent"


def recognises(line: Json) -> bool:
    if line.get("type") in ("user", "assistant"):
        return isinstance(line.get("message"), dict)
    return line.get("type") == "system" and line.get("subtype") == "compact_boundary"


class ClaudeCodeReader:
    def __init__(self, lines: Iterable[Json]) -> None:
        self.header = Header()
        self.state: Json = {"usage": {}, "tools": {}}
        self._whole_sidechain = True
        # The texts of the messages that wait their turn. The state only counts them.
        self._queue: list[Any] = []
        agent_id = ""
        for line in lines:
            self.header.started_at = self.header.started_at or self.time_of(line)
            self.header.folder = self.header.folder or as_text(line.get("cwd"))
            if recognises(line):
                self.header.session_id = as_text(line.get("sessionId"))
                agent_id = agent_id or as_text(line.get("agentId")) or as_text(line.get("uuid"))
                if line.get("isSidechain") is not True:
                    self._whole_sidechain = False
                    return
        # A sub-agent's own file names its parent's session.
        if self.header.session_id:
            self.header.session_id += f"/{agent_id}"

    def time_of(self, line: Json) -> datetime | None:
        return read_time(line.get("timestamp"))

    def folder_of(self, line: Json) -> str:
        return as_text(line.get("cwd"))

    def read(self, line: Json) -> list[Event]:
        kind = as_text(line.get("type"))
        apart = line.get("isSidechain") is True and not self._whole_sidechain
        thread = (as_text(line.get("agentId")) or _INLINE_THREAD) if apart else ""
        if kind in ("user", "assistant") and not recognises(line):
            return unknown(line, "A message line without its message", thread)
        if kind == "user":
            return self._user(line, thread)
        if kind == "assistant":
            return self._assistant(line, thread)
        if kind == "system":
            return _system(line, thread)
        if kind == "attachment":
            attachment = as_dict(line.get("attachment"))
            is_queued = attachment.get("type") == "queued_command"
            if is_queued and self._is_repeat(attachment.get("prompt"), kind):
                return []
            return attachment_events(line, thread)
        if kind == "queue-operation":
            return self._queued(line)
        if kind == "api-request-shape":
            return _request_shape(line, thread)
        if kind in _TITLES:
            # The name that the user gave outlasts those that the client goes on writing.
            if kind == "custom-title":
                self.state["named"] = True
            elif self.state.get("named"):
                return []
            return [Titled(as_text(line.get(_TITLES[kind])))]
        return [] if kind in _BOOKKEEPING else unknown_type(line, thread)

    def _queued(self, line: Json) -> list[Event]:
        """What is typed while the agent works is "removed" into its turn. Older logs hold it nowhere else."""
        queue, operation, content = self._queue, line.get("operation"), line.get("content")
        queue[:0] = [None] * (self.state.get("queued", 0) - len(queue))
        if operation == "enqueue":
            queue.append(content)
            del queue[:-_LONGEST_QUEUE]
        elif operation == "popAll":
            queue.clear()
        elif queue:
            first = queue.pop(queue.index(content) if content and content in queue else 0)
            content = content or first
        self.state["queued"] = len(queue)
        text = plain_text(content)
        # Notices of background tasks pass through the same queue.
        if operation != "remove" or not text or text.startswith(_QUEUED_NOTICES):
            return []
        if self._is_repeat(content, "queue"):
            return []
        return [Said(block) for block in message_blocks("user", content)]

    def _is_repeat(self, content: Any, source: str) -> bool:
        """Newer logs give a queued message as an attachment too, before or after it leaves the queue."""
        given, key = self.state.setdefault("given", {}), digest(plain_text(content).strip())
        if given.pop(key, source) != source:
            return True
        keep_recent(given, key, source)
        return False

    def _user(self, line: Json, thread: str) -> list[Event]:
        content = line["message"].get("content")
        self.state["asked"] = self.state.get("asked", 0) + 1
        if line.get("isCompactSummary"):
            text = plain_text(content)
            return [Summarised(text, thread), Said(compaction_summary(text), thread)]
        events: list[Event] = []
        for block in message_blocks("user", content):
            if block.kind == Kind.TOOL_RESULT:
                block.name = self.state["tools"].get(block.call_id, "")
            elif block.kind == Kind.USER and line.get("isMeta"):
                block = injected(block.text, "Claude Code")
            elif block.kind == Kind.USER and block.text.startswith("<command-"):
                block.text = " ".join(part[2] for part in _COMMAND.finditer(block.text)).strip() or block.text
            events.append(Said(block, thread))
        return events

    def _assistant(self, line: Json, thread: str) -> list[Event]:
        message, line_id = line["message"], as_text(line.get("uuid"))
        if message.get("model") == "<synthetic>":
            notice = injected(plain_text(message.get("content")), "Claude Code")
            return [Said(notice, thread, in_context=False)]
        blocks = message_blocks("assistant", message.get("content"))
        for block in blocks:
            if block.kind == Kind.TOOL_CALL:
                keep_recent(self.state["tools"], block.call_id, block.name)
        events: list[Event] = [Said(block, thread) for block in blocks]
        stop_reason = as_text(message.get("stop_reason"))
        if usage := as_dict(message.get("usage")):
            response_id = self._call_id(as_text(message.get("id")) or line_id, usage)
            called = Called(
                self._highest_usage(response_id, usage),
                model=as_text(message.get("model")),
                response_id=response_id,
                purpose="subagent" if thread else "main",
                thread=thread,
                end=end_state(stop_reason),
                branch=as_text(line.get("gitBranch")),
            )
            events += [called, *bad_counts(usage, (*anthropic.INPUT_FIELDS, "output_tokens"))]
        return [*events, TurnEnded(thread)] if stop_reason == "end_turn" else events

    def _call_id(self, message_id: str, usage: Json) -> str:
        """A known id is a new call when the model was asked again, and the prompt has another size."""
        if not message_id:
            return ""
        replies, asked = self.state.setdefault("replies", {}), self.state.get("asked", 0)
        repeat, asked_before = replies.get(message_id, (0, asked))
        known, prompt = (
            self.state["usage"].get(numbered_id(message_id, repeat), {}),
            anthropic.prompt_usage(usage),
        )
        sizes = ((known.get(name), as_count(prompt.get(name))) for name in anthropic.INPUT_FIELDS)
        repeat += asked != asked_before and any(old and new and old != new for old, new in sizes)
        keep_recent(replies, message_id, [repeat, asked])
        return numbered_id(message_id, repeat)

    def _highest_usage(self, response_id: str, usage: Json) -> Usage:
        """Each field at its maximum over the reply's lines: the early ones hold partial counts."""
        prompt = anthropic.prompt_usage(usage)
        fields = {name: prompt.get(name) for name in anthropic.INPUT_FIELDS}
        fields[anthropic.HOUR_WRITES] = as_dict(prompt.get("cache_creation")).get(anthropic.HOUR_WRITES)
        fields["output_tokens"] = usage.get("output_tokens")
        highest: Json = dict(self.state["usage"].get(response_id, {})) if response_id else {}
        for name, value in fields.items():
            if (count := as_count(value)) is not None:
                highest[name] = max(count, highest.get(name, 0))
        terms = {name: usage.get(name) for name in ("speed", "server_tool_use")}
        counted = anthropic.read_usage(highest | terms | {"cache_creation": highest})
        listed = anthropic.read_usage(usage).passes if usage.get("iterations") else []
        if passes := fuller(highest.get("passes"), listed if len(listed) > 1 else counted.passes):
            highest["passes"] = passes
        keep_recent(self.state["usage"], response_id, highest)
        return replace(counted, passes=passes) if passes else counted


def _system(line: Json, thread: str) -> list[Event]:
    subtype = as_text(line.get("subtype"))
    if subtype == "compact_boundary":
        details = as_dict(line.get("compactMetadata"))
        automatic = {"auto": True, "manual": False}.get(as_text(details.get("trigger")))
        return [Compacted(thread, automatic, as_count(details.get("preTokens")))]
    if subtype == "microcompact_boundary":
        text = f"Old tool results were cleared.\n{to_text(line.get('microcompactMetadata', ''))}"
        return [Said(Block(Kind.INJECTION, text, MICROCOMPACTION, form="notice"), thread, in_context=False)]
    if as_text(line.get("content")).startswith("UserPromptSubmit operation blocked by hook"):
        notice = injected("A hook blocked a prompt.", "Claude Code")
        prompt = line["content"].partition("\nOriginal prompt: ")[2]
        return [Blocked(prompt), Said(notice, thread, in_context=False)]
    if text := as_text(line.get("content")) or (to_text(line["error"]) if line.get("error") else ""):
        return [Said(injected(text, "Claude Code"), thread, in_context=False)]
    return []


def _request_shape(line: Json, thread: str) -> list[Event]:
    shape = as_dict(line.get("shape")) or line
    if "system" not in shape and "tools" not in shape:
        return unknown_type(line, thread)
    return [
        Equipped("tools", tool_definitions(shape.get("tools")), thread),
        Equipped("system", system_prompt(shape.get("system")), thread),
    ]

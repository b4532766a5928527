"""Plays an invented Claude Code session: it writes the log, and sends what the client's hooks would."""

import json
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any
from uuid import uuid4

from django.utils import timezone

from memoryapp.api.callers import caller_at
from memoryapp.api.hooks.delivery import confirm
from memoryapp.api.hooks.handling import answer_event
from memoryapp.clients.common_hooks import TOOL_PREFIX
from memoryapp.conversations.session_logs import add_session_log
from memoryapp.memory.agents.types import Caller
from memoryapp.models import Agent
from memoryapp.tools.running import run_tool

CLIENT = "claude-code"
MODEL = "claude-sonnet-4-5"
# What the client's own prompt and tools take.
OPENING_TOKENS = 14_000


class Session:
    """One from `days_ago` happened before memoryapp was connected, so it has a log and no hooks."""

    def __init__(self, agent: Agent, folder: Path, *, branch: str, days_ago: int = 0) -> None:
        self.agent, self.folder, self.branch, self.days_ago = agent, folder, branch, days_ago
        self.id = str(uuid4())
        self.log = Path.home() / ".claude" / "projects" / folder.name / f"{self.id}.jsonl"
        self.log.parent.mkdir(parents=True, exist_ok=True)
        self._last_line: str | None = None
        self._cached, self._uncached = 0, OPENING_TOKENS
        self._add_context("SessionStart", self._hook("SessionStart", source="startup"))

    def user(self, text: str) -> None:
        answer = self._hook("UserPromptSubmit", prompt=text)
        self._write_message("user", text)
        self._add_context("UserPromptSubmit", answer)

    def answer(self, text: str) -> None:
        self._reply({"type": "text", "text": text}, stop="end_turn")
        self._hook("Stop", last_assistant_message=text)
        add_session_log(memory=self.agent.memory, source=self.log)

    def read(self, path: str) -> None:
        file = self.folder / path
        self._use("Read", {"file_path": str(file)}, file.read_text(encoding="utf-8"))

    def edit(self, path: str, old: str, new: str) -> None:
        file = self.folder / path
        file.write_text(file.read_text(encoding="utf-8").replace(old, new), encoding="utf-8")
        self._use("Edit", {"file_path": str(file), "old_string": old, "new_string": new}, "Edited.")

    def run(self, command: str, output: str, *, fails: bool = False) -> None:
        """Nothing is run. If a check stops the command, its reason is the output."""
        self._use("Bash", {"command": command}, output, fails=fails)

    def remember(self, **arguments: Any) -> None:
        call = self._call(f"{TOOL_PREFIX}remember", arguments)
        self._hook("PreToolUse", **call)
        conversation = self.agent.memory.conversations.get(external_id=self.id)
        caller = Caller(self.agent, conversation, caller_at(self.agent, folder=str(self.folder)).project)
        self._result(call, run_tool(caller=caller, name="remember", arguments=arguments).for_model)

    def compact(self, summary: str) -> None:
        details = {"trigger": "manual", "preTokens": self._cached + self._uncached}
        self._last_line, self._cached, self._uncached = None, OPENING_TOKENS, 0
        self._write("system", subtype="compact_boundary", compactMetadata=details)
        self._write_message("user", summary, isCompactSummary=True)
        self._add_context("SessionStart", self._hook("SessionStart", source="compact"))
        self._hook("PostCompact", trigger="manual", compact_summary=summary)

    def _use(self, tool: str, arguments: dict[str, Any], output: str, *, fails: bool = False) -> None:
        call = self._call(tool, arguments)
        if reason := self._hook("PreToolUse", **call).get("permissionDecisionReason"):
            self._result(call, f"PreToolUse:{tool} hook error: {reason}", fails=True)
            return
        event = "PostToolUseFailure" if fails else "PostToolUse"
        answer = self._hook(event, **call)
        self._result(call, output, fails=fails)
        self._add_context(event, answer)

    def _call(self, tool: str, arguments: dict[str, Any]) -> dict[str, Any]:
        call_id = f"toolu_{uuid4().hex}"
        self._reply({"type": "tool_use", "id": call_id, "name": tool, "input": arguments}, stop="tool_use")
        return {"tool_name": tool, "tool_input": arguments, "tool_use_id": call_id}

    def _result(self, call: dict[str, Any], output: str, *, fails: bool = False) -> None:
        result = {"type": "tool_result", "tool_use_id": call["tool_use_id"], "content": output}
        self._write_message("user", [result | {"is_error": fails}])

    def _reply(self, block: dict[str, Any], *, stop: str) -> None:
        usage = {
            "input_tokens": 0,
            "cache_read_input_tokens": self._cached,
            "cache_creation_input_tokens": self._uncached,
            "output_tokens": _tokens(block),
        }
        self._cached, self._uncached = self._cached + self._uncached, _tokens(block)
        message = {"id": f"msg_{uuid4().hex}", "role": "assistant", "model": MODEL, "content": [block]}
        self._write("assistant", message=message | {"stop_reason": stop, "usage": usage})

    def _write_message(self, role: str, content: object, **fields: object) -> None:
        self._uncached += _tokens(content)
        self._write(role, message={"role": role, "content": content}, **fields)

    def _add_context(self, event: str, answer: dict[str, str]) -> None:
        if text := answer.get("additionalContext"):
            self._uncached += _tokens(text)
            added = {"type": "hook_additional_context", "hookEvent": event, "hookName": event}
            self._write("attachment", attachment=added | {"content": [text]})

    def _write(self, kind: str, **fields: object) -> None:
        parent, self._last_line = self._last_line, str(uuid4())
        line = {
            "type": kind,
            "uuid": self._last_line,
            "parentUuid": parent,
            "sessionId": self.id,
            "cwd": str(self.folder),
            "gitBranch": self.branch,
            "timestamp": self._now().isoformat(),
        }
        with self.log.open("a", encoding="utf-8") as file:
            print(json.dumps(line | fields, separators=(",", ":")), file=file)

    def _now(self) -> datetime:
        return timezone.now() - timedelta(days=self.days_ago)

    def _hook(self, event: str, **fields: object) -> dict[str, str]:
        if self.days_ago:
            return {}
        common = {"session_id": self.id, "cwd": str(self.folder), "transcript_path": str(self.log)}
        body = json.dumps({"hook_event_name": event, **common, **fields}).encode()
        answer = answer_event(agent=self.agent, client=CLIENT, body=body)
        if answer.delivery:
            confirm(answer.delivery)
        output: dict[str, str] = json.loads(answer.output or "{}").get("hookSpecificOutput", {})
        return output


def _tokens(content: object) -> int:
    return len(json.dumps(content)) // 4

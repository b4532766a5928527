"""The shape of events and answers that Claude Code and Codex share, and that our OpenCode plugin copies."""

import json
import posixpath
import re
from typing import Any

from memoryapp.clients.hooks import FURTHER_PARTS, ROOM, Action, HookEvent, Hooks, Passage
from memoryapp.clients.program import SERVER_NAME
from memoryapp.errors import Code, Refusal
from memoryapp.formats.loose import as_dict, as_text

TOOL_PREFIX = f"mcp__{SERVER_NAME}__"
# How much of a log's end may hold the current turn's calls.
RECENT_BYTES = 1 << 20
_MOST_PARTS = 20
_FILE_ARGUMENTS = ("file_path", "notebook_path", "filePath")
_PATCHED_FILE = r"(?m)^\*\*\* (?:(?:Add|Update|Delete) File|Move to): (.+)$"


class CommonHooks(Hooks):
    probe = b'{"hook_event_name": "Connect"}'
    # The shell tool's argument that names a folder, where hooks are told it.
    folder_argument = ""

    def matchers(self) -> dict[str, str]:
        """The events that the client is set up to send, each with a pattern for its tools, if any."""
        return {
            "SessionStart": "",
            "SubagentStart": "",
            "UserPromptSubmit": "",
            "PreToolUse": "|".join([f"{TOOL_PREFIX}.*", *(f"^{name}$" for name in self.shell_tools)]),
            "PostToolUse": "|".join(dict.fromkeys([*self.file_tools, *self.shell_tools])),
            "PostCompact": "",
            "Stop": "",
        }

    def read_event(self, fields: dict[str, Any]) -> HookEvent:
        def text(*names: str) -> str:
            return next((fields[name] for name in names if isinstance(fields.get(name), str)), "")

        if not text("hook_event_name"):
            raise Refusal(Code.INVALID, "The hook event has no hook_event_name.")
        tool, export = text("tool_name"), fields.get("transcript")
        return HookEvent(
            name=text("hook_event_name"),
            session_id=text("session_id"),
            subagent_id=text("agent_id"),
            subagent_kind=text("agent_type"),
            folder=text("cwd"),
            log_path=text("transcript_path"),
            session_export=export if isinstance(export, dict) else None,
            cause=text("source", "trigger"),
            text=text("prompt", "last_assistant_message", "compact_summary"),
            tool=tool.removeprefix(TOOL_PREFIX) if tool.startswith(TOOL_PREFIX) else "",
            tool_arguments=fields.get("tool_input"),
            tool_use_id=text("tool_use_id"),
            tool_name=tool,
            history=_passages(fields.get("history")),
            room=fields[ROOM] if fields.get(ROOM) in range(_MOST_PARTS + 1) else 1,
        )

    def paths_in(self, event: HookEvent) -> list[str]:
        arguments = as_dict(event.tool_arguments)
        named = [as_text(arguments.get(name)) for name in _FILE_ARGUMENTS]
        return named + re.findall(_PATCHED_FILE, _command_or_patch(event))

    def command_in(self, event: HookEvent) -> str:
        text = _command_or_patch(event)
        return "" if re.search(_PATCHED_FILE, text) else text

    def action_of(self, tool_name: str, arguments: Any, folder: str) -> Action:
        call = HookEvent("", tool_arguments=arguments)
        if tool_name in self.edit_tools:
            paths = (path.strip() for path in self.paths_in(call) if path)
            return Action(
                edited=tuple(each if each[1:2] == ":" else posixpath.join(folder, each) for each in paths)
            )
        is_shell = tool_name in self.shell_tools or tool_name in self.logged_shell_tools
        start = as_text(as_dict(arguments).get(self.folder_argument))
        return Action(_command_or_patch(call), folder=start) if is_shell else Action()

    def adding_context(self, event: HookEvent, text: str) -> bytes:
        first, *further = (answer_with(event, additionalContext=part) for part in self.parts_of(text))
        if not further:
            return first
        return json.dumps(json.loads(first) | {FURTHER_PARTS: list(map(json.loads, further))}).encode()

    def denying(self, event: HookEvent, reason: str) -> bytes:
        return answer_with(event, permissionDecision="deny", permissionDecisionReason=reason)

    def telling_user(self, answer: bytes, line: str) -> bytes:
        return json.dumps(json.loads(answer or "{}") | {"systemMessage": line}).encode()


def _passages(history: object) -> list[Passage] | None:
    if not isinstance(history, list):
        return None
    return [Passage(as_text(each.get("text")), bool(each.get("from_tool"))) for each in map(as_dict, history)]


def _command_or_patch(event: HookEvent) -> str:
    arguments = as_dict(event.tool_arguments)
    command = arguments.get("command") or arguments.get("cmd") or arguments.get("patchText")
    if isinstance(command, list):
        import shlex

        return shlex.join(map(as_text, command))
    return as_text(command)


def answer_with(event: HookEvent, **fields: str) -> bytes:
    return json.dumps({"hookSpecificOutput": {"hookEventName": event.name, **fields}}).encode()

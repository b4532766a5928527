"""Hook events and answers. Claude Code and Codex share one shape, and our OpenCode plugin copies it."""

import json
import posixpath
import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from memoryapp import limits
from memoryapp.errors import Code, Refusal
from memoryapp.formats.clients.merging import SERVER_NAME
from memoryapp.formats.file_patterns import MOST_FILES, files_named_in
from memoryapp.formats.loose import as_dict, as_text
from memoryapp.formats.redaction import redact
from memoryapp.text import storable, storable_json

# OpenCode's plugin sends the whole session with each answer.
EVENT_BYTES = 32 * 1024 * 1024
ID_LENGTH = 255
CONTEXT_CAP = 10_000
TOOL_PREFIX = f"mcp__{SERVER_NAME}__"

# Past its cap, a client cuts the text or swaps it for a preview. Claude Code counts UTF-16 units.
CONTEXT_FITS: dict[str, Callable[[str], bool]] = {
    "claude-code": lambda text: len(text.encode("utf-16-le")) // 2 <= CONTEXT_CAP,
    "codex": lambda text: len(text.encode()) <= CONTEXT_CAP,
    "opencode": lambda text: True,
}
# The tools that open or edit files. Codex's name theirs only inside a command or a patch.
FILE_TOOLS = {
    "claude-code": ["Read", "Edit", "MultiEdit", "Write", "NotebookEdit"],
    "codex": ["Bash", "apply_patch"],
}
_FILE_ARGUMENTS = ("file_path", "notebook_path", "filePath")
_PATCHED_FILE = re.compile(r"^\*\*\* (?:(?:Add|Update|Delete) File|Move to): (.+)$", re.M)


@dataclass(frozen=True)
class HookEvent:
    name: str
    session_id: str
    # Empty on the main thread.
    subagent_id: str
    folder: str
    log_path: str
    session_export: dict[str, Any] | None
    # Why a session starts, or what set off a compaction.
    cause: str
    # The user's prompt, the final answer or the compaction's summary.
    text: str
    # Empty unless the tool is one of ours.
    tool: str
    tool_arguments: Any
    tool_use_id: str

    @property
    def files(self) -> list[str]:
        """Those that the tool call opened or edited."""
        arguments = as_dict(self.tool_arguments)
        command = as_text(arguments.get("command") or arguments.get("patchText"))
        named = [as_text(arguments.get(name)) for name in _FILE_ARGUMENTS]
        named += _PATCHED_FILE.findall(command)[:MOST_FILES] or files_named_in(command)
        paths = [path.strip() for path in named if 0 < len(path) <= limits.PATH_LENGTH]
        return [path if path[1:2] == ":" else posixpath.join(self.folder, path) for path in paths]


def parse_event(body: bytes) -> HookEvent:
    if len(body) > EVENT_BYTES:
        raise Refusal(Code.TOO_LARGE, f"The hook event is over the limit of {EVENT_BYTES >> 20} MB.")
    try:
        fields = json.loads(body.decode("utf-8-sig", errors="replace"))
        arguments = storable_json(fields.get("tool_input"))
    except (ValueError, RecursionError, AttributeError) as error:
        raise Refusal(Code.INVALID, "A hook event must be a JSON object.") from error

    def text(*names: str) -> str:
        return next((storable(fields[name]) for name in names if isinstance(fields.get(name), str)), "")

    if not text("hook_event_name"):
        raise Refusal(Code.INVALID, "The hook event has no hook_event_name.")
    for name in ("session_id", "agent_id", "tool_use_id"):
        if len(text(name)) > ID_LENGTH:
            raise Refusal(Code.TOO_LONG, f"The event's {name} is over {ID_LENGTH} characters long.")
    tool, export = text("tool_name"), fields.get("transcript")
    return HookEvent(
        name=text("hook_event_name"),
        session_id=text("session_id"),
        subagent_id=text("agent_id"),
        folder=text("cwd"),
        log_path=text("transcript_path"),
        session_export=export if isinstance(export, dict) else None,
        cause=text("source", "trigger"),
        text=redact(text("prompt", "last_assistant_message", "compact_summary")),
        tool=tool.removeprefix(TOOL_PREFIX) if tool.startswith(TOOL_PREFIX) else "",
        tool_arguments=arguments,
        tool_use_id=text("tool_use_id"),
    )


def was_taken(log: bytes, *, sign: str) -> bool | None:
    """Whether what a client logged after a hook ran shows its answer, which held `sign`. None: no telling.

    Claude Code logs a hook that it gave up on. Codex logs a hook's text ahead of the next call's usage.
    """
    if sign.encode() in log:
        return True
    return False if b'"hook_cancelled"' in log or b'"token_usage_record"' in log else None


def adding_context(event: HookEvent, text: str) -> bytes:
    return _answer(event, additionalContext=text) if text else b""


def telling_user(output: bytes, line: str) -> bytes:
    """Add a line that the client shows, and keeps from the model."""
    return json.dumps(json.loads(output or "{}") | {"systemMessage": line}).encode() if line else output


def denying(event: HookEvent, reason: str) -> bytes:
    return _answer(event, permissionDecision="deny", permissionDecisionReason=reason)


def _answer(event: HookEvent, **fields: str) -> bytes:
    return json.dumps({"hookSpecificOutput": {"hookEventName": event.name, **fields}}).encode()

"""Claude Code's hooks."""

import re
from pathlib import Path

from memoryapp.clients.common_hooks import RECENT_BYTES, CommonHooks, answer_with
from memoryapp.clients.hooks import HookEvent, Passage
from memoryapp.clients.private_sessions import whole_lines

_BLOCKED = b'"UserPromptSubmit operation blocked by hook'
_REPLY_ID = rb'"message":\{[^{}]*?"id":"([^"]+)"'


class ClaudeCodeHooks(CommonHooks):
    context_cap = 10_000
    # The default budget is 32,000 characters, and each note has its tags.
    opening_room = 5
    edit_tools = ("Edit", "MultiEdit", "Write", "NotebookEdit")
    file_tools = ("Read", *edit_tools)
    shell_tools = logged_shell_tools = ("Bash", "PowerShell")
    never_ran = ("The user doesn't want", "Permission", "PreToolUse:", "<tool_use_error>")
    hook_text_sign = b'"hook_additional_context"'
    discard_sign = b'"hook_cancelled"'
    logs_late = True

    def matchers(self) -> dict[str, str]:
        """A command that fails has run all the same, and only this event says so."""
        return super().matchers() | {"PostToolUseFailure": "|".join(self.shell_tools)}

    def asking(self, event: HookEvent, reason: str) -> bytes:
        return answer_with(event, permissionDecision="ask", permissionDecisionReason=reason)

    def in_one_reply(self, log: Path, call: str, earlier: str) -> bool:
        """Each call is on a line of its own, which has its reply's id."""
        lines = b"".join(whole_lines(log, last=RECENT_BYTES)).split(b"\n")
        replies = []
        for each in (call, earlier):
            own = (line for line in lines if b'"tool_use"' in line and f'"id":"{each}"'.encode() in line)
            replies.append(next((found[1] for line in own if (found := re.search(_REPLY_ID, line))), None))
        return None not in replies and len(set(replies)) == 1

    def length_of(self, text: str) -> int:
        return len(text.encode("utf-16-le")) // 2

    def was_taken(self, log: bytes, *, sign: str) -> bool | None:
        taken = super().was_taken(log, sign=sign)
        return False if taken is None and _BLOCKED in log else taken

    def live_history(self, log: Path, event: HookEvent) -> list[Passage]:
        from memoryapp.clients.claude_code.history import live_history

        return live_history(log, event.text)

    def parent_log(self, log: Path) -> Path | None:
        """Sub-agents' logs are below a folder that is named after the session."""
        subagents = next((folder for folder in log.parents if folder.name == "subagents"), None)
        return subagents.parent.with_name(f"{subagents.parent.name}.jsonl") if subagents else None


HOOKS = ClaudeCodeHooks()

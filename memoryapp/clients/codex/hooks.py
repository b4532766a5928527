"""Codex's hooks."""

import re
from pathlib import Path

from memoryapp.clients.codex.history import live_history, log_beside
from memoryapp.clients.common_hooks import RECENT_BYTES, CommonHooks
from memoryapp.clients.hooks import HookEvent, Passage
from memoryapp.clients.private_sessions import whole_lines

_FORKED_FROM = rb'(?<!\\)"(?:forked_from_id|parent_thread_id|history_base": ?\{"thread_id)": ?"([\w-]{1,64})"'


class CodexHooks(CommonHooks):
    context_cap = 10_000
    opening_room = 0
    # After a compaction, the notes go with the next prompt.
    opening_events = (*CommonHooks.opening_events, "UserPromptSubmit")
    # These name their files only inside a command or a patch.
    file_tools = ("Bash", "apply_patch")
    edit_tools = ("apply_patch",)
    shell_tools = ("Bash",)
    logged_shell_tools = ("exec_command", "shell", "shell_command")
    stop_remark = (
        "If a script made this call, it ended here. Its earlier commands have run, so do not repeat them."
    )
    starts_afresh_after_compaction = True
    hook_text_sign = b'"hooks.additional_context"'
    # A hook's text is logged ahead of the next call's usage.
    discard_sign = b'"token_usage_record"'

    def in_one_reply(self, log: Path, call: str, earlier: str) -> bool:
        """A reply's calls are logged ahead of their results, which have the same ids."""
        recent = b"".join(whole_lines(log, last=RECENT_BYTES))
        ids = re.findall(rb'"type":"function_call(_output)?"[^\n]*?(?<!\\)"call_id":"([^"]+)"', recent)
        made, answered = (b"", earlier.encode()), (b"_output", earlier.encode())
        return made in ids and (answered not in ids or (b"", call.encode()) in ids[: ids.index(answered)])

    def length_of(self, text: str) -> int:
        return len(text.encode())

    def live_history(self, log: Path, event: HookEvent) -> list[Passage]:
        return live_history(log)

    def parent_log(self, log: Path) -> Path | None:
        """A log names its parent in its first line, and a rewound one the log that it goes on from."""
        if not log.name.startswith("rollout-"):
            return None
        parent = re.search(_FORKED_FROM, next(whole_lines(log), b"").partition(b"\n")[0])
        return log_beside(log, parent[1].decode()) if parent else None


HOOKS = CodexHooks()

"""Claude Code's hooks."""

from pathlib import Path

from memoryapp.clients.common_hooks import CommonHooks


class ClaudeCodeHooks(CommonHooks):
    context_cap = 10_000
    file_tools = ("Read", "Edit", "MultiEdit", "Write", "NotebookEdit")
    hook_text_sign = b'"hook_additional_context"'
    discard_sign = b'"hook_cancelled"'

    def length_of(self, text: str) -> int:
        return len(text.encode("utf-16-le")) // 2

    def parent_log(self, log: Path) -> Path | None:
        """Sub-agents' logs are below a folder that is named after the session."""
        subagents = next((folder for folder in log.parents if folder.name == "subagents"), None)
        return subagents.parent.with_name(f"{subagents.parent.name}.jsonl") if subagents else None


HOOKS = ClaudeCodeHooks()

"""What a client's hooks send and take. The hook command loads this on every event, so it imports little."""

from abc import ABC, abstractmethod
from copy import copy
from pathlib import Path
from typing import Any, NamedTuple, Self

# What the hook command adds to an event, and takes out of an answer, where hooks share that answer.
ROOM, FURTHER_PARTS = "memoryapp_room", "memoryapp_parts"


class Passage(NamedTuple):
    """A text in a client's live history that may hold our blocks."""

    text: str
    from_tool: bool = False
    # It may have been dropped by a rewind that the history does not show yet.
    in_doubt: bool = False


class HookEvent(NamedTuple):
    # SessionStart, SubagentStart, UserPromptSubmit, PreToolUse, PostToolUse, PostToolUseFailure, PreCompact,
    # PostCompact or Stop, whatever the client calls them. Any other is ignored.
    name: str
    session_id: str = ""
    # Empty on the main thread.
    subagent_id: str = ""
    subagent_kind: str = ""
    folder: str = ""
    log_path: str = ""
    # The whole session, from a client that keeps no log file.
    session_export: dict[str, Any] | None = None
    # Why a session starts (such as clear, compact or fork), or what set off a compaction (auto or manual).
    cause: str = ""
    # How many hooks share the answer, each with its own cap. 0 where the cap is lifted.
    room: int = 1
    # The user's prompt, the final answer or the compaction's summary.
    text: str = ""
    # Empty unless the tool is one of ours.
    tool: str = ""
    tool_arguments: Any = None
    tool_use_id: str = ""
    # Any tool's name, as the client has it.
    tool_name: str = ""
    # Its live history, from a client that keeps no log file.
    history: list[Passage] | None = None


class Action(NamedTuple):
    """What a tool call does, as far as checks care."""

    shell_line: str = ""
    # Full paths.
    edited: tuple[str, ...] = ()
    # Where the line starts, if the call names a folder.
    folder: str = ""


class Hooks(ABC):
    """One client's events, answers and limits."""

    # An event that the server ignores once it has checked the token.
    probe: bytes
    # Past this length, the client cuts a hook's text or swaps it for a preview. 0 if it never does.
    context_cap = 0
    # The `room` that `memoryapp connect` sets up for the events that may open a context.
    opening_room = 1
    opening_events: tuple[str, ...] = ("SessionStart", "SubagentStart")
    _room = 1
    # The tools that open or edit files.
    file_tools: tuple[str, ...] = ()
    # Those that edit files, and those that run a shell line: as hooks name them, and as its logs do.
    edit_tools: tuple[str, ...] = ()
    shell_tools: tuple[str, ...] = ()
    logged_shell_tools: tuple[str, ...] = ()
    # How an error opens, in its logs, where the command was not run at all.
    never_ran: tuple[str, ...] = ()
    # What its model must also be told when a command is stopped.
    stop_remark = ""
    # Whether PostCompact is the only sign that a compaction has emptied the context.
    starts_afresh_after_compaction = False
    # The JSON string that is on a line of its log when that line holds a hook's text.
    hook_text_sign = b""
    # What its log shows, in place of a hook's text, once it has gone on without that text.
    discard_sign = b""
    # Whether the next hook can run before its log has what the last one gave.
    logs_late = False

    @abstractmethod
    def read_event(self, fields: dict[str, Any]) -> HookEvent:
        """Translate what the client sent. `events.parse_event` then bounds and redacts it."""

    @abstractmethod
    def adding_context(self, event: HookEvent, text: str) -> bytes:
        """The answer that gives the model this text."""

    @abstractmethod
    def denying(self, event: HookEvent, reason: str) -> bytes:
        """The answer that stops a tool call."""

    def asking(self, event: HookEvent, reason: str) -> bytes:
        """The answer that leaves a tool call to the user. Where the client can't ask, it is stopped."""
        return self.denying(event, reason)

    def action_of(self, tool_name: str, arguments: Any, folder: str) -> Action:
        """Of a call that a hook reports, or that a log holds."""
        return Action()

    def in_one_reply(self, log: Path, call: str, earlier: str) -> bool:
        """Whether the log shows that the model made the calls with these ids together."""
        return False

    def telling_user(self, answer: bytes, line: str) -> bytes:
        """Add a line that the client shows, and keeps from the model. `answer` may be empty."""
        return answer

    def length_of(self, text: str) -> int:
        """As the client counts it against its cap."""
        return len(text)

    def with_room(self, room: int) -> Self:
        widened = copy(self)
        widened._room = room
        return widened

    def parts_of(self, text: str) -> list[str]:
        """The text as the hooks that share it will print it."""
        if not self.context_cap or self._room <= 1:
            return [text]
        from memoryapp.formats.block_parts import divide

        return divide(text, cap=self.context_cap, length_of=self.length_of)

    def fits(self, text: str) -> bool:
        if not self.context_cap or not self._room:
            return True
        parts = self.parts_of(text)
        return len(parts) <= self._room and all(self.length_of(part) <= self.context_cap for part in parts)

    def paths_in(self, event: HookEvent) -> list[str]:
        """The files that a tool call names outright."""
        return []

    def command_in(self, event: HookEvent) -> str:
        """The shell line that a tool call runs."""
        return ""

    def was_taken(self, log: bytes, *, sign: str) -> bool | None:
        """Whether what was logged after a hook ran shows its answer, which held `sign`. None: no telling."""
        if sign.encode() in log:
            return True
        return False if self.discard_sign and self.discard_sign in log else None

    def live_history(self, log: Path, event: HookEvent) -> list[Passage] | None:
        """What its next request will hold, oldest first. None, or `NoHistory`, where there is no telling."""
        return None

    def parent_log(self, log: Path) -> Path | None:
        """The log of the session that this one was forked from, or works for."""
        return None

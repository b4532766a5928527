"""The rows of the Trajectory, each with what its form shows."""

import re
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple
from uuid import UUID

from memoryapp.formats.loose import Json, as_dict, as_text
from memoryapp.models import Compaction, Conversation, ModelCall, Record
from memoryapp.text import counted, shorten
from memoryapp.web.inspector.tool_uses import ToolUse
from memoryapp.web.receipts.stops import ShownStop

CATALOG_ENTRIES = 200
# A longer message of the user's opens in place.
BRIEF_LENGTH = 900
BRIEF_LINES = 12

Kind, Form = Record.Kind, Record.Form
_ICONS: dict[str, str] = {
    Kind.USER: "user",
    Kind.ASSISTANT: "chat",
    Kind.REASONING: "sparkle",
    Kind.TOOL_CALL: "tool",
    Kind.TOOL_RESULT: "terminal",
    Kind.SYSTEM_PROMPT: "settings",
    Kind.INJECTION: "arrow-right",
    Kind.COMPACTION: "compact",
    Kind.UNKNOWN: "help",
}
_LISTED_ENTRY = re.compile(r"^(?:- (\S+?): (.*)|(?:- )?([\w:.-]+))$", re.MULTILINE)
_NAMED_FILE = re.compile(r"^(?:Contents of (\S.*?)(?: \(.*\))?:|# (AGENTS\.md) instructions for (.+))$", re.M)
_TAGS_AND_COLOURS = re.compile(r"</?[\w -]+>|\*\*|(?<!\S)#+ |\x1b\[[0-9;]*m")
_MARKDOWN = re.compile(r"^(?:#{1,3} \S|```)", re.MULTILINE)


class NotedCall(NamedTuple):
    """A call that gets a line of its own: the selected one, or one at which something happened."""

    call: ModelCall
    rise: int
    usd: float | None
    findings: list[str]
    is_selected: bool


class SubAgent(NamedTuple):
    """One with a log of its own."""

    conversation: Conversation
    calls: int
    usd: float | None


@dataclass
class Step:
    record: Record
    text: str
    length: int
    is_update: bool = False
    is_wanted: bool = False
    in_sub_agent: bool = False
    compaction: Compaction | None = None
    # The chat that a relay or a recall came from, if it is still there.
    source: Conversation | None = None
    stop: ShownStop | None = None
    # The titles of the notes that it carried.
    notes: list[str] = field(default_factory=list)
    receipt_id: UUID | None = None

    tool: ToolUse | None = None
    result: Record | None = None
    tokens: int = 0
    is_measured: bool = False

    # How many records it stands for, where their text is no longer kept.
    expired: int = 0
    # The call whose reply starts here.
    call_number: int | None = None
    noted_calls: list[NotedCall] = field(default_factory=list)
    sub_agents: list[SubAgent] = field(default_factory=list)

    @property
    def label(self) -> str:
        if self.record.kind == Kind.SYSTEM_PROMPT and self.is_update:
            return "System prompt update"
        if self.record.data.get("from_agent"):
            return "Agent message"
        if self.notes:
            return f"{counted(len(self.notes), 'note')} sent"
        if self.record.kind == Kind.USER:
            return "Task" if self.in_sub_agent else "You"
        return "Session recall" if self.record.form == Form.RECALL else self.record.get_kind_display()

    @property
    def icon(self) -> str:
        return "bookmark" if self.notes else _ICONS.get(self.record.kind, "help")

    @property
    def is_message(self) -> bool:
        return self.record.kind in (Kind.USER, Kind.ASSISTANT) or bool(self.record.data.get("from_agent"))

    @property
    def is_markdown(self) -> bool:
        """What a user types or pastes is left as it is, unless it is plainly a document."""
        return self.record.kind != Kind.USER or bool(_MARKDOWN.search(self.text))

    @cached_property
    def opening(self) -> str:
        """The start of a long message of the user's. Empty for one that is shown whole."""
        if self.record.kind != Kind.USER or (
            self.length <= BRIEF_LENGTH and self.text.count("\n") < BRIEF_LINES
        ):
            return ""
        return shorten(self.text[:BRIEF_LENGTH].replace("#", ""), BRIEF_LENGTH // 3)

    @property
    def producer(self) -> str:
        return self.record.producer or as_text(self.record.data.get("name"))

    @property
    def summary(self) -> str:
        if self.notes:
            return shorten(", ".join(self.notes), 160)
        if self.record.summary:
            return self.record.summary
        if self.entries:
            return counted(len(self.entries), "entry", "entries")
        if self.files:
            return shorten(", ".join(file["path"] for file in self.files), 160)
        return shorten(_TAGS_AND_COLOURS.sub(" ", self.text[:600]), 160)

    @cached_property
    def files(self) -> list[Json]:
        if self.record.form != Form.INSTRUCTIONS:
            return []
        if "files" in self.record.data:
            return _rows(self.record.data["files"], "path")
        found = _NAMED_FILE.findall(self.text)
        return [{"path": path or f"{folder}/{name}", "change": "loaded"} for path, name, folder in found]

    @cached_property
    def entries(self) -> list[Json]:
        if self.record.form != Form.CATALOG:
            return []
        if "entries" in self.record.data:
            return _rows(self.record.data["entries"], "name")
        found = _LISTED_ENTRY.findall(self.text)
        return [{"name": name or bare_name, "description": about} for name, about, bare_name in found]

    @property
    def entries_shown(self) -> list[Json]:
        return self.entries[:CATALOG_ENTRIES]

    @property
    def entries_left(self) -> int:
        return max(0, len(self.entries) - CATALOG_ENTRIES)


def _rows(value: Any, key: str) -> list[Json]:
    """Nothing if any row is unreadable: the record then shows whole, as plain text."""
    is_readable = isinstance(value, list) and all(as_text(as_dict(row).get(key)) for row in value)
    return list(value) if is_readable else []

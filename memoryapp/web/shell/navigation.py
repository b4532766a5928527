"""What the frame around every page shows."""

from dataclasses import dataclass
from functools import cached_property

from django.conf import settings
from django.urls import reverse

from memoryapp.models import Conversation, Memory, Proposal

RECENT_CHATS = 8
PHONE_SECTIONS = 4
SECTIONS = [
    ("memory", "Memory", "bookmark"),
    ("chat", "Chat", "chat"),
    ("inbox", "Inbox", "inbox"),
    ("inspector", "Inspector", "chart"),
    ("activity", "Activity", "activity"),
    ("agents", "Agents", "agent"),
    ("settings", "Settings", "settings"),
]


@dataclass(frozen=True)
class Link:
    name: str
    label: str
    icon: str
    url: str
    is_current: bool


@dataclass(frozen=True)
class Shell:
    memory: Memory
    path: str

    @cached_property
    def sections(self) -> list[Link]:
        return [
            Link(name, label, icon, reverse(name), name == self._section) for name, label, icon in SECTIONS
        ]

    @cached_property
    def _section(self) -> str:
        if self.path.startswith(reverse("notes-folder")):
            return "settings"
        first_part = self.path.strip("/").partition("/")[0]
        return "inspector" if first_part == "receipts" else first_part

    @property
    def is_demo(self) -> bool:
        return bool(settings.IS_DEMO)

    @property
    def phone_sections(self) -> list[Link]:
        return self.sections[:PHONE_SECTIONS]

    @property
    def more_sections(self) -> list[Link]:
        return self.sections[PHONE_SECTIONS:]

    @property
    def settings_tabs(self) -> list[Link]:
        last = ("team", "Team") if settings.TEAM_MODE else ("notes-folder", "Notes folder")
        tabs = [("settings", "General"), ("models", "Models"), last]
        # General's address is the start of the others', so the last match is the right one.
        matching = [name for name, _ in tabs if self.path.startswith(reverse(name))]
        return [Link(name, label, "", reverse(name), [name] == matching[-1:]) for name, label in tabs]

    @cached_property
    def waiting(self) -> int:
        return self.memory.proposals.filter(status=Proposal.Status.PENDING).count()

    @cached_property
    def recent_chats(self) -> list[Conversation]:
        return list(self.memory.conversations.filter(source=Conversation.Source.CHAT)[:RECENT_CHATS])

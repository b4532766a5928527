"""What the frame around every page shows."""

from dataclasses import dataclass
from functools import cached_property

from django.conf import settings
from django.urls import NoReverseMatch, reverse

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


def _url(name: str) -> str:
    try:
        return reverse(name)
    except NoReverseMatch:
        return f"/{name}/"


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
        return [Link(name, label, icon, _url(name), name == self._section) for name, label, icon in SECTIONS]

    @cached_property
    def _section(self) -> str:
        if self.path.startswith(_url("notes-folder")):
            return "settings"
        first_part = self.path.strip("/").partition("/")[0]
        return "inspector" if first_part == "receipts" else first_part

    @property
    def phone_sections(self) -> list[Link]:
        return self.sections[:PHONE_SECTIONS]

    @property
    def more_sections(self) -> list[Link]:
        return self.sections[PHONE_SECTIONS:]

    @property
    def is_team(self) -> bool:
        return bool(settings.TEAM_MODE)

    @cached_property
    def waiting(self) -> int:
        return self.memory.proposals.filter(status=Proposal.Status.PENDING).count()

    @cached_property
    def recent_chats(self) -> list[Conversation]:
        return list(self.memory.conversations.filter(source=Conversation.Source.CHAT)[:RECENT_CHATS])

"""Who asks for something, and what they are told."""

from dataclasses import dataclass
from enum import StrEnum
from typing import NewType

from memoryapp.errors import Code, Refusal
from memoryapp.formats.check_wording import check_sentence
from memoryapp.formats.memory_block import escape, render
from memoryapp.formats.note_traces import check_line
from memoryapp.memory.locating import unsaved_project
from memoryapp.models import Agent, Change, Conversation, Memory, Note, Project, Proposal


@dataclass(frozen=True)
class Caller:
    """An agent in its chat. `project_path` is a folder that is not a project yet.

    `read_only` marks a sub-agent that holds its parent's token.
    """

    agent: Agent
    conversation: Conversation | None = None
    project: Project | None = None
    project_path: str = ""
    project_remote: str = ""
    read_only: bool = False

    @property
    def memory(self) -> Memory:
        return self.agent.memory

    @property
    def project_or_folder(self) -> Project | None:
        """An unsaved project stands for the folder."""
        if self.project or not self.project_path:
            return self.project
        return unsaved_project(self.memory, self.project_path, self.project_remote)


# A caller that `guards.check_may_write` has let through. Every write asks for one.
Writer = NewType("Writer", Caller)


class Status(StrEnum):
    SAVED = "saved"
    UPDATED = "updated"
    DELETED = "deleted"
    UNCHANGED = "unchanged"
    PENDING = "pending"
    DENIED = "denied"
    NO_MATCH = "no_match"
    AMBIGUOUS = "ambiguous"
    LISTED = "listed"
    REFUSED = "refused"


@dataclass(frozen=True)
class Outcome:
    """`message` is for the agent and `notice` for the user.

    Note text reaches the agent only through `notes`, so that it can be withdrawn from later requests.
    `proposal` is set only where the user was asked.
    """

    status: Status
    message: str
    notice: str = ""
    note: Note | None = None
    change: Change | None = None
    proposal: Proposal | None = None
    notes: tuple[Note, ...] = ()
    code: Code | None = None

    @classmethod
    def refused(cls, refusal: Refusal) -> "Outcome":
        return cls(
            Status.REFUSED,
            f"Not done. {escape(refusal.message)}",
            notice=refusal.notice,
            code=refusal.code,
        )

    @property
    def for_model(self) -> str:
        """The whole tool result."""
        return f"{self.message}\n{render(self.notes)}".rstrip()

    @property
    def with_checks(self) -> str:
        """The tool result for an outside agent, which runs commands and may be asked to change a check."""
        checks = [check_line(note.pk, check_sentence(note)) for note in self.notes if note.commands]
        return "\n".join([self.for_model, *checks])

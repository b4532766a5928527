"""What a hook's handler is given, and what it gives back."""

from dataclasses import dataclass
from functools import cached_property

from memoryapp.api.hooks.delivery import Delivery
from memoryapp.clients.hooks import Action, HookEvent, Hooks
from memoryapp.context.admission import may_record
from memoryapp.memory.agents.types import Caller
from memoryapp.models import Conversation, HookSession


@dataclass(frozen=True)
class Report:
    """An event, with who sent it and from where."""

    event: HookEvent
    client: str
    hooks: Hooks
    caller: Caller
    session: HookSession
    # The client is on another computer, so our files are not its files.
    is_remote: bool = False

    @property
    def conversation(self) -> Conversation:
        return self.session.conversation

    @cached_property
    def action(self) -> Action:
        return self.hooks.action_of(self.event.tool_name, self.event.tool_arguments, self.event.folder)

    @cached_property
    def is_recorded(self) -> bool:
        return may_record(self.conversation, self.caller.project, self.event.folder)


@dataclass(frozen=True)
class Answer:
    # What the hook prints, which is often nothing.
    output: bytes = b""
    # What to confirm once the client has taken the output.
    delivery: Delivery | None = None
    # For the user's line.
    news: str = ""

"""What the inspector says about a conversation as a whole."""

import re
import shlex
from dataclasses import dataclass
from datetime import timedelta
from functools import cached_property
from pathlib import PureWindowsPath

from django.db.models import OuterRef, Prefetch, QuerySet, Subquery
from django.utils import timezone

from memoryapp.clients.table import coding_agent_names, coding_agents
from memoryapp.context.records import folder_of
from memoryapp.context.subagents import named_in, subagents_of
from memoryapp.models import Conversation, ModelCall, SessionLog, Stop

LIVE_FOR = timedelta(minutes=2)


def with_origins(conversations: QuerySet[Conversation]) -> QuerySet[Conversation]:
    """Loads what a list of headings shows."""
    folders = Prefetch("log", SessionLog.objects.only("conversation", "folder"))
    branches = ModelCall.objects.filter(conversation=OuterRef("pk")).reverse().values("branch")
    conversations = conversations.annotate(last_branch=Subquery(branches[:1]))
    return conversations.select_related("agent", "project").prefetch_related(folders)


@dataclass
class Heading:
    conversation: Conversation

    @property
    def title(self) -> str:
        """Where nothing but a command was typed, the branch says more."""
        title = self.conversation.title
        return (self.branch if re.fullmatch(r"(/\S+)?", title) else "") or title or "Untitled conversation"

    @property
    def is_chat(self) -> bool:
        return self.conversation.source == Conversation.Source.CHAT

    @property
    def is_live(self) -> bool:
        return timezone.now() - self.conversation.active_at < LIVE_FOR

    @property
    def origin(self) -> str:
        conversation = self.conversation
        agent = conversation.agent.name if conversation.agent and not self.is_chat else ""
        client = coding_agent_names().get(conversation.client) or agent or conversation.client
        is_subagent = conversation.client in coding_agent_names() and "/" in conversation.external_id
        names = [
            f"{client} sub-agent" if is_subagent else "" if self.is_chat else client,
            conversation.get_source_display(),
            # A Windows path takes either kind of slash.
            (conversation.project or PureWindowsPath(self._logged_folder)).name,
        ]
        return " · ".join(filter(None, names))

    @property
    def _logged_folder(self) -> str:
        return self.conversation.log.folder if hasattr(self.conversation, "log") else ""

    @cached_property
    def branch(self) -> str:
        if hasattr(self.conversation, "last_branch"):
            return self.conversation.last_branch or ""
        return self.conversation.calls.values_list("branch", flat=True).last() or ""

    @property
    def resume_command(self) -> str:
        """Empty where the client can't go on with it. A log gave the id and the folder."""
        client, session_id = coding_agents().get(self.conversation.client), self.conversation.external_id
        if not client or not client.resumes_with or not re.fullmatch(r"\w[\w-]*", session_id, re.ASCII):
            return ""
        command = shlex.join([client.program, *client.resumes_with, session_id])
        folder = folder_of(self.conversation)
        can_enter = folder.startswith("/") and folder.isprintable()
        return f"cd {shlex.quote(folder)} && {command}" if can_enter else command

    @property
    def version(self) -> str:
        """Changes whenever the page would."""
        conversation = self.conversation
        # A stop's outcome comes without a new record.
        open_stops = 0 if self.is_chat else conversation.stops.filter(outcome=Stop.Outcome.OPEN).count()
        return f"{conversation.revision}.{conversation.memory.revision}.{self.is_live:d}.{open_stops}"

    @cached_property
    def log(self) -> SessionLog | None:
        return SessionLog.objects.filter(conversation=self.conversation).defer("state").first()

    @cached_property
    def parent(self) -> Conversation | None:
        """A sub-agent's own log is a conversation whose id starts with its parent's, or is named there."""
        own_id, began = self.conversation.external_id, self.conversation.created_at
        if parent_id := own_id.rpartition("/")[0]:
            return self._others.filter(external_id=parent_id).first()
        client = self.conversation.client
        running = self._others.filter(client=client, created_at__lte=began, active_at__gte=began)
        return next((each for each, named in named_in(running, client=client) if named == own_id), None)

    @cached_property
    def children(self) -> list[Conversation]:
        return list(subagents_of(self.conversation).order_by("created_at")[:100])

    @property
    def _others(self) -> QuerySet[Conversation]:
        return Conversation.objects.filter(memory_id=self.conversation.memory_id).exclude(
            pk=self.conversation.pk
        )

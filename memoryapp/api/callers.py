"""Which chat and project an outside agent speaks from."""

import hashlib
import json
from dataclasses import replace
from datetime import timedelta
from typing import Any

from django.utils import timezone

from memoryapp.errors import Refusal
from memoryapp.memory.agents.types import Caller
from memoryapp.memory.locating import locate, project_in
from memoryapp.memory.paths import is_absolute
from memoryapp.models import Agent, AnnouncedCall
from memoryapp.models.deferred import finish_writes, waiting_writes, write_soon, writes_have_waited
from memoryapp.models.transactions import write_transaction
from memoryapp.tools.registry import TOOLS

# Long enough for a user to answer the client's own permission prompt.
ANNOUNCEMENTS_LAST = timedelta(minutes=30)


def caller_at(agent: Agent, *, folder: str = "", root: str = "", remote: str = "") -> Caller:
    """The agent working in `folder`. Only a git root, or a `root` that it names, can become a project."""
    try:
        location = locate(folder, root=root, remote=remote)
    except Refusal:
        # A folder with an unusable name costs the agent its project, and no more.
        return Caller(agent)
    if project := project_in(agent.memory, location):
        return Caller(agent, project=project)
    if not is_absolute(location.root):
        return Caller(agent)
    return Caller(agent, project_path=location.root, project_remote=location.remote)


def announced_caller(agent: Agent, call: AnnouncedCall) -> Caller:
    caller = Caller(agent, project=call.project)
    if call.folder:
        # It may have become a project since.
        caller = caller_at(agent, root=call.folder, remote=call.remote)
    return replace(caller, conversation=call.conversation, read_only=call.from_subagent)


def call_digest(tool: str, arguments: Any) -> str:
    return hashlib.sha256(json.dumps([tool, arguments or {}], sort_keys=True).encode()).hexdigest()


def announce_call(*, caller: Caller, tool: str, arguments: Any, tool_use_id: str) -> None:
    assert caller.conversation
    write_soon(
        _save_announcement,
        agent_id=str(caller.agent.pk),
        conversation_id=str(caller.conversation.pk),
        project_id=caller.project and str(caller.project.pk),
        folder=caller.project_path,
        remote=caller.project_remote,
        from_subagent=caller.read_only,
        tool_use_id=tool_use_id,
        digest=call_digest(tool, arguments),
    )


def _save_announcement(**fields: Any) -> None:
    AnnouncedCall.objects.filter(created_at__lt=timezone.now() - ANNOUNCEMENTS_LAST).delete()
    AnnouncedCall.objects.create(**fields)


def announced_call(*, agent: Agent, tool: str, arguments: Any, tool_use_id: str) -> AnnouncedCall | None:
    """What the pre-tool hook said of this call: found by its id, or else the newest with its arguments."""
    if waiting_writes(_save_announcement):
        finish_writes()
    if tool in TOOLS and TOOLS[tool].writes and writes_have_waited():
        # Another process may be writing it just now, and a sub-agent's save must not pass for its parent's.
        with write_transaction():
            pass
    recent = agent.announced_calls.filter(created_at__gte=timezone.now() - ANNOUNCEMENTS_LAST)
    if tool_use_id:
        found = recent.filter(tool_use_id=tool_use_id)
    else:
        found = recent.filter(digest=call_digest(tool, arguments))
    return found.select_related("conversation", "project").order_by("pk").last()

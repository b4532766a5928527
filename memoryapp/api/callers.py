"""Which chat and project an outside agent speaks from."""

import hashlib
import json
from datetime import timedelta
from typing import Any

from django.utils import timezone

from memoryapp.errors import Refusal
from memoryapp.memory.agents.types import Caller
from memoryapp.memory.paths import clean_path, git_root
from memoryapp.memory.projects import find_project
from memoryapp.models import Agent, AnnouncedCall
from memoryapp.models.transactions import write_transaction

# Long enough for a user to answer the client's own permission prompt.
ANNOUNCEMENTS_LAST = timedelta(minutes=30)


def caller_at(agent: Agent, *, folder: str = "", root: str = "") -> Caller:
    """The agent working in `folder`. Only a git root, or a `root` that it names, can become a project."""
    try:
        if project := find_project(memory=agent.memory, path=folder or root):
            return Caller(agent, project=project)
        return Caller(agent, project_path=clean_path(root) or git_root(clean_path(folder)) or "")
    except Refusal:
        # A folder with an unusable name costs the agent its project, and no more.
        return Caller(agent)


def call_digest(tool: str, arguments: Any) -> str:
    return hashlib.sha256(json.dumps([tool, arguments or {}], sort_keys=True).encode()).hexdigest()


def announce_call(*, caller: Caller, tool: str, arguments: Any, tool_use_id: str) -> None:
    assert caller.conversation
    with write_transaction():
        AnnouncedCall.objects.filter(created_at__lt=timezone.now() - ANNOUNCEMENTS_LAST).delete()
        caller.agent.announced_calls.create(
            conversation=caller.conversation,
            folder=caller.project.path if caller.project else caller.project_path,
            from_subagent=caller.read_only,
            tool_use_id=tool_use_id,
            digest=call_digest(tool, arguments),
        )


def announced_call(*, agent: Agent, tool: str, arguments: Any, tool_use_id: str) -> AnnouncedCall | None:
    """What the pre-tool hook said of this call: found by its id, or else the newest with its arguments."""
    recent = agent.announced_calls.filter(created_at__gte=timezone.now() - ANNOUNCEMENTS_LAST)
    if tool_use_id:
        found = recent.filter(tool_use_id=tool_use_id)
    else:
        found = recent.filter(digest=call_digest(tool, arguments))
    return found.select_related("conversation").order_by("pk").last()

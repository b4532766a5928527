"""The conversations of a session's sub-agents."""

import re
from collections.abc import Iterable

from django.db.models import Q, QuerySet

from memoryapp.clients.table import coding_agents
from memoryapp.models import Conversation, Record


def subagents_of(parent: Conversation) -> QuerySet[Conversation]:
    """A sub-agent's id is its parent's before a slash, or is named in one of the parent's tool results."""
    if not (parent.external_id and parent.client):
        return Conversation.objects.none()
    named = [each for _, each in named_in([parent], client=parent.client)]
    # Nothing but its own row says of such a one that it was private or deleted.
    is_named = Q(external_id__in=named, private=False, deleted=False)
    others = Conversation.objects.filter(memory=parent.memory_id, client=parent.client).exclude(pk=parent.pk)
    return others.filter(Q(external_id__startswith=f"{parent.external_id}/") | is_named)


def named_in(parents: Iterable[Conversation], *, client: str) -> list[tuple[Conversation, str]]:
    """The sub-agents' session ids that their tool results give, each after the one that started it."""
    agent = coding_agents().get(client)
    if not agent or not agent.sub_agent_result:
        return []
    tool, pattern = agent.sub_agent_result
    results = Record.objects.filter(conversation__in=parents, kind=Record.Kind.TOOL_RESULT, data__name=tool)
    found = ((each, re.search(pattern, each.text)) for each in results.select_related("conversation"))
    return [(result.conversation, named[1]) for result, named in found if named]

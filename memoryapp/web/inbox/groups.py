"""The headings of the inbox's groups: proposals that were learned in one conversation."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby
from uuid import UUID

from django.db.models import Count, Q

from memoryapp.models import Agent, Conversation, Memory, Proposal
from memoryapp.web.inbox.prompts import Prompt


@dataclass(frozen=True)
class Group:
    conversation: Conversation
    agent: Agent
    # Over all the pages.
    waiting: int
    allowed: int
    is_counted: bool


def with_groups(memory: Memory, prompts: Sequence[Prompt]) -> list[tuple[Group | None, Prompt]]:
    """Each prompt with its group. `prompts` are in the order of `in_groups`."""
    learned = memory.proposals.filter(learned=True, conversation__in=set(filter(None, map(_key, prompts))))
    counts = (
        learned.order_by()
        .values_list("conversation")
        .annotate(
            waiting=Count("pk", filter=Q(status=Proposal.Status.PENDING)),
            allowed=Count("pk", filter=Q(change__isnull=False, change__undone_by=None)),
        )
    )
    by_conversation = {pk: (waiting, allowed) for pk, waiting, allowed in counts}
    rows: list[tuple[Group | None, Prompt]] = []
    for key, members in groupby(prompts, _key):
        together = list(members)
        first, group = together[0].proposal, None
        if key in by_conversation and first.conversation:
            group = Group(first.conversation, first.agent, *by_conversation[key], first.said_in > 1)
        rows += [(group, prompt) for prompt in together]
    return rows


def _key(prompt: Prompt) -> UUID | None:
    return prompt.proposal.conversation_id if prompt.proposal.learned else None

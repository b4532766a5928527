"""Follows a client that names no session, by the history that its requests share.

Each call leaves digests of its history. A later request that begins with one of those histories continues
that conversation. System prompts are left out, since clients rewrite them; and a history counts only once
the model has spoken, since many chats open with the same words. A first request that failed is the
exception: the same one, sent again soon, is its retry.
"""

from datetime import timedelta

from django.db.models import Exists, OuterRef
from django.utils import timezone

from memoryapp.formats.wire.blocks import Block, Kind, digest
from memoryapp.models import Agent, Conversation, ModelCall, Trail
from memoryapp.models.transactions import write_transaction

_FROM_MODEL = (Kind.ASSISTANT, Kind.TOOL_CALL)
_SPOKEN = (*_FROM_MODEL, Kind.USER, Kind.TOOL_RESULT)
# An answer this long, with what it answered, identifies a chat whose client drops its oldest messages.
_TELLING_LENGTH = 200
_MOST_LOOKED_UP = 200
FAILED = (ModelCall.End.ERROR, ModelCall.End.INTERRUPTED)
_RETRIED_WITHIN = timedelta(minutes=10)


def follow(agent: Agent, blocks: list[Block]) -> Conversation | None:
    wanted = (_telling_ends(agent, blocks) + _histories(agent, blocks))[-_MOST_LOOKED_UP:]
    trails = Trail.objects.filter(conversation__memory=agent.memory_id)
    known = set(trails.filter(digest__in=wanted).values_list("digest", flat=True))
    longest = next((value for value in reversed(wanted) if value in known), None)
    if longest is None:
        return _retried(agent, blocks)
    # Of two chats that are the same so far, take one that has not moved on.
    moved_on = Exists(Trail.objects.filter(conversation=OuterRef("conversation"), pk__gt=OuterRef("pk")))
    best = trails.filter(digest=longest).alias(moved_on=moved_on).order_by("moved_on", "-pk").first()
    return best.conversation if best else None


def leave(agent: Agent, conversation: Conversation, blocks: list[Block]) -> None:
    _store(conversation, _telling_ends(agent, blocks) + _histories(agent, blocks)[-1:])


def expect_retry(agent: Agent, conversation: Conversation, blocks: list[Block]) -> None:
    _store(conversation, [_whole_request(agent, blocks)])


def _retried(agent: Agent, blocks: list[Block]) -> Conversation | None:
    went_on = ModelCall.objects.filter(conversation=OuterRef("conversation")).exclude(end__in=FAILED)
    trails = Trail.objects.filter(
        ~Exists(went_on),
        digest=_whole_request(agent, blocks),
        conversation__active_at__gte=timezone.now() - _RETRIED_WITHIN,
    )
    return trail.conversation if (trail := trails.last()) else None


def _whole_request(agent: Agent, blocks: list[Block]) -> str:
    return digest("failed", str(agent.pk), *map(_identity, blocks))


def _store(conversation: Conversation, digests: list[str]) -> None:
    with write_transaction():
        if Conversation.objects.filter(pk=conversation.pk).exists():
            trails = [Trail(conversation=conversation, digest=value) for value in digests]
            Trail.objects.bulk_create(trails, ignore_conflicts=True)


def _histories(agent: Agent, blocks: list[Block]) -> list[str]:
    """A digest for each beginning of the history, shortest first."""
    digests: list[str] = []
    so_far = str(agent.pk)
    for block in blocks:
        if block.kind in _SPOKEN:
            so_far = digest(so_far, _identity(block))
            if digests or block.kind in _FROM_MODEL:
                digests.append(so_far)
    return digests


def _telling_ends(agent: Agent, blocks: list[Block]) -> list[str]:
    """The digest of the latest long answer and the block before it, if there is one."""
    spoken = [block for block in blocks if block.kind in _SPOKEN]
    for number in range(len(spoken) - 1, 0, -1):
        if spoken[number].kind == Kind.ASSISTANT and len(spoken[number].text) >= _TELLING_LENGTH:
            return [digest("end", str(agent.pk), *map(_identity, spoken[number - 1 : number + 1]))]
    return []


def _identity(block: Block) -> str:
    # Clients respell a tool's arguments and shorten its old results, but keep its id.
    return f"{block.kind}:{block.call_id or block.opaque or block.text.strip()}"

"""Outside sessions that are private or deleted. A row keeps their id, so that nothing records them later."""

from collections.abc import Iterable
from datetime import datetime
from uuid import UUID

from django.db.models import Count, F, Q, QuerySet
from django.db.models.functions import Greatest

from memoryapp.context.subagents import subagents_of
from memoryapp.formats.redaction import redact
from memoryapp.formats.wire.blocks import Block, Kind, digest
from memoryapp.models import (
    Conversation,
    HookSession,
    Memory,
    ModelCall,
    Proposal,
    Quote,
    Record,
    SessionLog,
    Trail,
)
from memoryapp.models.deferred import write_soon
from memoryapp.models.purging import ask_for_purge

TITLE = "Private session"
# What is left of a deleted session.
KEPT_FIELDS = (
    *("external_id", "source", "client", "agent_id", "project_id", "created_at", "active_at"),
    *("private", "paused", "withheld_until", "expired_at"),
)


def listed_conversations(memory: Memory) -> QuerySet[Conversation]:
    return memory.conversations.filter(deleted=False)


def make_private(conversation: Conversation) -> None:
    """For good: a resumed session's log and requests still hold what was said."""
    if not conversation.private:
        conversation.private = True
        write_soon(_save_as_private, conversation_id=str(conversation.pk))


def _save_as_private(*, conversation_id: str) -> None:
    rows = Conversation.objects.filter(pk=conversation_id)
    rows.update(private=True)
    drop_quotes(Quote.objects.filter(conversation__in=rows))
    rows.filter(title="").update(title=TITLE)


def turn_out_private(conversation: Conversation) -> None:
    """Drop what was stored of a session before its log showed it private. Call it in a write transaction."""
    if conversation.private:
        return
    _forget_quotes(_with_subagents(conversation))
    _with_subagents(conversation).exclude(pk=conversation.pk).delete()
    for name in ("records", "calls", "parts", "compactions", "ledgers", "sayings"):
        getattr(conversation, name).all().delete()
    SessionLog.objects.filter(conversation=conversation).delete()
    conversation.private, conversation.title = True, TITLE
    conversation.save(update_fields=["private", "title"])
    # So that its outline and its share of Usage are worked out again.
    Conversation.objects.filter(pk=conversation.pk).update(revision=F("revision") + 1)
    ask_for_purge()


def delete_conversation(conversation: Conversation) -> None:
    """With its sub-agents, and the quotes that were taken from it. Call it inside a write transaction."""
    conversation.refresh_from_db()
    if _is_a_session(conversation):
        remember_opening(conversation)
        trails = list(conversation.trails.values_list("digest", flat=True))
    else:
        trails = None
    _forget_quotes(_with_subagents(conversation))
    _with_subagents(conversation).delete()
    if trails is not None:
        fields = {name: getattr(conversation, name) for name in KEPT_FIELDS}
        kept = conversation.memory.conversations.create(deleted=True, **fields)
        Trail.objects.bulk_create(Trail(conversation=kept, digest=each) for each in trails)
    ask_for_purge()


def _is_a_session(conversation: Conversation) -> bool:
    """As opposed to a built-in chat, or a list of a client's searches or background calls."""
    return conversation.source != Conversation.Source.CHAT and (
        conversation.private
        or conversation.source in (Conversation.Source.HOOK, Conversation.Source.LOG)
        or conversation.calls.filter(purpose=ModelCall.Purpose.MAIN).exists()
        or HookSession.objects.filter(conversation=conversation).exists()
    )


def _with_subagents(conversation: Conversation) -> QuerySet[Conversation]:
    return Conversation.objects.filter(Q(pk=conversation.pk) | Q(pk__in=subagents_of(conversation)))


def _forget_quotes(conversations: QuerySet[Conversation]) -> None:
    """A chat that continues one has those words anyway, and needs the quote to tell what was withdrawn."""
    hand_overs = Record.objects.filter(form=Record.Form.RELAY, conversation__source=Conversation.Source.CHAT)
    hand_overs = hand_overs.filter(conversation__memory__in=conversations.values("memory"))
    needed = [pk for data in hand_overs.values_list("data", flat=True) for pk in data.get("proposals", ())]
    Proposal.objects.filter(conversation__in=conversations).exclude(pk__in=needed).update(quote="")
    drop_quotes(Quote.objects.filter(conversation__in=conversations))
    Quote.objects.filter(conversation=None, proposal__conversation__in=conversations).delete()


def drop_quotes(quotes: QuerySet[Quote]) -> None:
    """Their proposals are then said in that many conversations fewer. Call it inside a write transaction."""
    for pk, count in quotes.order_by().values_list("proposal").annotate(Count("conversation")):
        Proposal.objects.filter(pk=pk).update(said_in=Greatest(F("said_in") - count, 0))
    quotes.delete()


def remember_opening(conversation: Conversation) -> None:
    """Before its text goes. A fork has a new id and may name no parent, but it opens with the same words."""
    spoken = conversation.records.filter(thread="", kind__in=_SPOKEN).values_list("kind", "text", "data")
    blocks = (Block(Kind(kind), text, call_id=data.get("id", "")) for kind, text, data in spoken[:20])
    if opening := opening_of(blocks):
        conversation.trails.get_or_create(digest=opening)


def removed_until(memory_id: UUID, opening: str) -> datetime | None:
    """Up to when text was deleted or dropped from the conversations that opened in this way."""
    alike = Conversation.objects.filter(memory_id=memory_id, trails__digest=opening) if opening else []
    times = (each.active_at if each.deleted else each.expired_at for each in alike)
    return max(filter(None, times), default=None)


_SPOKEN = (Kind.USER, Kind.ASSISTANT, Kind.TOOL_CALL)


def opening_of(blocks: Iterable[Block]) -> str:
    """A digest of the user's first message and the start of its answer, or "" until there are both."""
    asked = ""
    for block in blocks:
        if block.kind == Kind.USER:
            asked = asked or redact(block.text).strip()
        elif asked and block.kind in _SPOKEN:
            return digest("opening", asked, block.call_id or redact(block.text).strip())
    return ""

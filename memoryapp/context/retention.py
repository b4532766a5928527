"""Dropping the text of old recorded requests. Their figures stay."""

from datetime import datetime, timedelta

from django.db.models import F, Max, Q
from django.utils import timezone

from memoryapp.context.parts import parts_in
from memoryapp.context.privacy import drop_quotes, remember_opening
from memoryapp.context.ranges import pack, unpack
from memoryapp.context.records import claim
from memoryapp.models import Conversation, Memory, Quote, Record, RetentionClock
from memoryapp.models.purging import ask_for_purge
from memoryapp.models.transactions import write_transaction

EXPIRED_TITLE = "Earlier session"
_BATCH = 500
# A step of the clock beyond this may be a wrong clock, and not an absence.
LONGEST_STEP = timedelta(days=2)
BELIEVED_AFTER = timedelta(days=7)
CLOCK_TICK = timedelta(minutes=30)


def expire_old_text(*, memory: Memory) -> None:
    """Drop what is past its time. It writes nothing where nothing is due."""
    now = _trusted_time(memory)
    if not memory.retention_days:
        return
    # Whole days, so that the database file is rewritten at most once a day.
    cutoff = (now - timedelta(days=memory.retention_days)).replace(hour=0, minute=0, second=0, microsecond=0)
    # An old log that was only just added gets its full time.
    old = memory.conversations.filter(created_at__lt=cutoff).exclude(log__added_at__gte=cutoff)
    has_more = Q(expired_at__lte=F("active_at"), expired_at__lt=cutoff)
    due = list(old.filter(Q(expired_at=None) | has_more, deleted=False))
    for conversation in due:
        _expire(conversation, cutoff)
    quoting = memory.proposals.filter(decided_at__lt=cutoff).exclude(quote="")
    quotes = Quote.objects.filter(proposal__memory=memory, proposal__decided_at__lt=cutoff)
    if due or quoting.exists() or quotes.exists():
        with write_transaction():
            quotes.delete()
            quoting.update(quote="")
            ask_for_purge()

    receipts = memory.receipts.filter(created_at__lt=cutoff).exclude(conversation__log__added_at__gte=cutoff)
    # Each note goes on showing where it was last sent.
    receipts = receipts.exclude(pk__in=memory.notes.exclude(last_receipt=None).values("last_receipt"))
    while batch := list(receipts.values_list("pk", flat=True)[:_BATCH]):
        with write_transaction():
            memory.receipts.filter(pk__in=batch).delete()


def _trusted_time(memory: Memory) -> datetime:
    """Dropped text is gone for good, so after a jump the old time counts until the new one has lasted."""
    now = timezone.now()
    clock = RetentionClock.objects.filter(memory=memory).first()
    if clock and not clock.doubted and clock.trusted <= now < clock.trusted + CLOCK_TICK:
        return now
    if clock is None:
        last_used = memory.conversations.aggregate(last=Max("active_at"))["last"] or memory.created_at
        clock = RetentionClock(memory=memory, trusted=max(last_used, memory.created_at))
    if clock.doubted and now >= clock.doubted + BELIEVED_AFTER:
        clock.trusted, clock.doubted = clock.doubted + BELIEVED_AFTER, None
    if now <= clock.trusted + LONGEST_STEP:
        clock.trusted, clock.doubted = now, None
    else:
        clock.doubted = min(clock.doubted or now, now)
    with write_transaction():
        RetentionClock.objects.update_or_create(
            memory=memory, defaults={"trusted": clock.trusted, "doubted": clock.doubted}
        )
    return clock.trusted


def _expire(conversation: Conversation, cutoff: datetime) -> None:
    with write_transaction():
        if not Conversation.objects.filter(pk=conversation.pk).exists():
            return
        claim(conversation, is_activity=False)
        parts_in(conversation, pack(_unused_parts(conversation, cutoff))).exclude(text="").update(text="")
        # A built-in chat's records are the chat itself. Elsewhere they are copies from requests.
        conversation.calls.filter(created_at__lt=cutoff).exclude(error="").update(error="")
        # These are not dated, and only help with the next message.
        conversation.ledgers.update(recent_messages=[])
        if conversation.source != Conversation.Source.CHAT:
            if conversation.expired_at is None:
                remember_opening(conversation)
                _drop_title(conversation)
            records = conversation.records.filter(created_at__lt=cutoff).exclude(kind=Record.Kind.COMPACTION)
            records.exclude(text="").update(text="", summary="", data={"expired": True})
            drop_quotes(conversation.quotes.filter(said_at__lt=cutoff))
            conversation.sayings.filter(said_at__lt=cutoff).delete()
            conversation.compactions.filter(created_at__lt=cutoff).update(summary="")
        Conversation.objects.filter(pk=conversation.pk).update(expired_at=cutoff)


def _drop_title(conversation: Conversation) -> None:
    """It was drawn from the first messages."""
    if conversation.title and not conversation.private and conversation.records.exists():
        Conversation.objects.filter(pk=conversation.pk).update(title=EXPIRED_TITLE)


def _unused_parts(conversation: Conversation, cutoff: datetime) -> list[int]:
    """The parts that no call since the cutoff carries. A log's newest parts wait for their call."""
    numbers = set(conversation.parts.values_list("number", flat=True))
    if conversation.active_at >= cutoff:
        old_calls = conversation.calls.filter(created_at__lt=cutoff).values_list("part_ranges", flat=True)
        newest = max((last for ranges in old_calls for _, last in ranges), default=0)
        numbers = {number for number in numbers if number <= newest}
    for ranges in conversation.calls.filter(created_at__gte=cutoff).values_list("part_ranges", flat=True):
        numbers.difference_update(unpack(ranges))
    return sorted(numbers)

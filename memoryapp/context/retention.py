"""Dropping the text of old recorded requests. Their figures stay."""

from datetime import datetime, timedelta

from django.db.models import F, Max, Q
from django.utils import timezone

from memoryapp.context.parts import parts_in
from memoryapp.context.ranges import pack, unpack
from memoryapp.context.records import claim
from memoryapp.models import Conversation, Memory, Record, RetentionClock
from memoryapp.models.transactions import write_transaction

_BATCH = 500
# A step of the clock beyond this may be a wrong clock, and not an absence.
LONGEST_STEP = timedelta(days=2)
BELIEVED_AFTER = timedelta(days=7)


def expire_old_text(*, memory: Memory) -> None:
    now = _trusted_time(memory)
    if not memory.retention_days:
        return
    cutoff = now - timedelta(days=memory.retention_days)
    # An old log that was only just added gets its full time.
    old = memory.conversations.filter(created_at__lt=cutoff).exclude(log__added_at__gte=cutoff)
    for conversation in old.filter(Q(expired_at=None) | Q(expired_at__lte=F("active_at"))):
        _expire(conversation, cutoff)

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
        if conversation.source != Conversation.Source.CHAT:
            records = conversation.records.filter(created_at__lt=cutoff).exclude(kind=Record.Kind.COMPACTION)
            records.exclude(text="").update(text="", summary="", data={"expired": True})
            conversation.compactions.filter(created_at__lt=cutoff).update(summary="")
        Conversation.objects.filter(pk=conversation.pk).update(expired_at=cutoff)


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

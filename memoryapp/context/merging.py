"""Adding what one way saw of an outside session to what the other ways saw."""

from collections import defaultdict, deque
from typing import Any, TypeVar

from django.db.models import F, Max, QuerySet

from memoryapp.context.admission import admitted_records, admitted_summary, drop_erased
from memoryapp.context.records import claim, fingerprint, last_position, memory_is_on, name_after
from memoryapp.models import Compaction, Conversation, ModelCall, Record, Way
from memoryapp.models.transactions import write_transaction

_LOOKUP_SIZE = 500

Rows = TypeVar("Rows", bound=QuerySet[Any])


def seen(rows: Rows, way: Way) -> Rows:
    return rows.alias(ways=F("seen_by").bitand(way.value)).filter(ways__gt=0)


def unseen(rows: Rows, way: Way) -> Rows:
    return rows.alias(ways=F("seen_by").bitand(way.value)).filter(ways=0)


def merge_records(*, conversation: Conversation, records: list[Record], way: Way, after: int = 0) -> None:
    """Save the records that no other way gave past position `after`. Call it with the conversation claimed.

    Each stored record stands for one offered record per way, so a message sent twice stays two.
    """
    records = admitted_records(conversation, records)
    for record in records:
        record.fingerprint = fingerprint(record)
    waiting = _unseen_twins({record.fingerprint for record in records}, way, after)
    position = last_position(conversation)
    memory_was_on = memory_is_on(conversation)
    new = []
    for record in records:
        if not waiting.get(record.fingerprint):
            position += 1
            record.position, record.seen_by, record.memory_was_on = position, way, memory_was_on
            new.append(record)
            continue
        twin = waiting[record.fingerprint].popleft()
        twin.seen_by |= way
        twin.is_final |= record.is_final
        twin.call_id = twin.call_id or record.call_id
        if way == Way.LOG:
            # The log has every step, so its times put what hooks gave earlier in order.
            twin.created_at = record.created_at
        twin.save(update_fields=["seen_by", "is_final", "call", "created_at"])
    drop_erased(conversation, new)
    Record.objects.bulk_create(new, batch_size=_LOOKUP_SIZE)
    name_after(conversation, new)


def _unseen_twins(fingerprints: set[str], way: Way, after: int) -> dict[str, deque[Record]]:
    twins: dict[str, deque[Record]] = defaultdict(deque)
    wanted = list(fingerprints)
    # A fingerprint includes its conversation, so the index on it alone finds them.
    candidates = unseen(Record.objects.filter(seen_by__gt=0), way)
    for start in range(0, len(wanted), _LOOKUP_SIZE):
        found = candidates.filter(fingerprint__in=wanted[start : start + _LOOKUP_SIZE], position__gt=after)
        for record in found.defer("text", "data"):
            twins[record.fingerprint].append(record)
    return twins


def record_compaction(
    *,
    conversation: Conversation,
    summary: str = "",
    automatic: bool | None = None,
    thread: str = "",
    way: Way = Way.HOOK,
) -> Compaction:
    """Note that an outside client has just compacted, unless another way has already said so."""
    with write_transaction():
        claim(conversation)
        answered = conversation.calls.filter(purpose=ModelCall.Purpose.MAIN)
        after_call = answered.aggregate(last=Max("number"))["last"] or 0
        latest = conversation.compactions.filter(thread=thread, after_call__gte=after_call).last()
        if latest is None or latest.seen_by & way:
            latest = Compaction(
                conversation=conversation,
                thread=thread,
                after_call=after_call,
                through_position=last_position(conversation),
            )
            marker = compaction_marker(latest)
            marker.position = latest.through_position + 1
            marker.save()
        latest.seen_by |= way
        latest.summary = latest.summary or admitted_summary(conversation, summary)
        latest.automatic = latest.automatic if automatic is None else automatic
        latest.save()
    return latest


def compaction_marker(compaction: Compaction) -> Record:
    """The unsaved record that stands where a compaction happened."""
    return Record(
        conversation_id=compaction.conversation_id,
        kind=Record.Kind.COMPACTION,
        thread=compaction.thread,
        data={"compaction_id": str(compaction.pk)},
        created_at=compaction.created_at,
    )

"""Prompts that our hook recorded and another hook then blocked, so that they were never said."""

from datetime import datetime

from memoryapp.context.records import fingerprint, name_after, record_from
from memoryapp.formats.redaction import redact
from memoryapp.formats.sessions.events import Blocked
from memoryapp.formats.sessions.titles import title_from
from memoryapp.formats.wire.blocks import Kind
from memoryapp.formats.wire.client_text import split_text
from memoryapp.models import Conversation, Record, Way
from memoryapp.models.purging import ask_for_purge


def drop_blocked_prompt(conversation: Conversation, event: Blocked, at: datetime) -> None:
    """Call it with the conversation claimed."""
    reported = conversation.records.filter(seen_by=Way.HOOK, thread="")
    if event.since:
        dropped = list(reported.filter(kind=Record.Kind.USER, created_at__range=(event.since, at)))
    else:
        blocks = split_text(redact(event.prompt).strip(), Kind.USER)
        wanted = [fingerprint(record_from(block, conversation=conversation, thread="")) for block in blocks]
        dropped = [record for each in wanted if (record := reported.filter(fingerprint=each).first())]
    if not dropped:
        return
    conversation.records.filter(pk__in=[record.pk for record in dropped]).delete()
    conversation.ledgers.update(recent_messages=[])
    conversation.refresh_from_db(fields=["title"])
    if conversation.title in [title_from(record.text) for record in dropped]:
        conversation.title = ""
        conversation.save(update_fields=["title"])
        name_after(conversation, list(conversation.records.filter(kind=Record.Kind.USER)[:20]))
    ask_for_purge()

"""What may be stored of a conversation. Every record, part, summary and title passes through here.

Nothing is stored of a session that is private or deleted, or while its project has recording off. What is
stored has lost its private text and its secrets.
"""

from datetime import datetime

from django.db.models import Q
from django.utils import timezone

from memoryapp.formats.redaction import redact, redact_json
from memoryapp.formats.secrets import mask_secrets
from memoryapp.formats.wire.blocks import Block, Kind
from memoryapp.formats.wire.client_text import SUMMARY_PRODUCER
from memoryapp.models import Conversation, Project, Record, RecordingGap
from memoryapp.models.deferred import write_soon
from memoryapp.text import shorten, storable


def admitted_text(conversation: Conversation, text: str) -> str:
    return redact(text) if conversation.is_recorded else ""


def admitted_summary(conversation: Conversation, text: str) -> str:
    """A summary may repeat anything that came before it, and so may a title that the client wrote."""
    return "" if conversation.has_gap else admitted_text(conversation, text)


def admitted_records(conversation: Conversation, records: list[Record]) -> list[Record]:
    """Those that may be stored, redacted in place."""
    if not conversation.is_recorded:
        return []
    is_chat = conversation.source == Conversation.Source.CHAT
    for record in records:
        # The chat needs the user's own message, private text and all, in order to go on.
        is_own_message = is_chat and record.kind == Record.Kind.USER
        record.text = mask_secrets(storable(record.text)) if is_own_message else redact(record.text)
        record.summary = record.summary and shorten(redact(record.summary), 255)
        data = redact_json(record.data)
        if data.get("thinking") != record.data.get("thinking"):
            del data["thinking"]  # It is signed, and a provider refuses an altered copy.
        record.data = data
    return records


def is_summary(block: Block) -> bool:
    return block.kind == Kind.INJECTION and block.name == SUMMARY_PRODUCER


def may_record(conversation: Conversation, project: Project | None, folder: str) -> bool:
    """A session can move into another project's folder, or into that of a removed one."""
    if not conversation.is_recorded or project or not folder:
        return conversation.is_recorded and (project is None or project.recording)
    gaps = RecordingGap.objects.filter(project__memory=conversation.memory_id, end=None)
    return not any(gap.holds(folder) for gap in gaps)


def note_recording(conversation: Conversation, *, is_on: bool) -> None:
    """Remember that a session went on unrecorded, as its log and its later requests will hold that part."""
    if conversation.paused == is_on and not (conversation.private or conversation.deleted):
        conversation.paused = not is_on
        conversation.withheld_until = timezone.now()
        at = conversation.withheld_until.isoformat()
        write_soon(_save_pause, conversation_id=str(conversation.pk), paused=not is_on, at=at)


def _save_pause(*, conversation_id: str, paused: bool, at: str) -> None:
    Conversation.objects.filter(pk=conversation_id).update(paused=paused, withheld_until=at)


def withhold_until(conversation: Conversation, moment: datetime) -> None:
    """Call it inside a write transaction."""
    conversation.withheld_until = max(moment, conversation.withheld_until or moment)
    earlier = Q(withheld_until=None) | Q(withheld_until__lt=moment)
    Conversation.objects.filter(earlier, pk=conversation.pk).update(withheld_until=moment)


def note_recording_switch(project: Project, *, before: Project | None) -> None:
    """Keep the project's gaps in step with its switch and its folders. Call it once the project is saved."""
    was_on = before is not None and before.recording
    if project.recording and (was_on or before is None):
        return
    gap = project.gaps.filter(end=None).first()
    gap = gap or RecordingGap(project=project, start=timezone.now() if was_on else None)
    gap.folders = sorted({*gap.folders, *project.folders, *(before.folders if before else ())})
    gap.end = timezone.now() if project.recording else None
    gap.save()

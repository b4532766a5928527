"""What may be stored of a conversation. Every record, part, summary and title passes through here.

Nothing is stored of a session that is private or deleted, or while its project has recording off. What is
stored has lost its private text, its secrets, and what can be recognised of erased notes.
"""

import re
from collections.abc import Sequence
from datetime import datetime

from django.db.models import Q
from django.utils import timezone

from memoryapp.formats.note_traces import ERASED, OUR_TOOL, blot, entries_in
from memoryapp.formats.redaction import redact, redact_json
from memoryapp.formats.secrets import mask_secrets
from memoryapp.formats.wire.blocks import Block, Kind
from memoryapp.formats.wire.client_text import SUMMARY_PRODUCER
from memoryapp.formats.wire.pieces import tool_use_key
from memoryapp.models import Conversation, Note, Part, Project, Proposal, Record, RecordingGap
from memoryapp.models.deferred import write_soon
from memoryapp.text import shorten, storable

# Some models only count their calls, as in `call_0`, and so give the same ids in every session.
_RANDOM_ID = re.compile(r"[A-Za-z0-9]{8}\Z")


def admitted_text(conversation: Conversation, text: str) -> str:
    return redact(text) if conversation.is_recorded else ""


def admitted_summary(conversation: Conversation, text: str, *, stored: str = "") -> str:
    """A summary may repeat anything that came before it, and so may a title that the client wrote.

    `stored` is the one that it would replace, which stays if a note was erased from it.
    """
    if ERASED in stored:
        return stored
    return (
        "" if conversation.has_gap else without_erased(conversation, [admitted_text(conversation, text)])[0]
    )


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


def without_erased(conversation: Conversation, texts: Sequence[str]) -> list[str]:
    """A client keeps what it was sent. An erased note has left us only its id to know it by."""
    found = [list(entries_in(text)) for text in texts]
    notes = Note.objects.filter(memory=conversation.memory_id).exclude(erased_at=None)
    erased = notes.full_ids({entry["id"] for entries in found for entry in entries})
    spans = ([each.span("wording") for each in entries if each["id"] in erased] for entries in found)
    return [blot(text, each) if each else text for text, each in zip(texts, spans, strict=True)]


def drop_erased(conversation: Conversation, rows: Sequence[Record | Part]) -> None:
    """In place, once they have their hashes, which must go on matching what the client holds."""
    for row, text in zip(rows, without_erased(conversation, [row.text for row in rows]), strict=True):
        row.text = text
    # A call that saved a note lacks the note's id, but a fork's copy has the id of the call.
    if calls := [(key, row) for row in rows if (key := _our_call(row))]:
        emptied = Proposal.objects.filter(memory=conversation.memory_id, text="").values("conversation")
        made = Record.objects.filter(conversation__in=emptied, kind=Kind.TOOL_CALL, text__contains=ERASED)
        texts = {_our_call(each): each.text for each in made if _RANDOM_ID.search(str(each.data.get("id")))}
        for key, row in calls:
            row.text = texts.get(key, row.text)


def _our_call(row: Record | Part) -> str:
    """The key of a call of one of our tools. Empty for any other row."""
    if row.kind != Kind.TOOL_CALL:
        return ""
    if isinstance(row, Part):
        return (row.tool_use or "") if OUR_TOOL.search(row.name) else ""
    return tool_use_key(str(row.data.get("id"))) if OUR_TOOL.search(str(row.data.get("name"))) else ""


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

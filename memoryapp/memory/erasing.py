"""Erasing for good: a note's text leaves every table, the notes folder and the database file."""

import time
from collections.abc import Iterable, Sequence
from typing import Any
from uuid import UUID

from django.db import connection, transaction
from django.db.models import JSONField, Model, Q, QuerySet, TextField
from django.utils import timezone

from memoryapp.context.parts import retired_digest
from memoryapp.errors import Code, Refusal
from memoryapp.memory.changes import Actor, in_chunks
from memoryapp.memory.clearing import clear_all
from memoryapp.memory.folder import remove_erased
from memoryapp.memory.locking import locked, touch
from memoryapp.memory.scrubbing import Scrubber
from memoryapp.models import (
    Category,
    Conversation,
    Ledger,
    Memory,
    Note,
    NoteFile,
    NoteVector,
    NoteVersion,
    Part,
    Proposal,
    Receipt,
    Record,
    StoredReply,
)
from memoryapp.models.ownership import rows_by_table
from memoryapp.models.transactions import sole_writer, write_transaction
from memoryapp.recall.index import drop_cached

# Other notes and categories are not copies, a file's name is needed to remove it, and the rest hold ids.
LEFT_ALONE = (Category, Ledger, Note, NoteFile, NoteVersion, Receipt)
# The short columns that hold wording. The others are names and identifiers, which must keep working.
CAPTIONS = ("label", "summary", "title", "use_when")
CHAT_MESSAGES = (Record.Kind.USER, Record.Kind.ASSISTANT)
CHECKPOINT_TRIES = 20
NO_WORDING: dict[str, Any] = {"title": "", "text": "", "use_when": "", "paths": []}

# A text, then its title and any quote.
Wording = tuple[str, ...]


def erase_notes(*, memory: Memory, notes: Iterable[Note]) -> int:
    """Erase notes that are in Recently deleted, and say how many that was."""
    ids = [note.pk for note in notes]
    for chunk in in_chunks(ids):
        if live := memory.notes.live().filter(pk__in=chunk).first():
            raise Refusal(Code.CONFLICT, f"“{live.title}” is not in Recently deleted. Delete it first.")
    # Copies go first: if this is cut short, the note is still there to erase again.
    _scrub_copies(memory, _wording_of(memory, ids))
    with locked(memory):
        touch(memory)
        erased = [note_id for chunk in in_chunks(ids) for note_id in _empty_notes(memory, chunk)]
        # These are the ends of messages, so a copy in them may lack the opening that we search by.
        Ledger.objects.filter(conversation__memory=memory).update(recent_messages=[])
    transaction.on_commit(lambda: _clean_up_files(memory, erased))
    return len(erased)


def erase_all(*, memory: Memory, actor: Actor) -> int:
    """Clear all, for good: every note, custom category and proposal."""
    clear_all(memory=memory, actor=actor)
    _scrub_copies(memory, _proposed_wording(memory.proposals.all()))
    with locked(memory):
        _empty_proposals(memory.proposals.all())
        memory.categories.exclude(deleted_at=None).delete()
        memory.import_previews.all().delete()
        memory.batches.update(label="", undone_at=timezone.now())
    return erase_notes(memory=memory, notes=memory.notes.recently_deleted())


def _proposals_about(memory: Memory, ids: Sequence[UUID]) -> QuerySet[Proposal]:
    keys = memory.notes.filter(pk__in=ids).exclude(text_key="").values("text_key")
    return memory.proposals.filter(Q(note__in=ids) | Q(change__note__in=ids) | Q(text_key__in=keys))


def _proposed_wording(proposals: QuerySet[Proposal]) -> list[Wording]:
    return list(proposals.values_list("text", "title", "use_when", "quote"))


def _wording_of(memory: Memory, ids: Sequence[UUID]) -> list[Wording]:
    wording: list[Wording] = []
    for chunk in in_chunks(ids):
        wording += NoteVersion.objects.filter(note__memory=memory, note__in=chunk).values_list(
            "text", "title", "use_when"
        )
        wording += _proposed_wording(_proposals_about(memory, chunk))
    return wording


def _scrub_copies(memory: Memory, wording: list[Wording]) -> None:
    texts, captions = {row[0] for row in wording}, {caption for row in wording for caption in row[1:]}
    if not any(texts):
        return
    scrubber = Scrubber(texts, captions=captions)
    for model, rows in rows_by_table(memory).items():
        if model not in LEFT_ALONE and (columns := _text_columns(model)):
            _scrub_rows(rows.exclude(kind__in=CHAT_MESSAGES) if model is Record else rows, columns, scrubber)


def _text_columns(model: type[Model]) -> list[str]:
    return [
        field.name
        for field in model._meta.concrete_fields
        if isinstance(field, TextField | JSONField) or field.name in CAPTIONS
    ]


def _scrub_rows(rows: QuerySet[Any], columns: list[str], scrubber: Scrubber) -> None:
    """Read without the write lock, as there may be a great deal; take it only for rows that hold a copy."""
    holders = [
        pk
        for pk, *values in rows.order_by().values_list("pk", *columns).iterator(chunk_size=200)
        if scrubber.scrub(values) != values
    ]
    for pk in holders:
        with write_transaction():
            for row in rows.select_for_update(of=["self"]).filter(pk=pk):
                for column in columns:
                    value, longest = (
                        scrubber.scrub(getattr(row, column)),
                        row._meta.get_field(column).max_length,
                    )
                    setattr(row, column, value[:longest] if longest else value)
                row.save(update_fields=[*columns, *_retire_hashes(row)])


def _retire_hashes(row: Model) -> list[str]:
    """A hash of the old text would confirm a guess at it. Gives the columns that changed.

    An outside session keeps its hashes. Its client holds the text anyway and may send it again, and
    they are what makes that match the erased row instead of being stored anew.
    """
    if isinstance(row, StoredReply):
        row.request_digest = ""
        return ["request_digest"]
    if isinstance(row, Part) and row.conversation.source == Conversation.Source.CHAT:
        row.digest = retired_digest()
        return ["digest"]
    return []


def _empty_notes(memory: Memory, wanted: Sequence[UUID]) -> list[UUID]:
    ids = list(memory.notes.recently_deleted().filter(pk__in=wanted).values_list("pk", flat=True))
    _empty_proposals(_proposals_about(memory, ids))
    NoteVector.objects.filter(note__in=ids).delete()
    NoteVersion.objects.filter(note__in=ids).update(**NO_WORDING)
    memory.notes.filter(pk__in=ids).update(
        **NO_WORDING, text_key="", tokens=0, erased_at=timezone.now(), revision=memory.revision
    )
    return ids


def _empty_proposals(proposals: QuerySet[Proposal]) -> None:
    waiting = proposals.filter(status=Proposal.Status.PENDING)
    waiting.update(status=Proposal.Status.DENIED, decided_at=timezone.now())
    proposals.update(**NO_WORDING, text_key="", quote="")


def _clean_up_files(memory: Memory, ids: list[UUID]) -> None:
    drop_cached(memory)
    remove_erased(memory=memory, note_ids=ids)
    purge_deleted_text()


def purge_deleted_text() -> None:
    """Rewrite a SQLite file: secure_delete misses the free space of pages, and the write-ahead log."""
    if connection.vendor != "sqlite" or connection.in_atomic_block:
        return
    with sole_writer(), connection.cursor() as cursor:
        cursor.execute("VACUUM")
        for _ in range(CHECKPOINT_TRIES):
            cursor.execute("PRAGMA wal_checkpoint(TRUNCATE)")
            if not cursor.fetchone()[0]:
                return
            time.sleep(0.1)
    message = (
        "The text is erased, but another program is reading the database, so its log file may still hold "
        "a copy. Close that program, and restart memoryapp."
    )
    raise Refusal(Code.UNAVAILABLE, message)

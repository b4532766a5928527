"""Erasing for good: a note's text leaves every table, the notes folder and the database file.

The notes go first, in one transaction with the operation that owes the rest. Their versions keep the
wording until its copies are gone, so that the work can be taken up again after a kill.
"""

from collections.abc import Iterable, Sequence
from typing import Any
from uuid import UUID

from django.db.models import Model
from django.utils import timezone

from memoryapp.context.parts import retired_digest
from memoryapp.errors import Code, Refusal
from memoryapp.formats.note_fields import no_wording
from memoryapp.memory.changes import Actor, in_chunks
from memoryapp.memory.clearing import cleared, plan_for
from memoryapp.memory.copies import Copies, proposals_about
from memoryapp.memory.folder import remove_erased
from memoryapp.memory.locking import locked, touch
from memoryapp.memory.lookalikes import is_same_import_row
from memoryapp.memory.notes import delete_notes
from memoryapp.memory.operations import MANY_NOTES, Progress, start, wait_for
from memoryapp.models import (
    Conversation,
    ImportPreview,
    ImportRow,
    Ledger,
    Memory,
    Note,
    NoteVector,
    NoteVersion,
    Operation,
    Part,
    Proposal,
    Quote,
    RemovedFile,
    StoredReply,
)
from memoryapp.models.deferred import finish_writes
from memoryapp.models.purging import database_bytes, purge_deleted_text
from memoryapp.models.transactions import write_transaction
from memoryapp.recall.corpora import drop_cached

# Up to this size, searching and rewriting the database takes well under a second.
SMALL_DATABASE_BYTES = 20 * 2**20


def erase_notes(*, memory: Memory, notes: Iterable[Note]) -> int:
    """Erase notes that are in Recently deleted, wait for the end, and say how many that was."""
    return wait_for(start_erasing(memory=memory, notes=notes)).count


def start_erasing(*, memory: Memory, notes: Iterable[Note], also: Sequence[str] = ()) -> Operation:
    """`also` has the keys of the lookalikes that the user chose."""
    ids = [note.pk for note in notes]
    with locked(memory):
        for chunk in in_chunks(ids):
            if live := memory.notes.live().filter(pk__in=chunk).first():
                raise Refusal(Code.CONFLICT, f"“{live.title}” is not in Recently deleted. Delete it first.")
        chosen = list(memory.notes.filter(pk__in=_ids(also, "note"), erased_at=None))
        delete_notes(memory=memory, notes=chosen, actor=Actor())
        operation = _new_operation(memory, len(ids), {"also": list(also)})
        _take_notes(operation, [*ids, *(note.pk for note in chosen)], proposals=_ids(also, "proposal"))
    return start(operation)


def start_erasing_all(*, memory: Memory, actor: Actor) -> Operation:
    """Clear all, for good: every note, custom category and proposal."""
    with locked(memory):
        operation = _new_operation(
            memory, memory.notes.filter(erased_at=None).count(), plan_for(memory, actor)
        )
    return start(operation)


def is_much_to_search() -> bool:
    return database_bytes() > SMALL_DATABASE_BYTES


def run_erasure(operation: Operation, progress: Progress) -> None:
    memory = operation.memory
    if "notes" not in operation.plan:
        _take_everything(operation, progress)
    notes, proposals = ([UUID(each) for each in operation.plan[name]] for name in ("notes", "proposals"))
    also = operation.plan.get("also", [])

    progress("Looking for copies", 0)
    finish_writes()
    copies = Copies(memory, notes=notes, proposals=proposals)
    _drop_import_rows(copies, chosen=_ids(also, "row"))
    conversations = set(_ids(also, "conversation"))
    for row in copies.holders(progress):
        if copies.scrubbed(row, lookalikes_in=conversations):
            _scrub(row, copies, conversations)
    remove_erased(memory=memory, note_ids=notes, chosen=_chosen(also, "file"))
    _drop_wording(memory, notes, proposals)

    progress("Rewriting the database file", None)
    if not operation.is_long:
        drop_cached(memory)
    purge_deleted_text()


def _new_operation(memory: Memory, count: int, plan: dict[str, Any]) -> Operation:
    is_long = count > MANY_NOTES or is_much_to_search()
    return memory.operations.create(kind=Operation.Kind.ERASE, count=count, is_long=is_long, plan=plan)


def _take_everything(operation: Operation, progress: Progress) -> None:
    """What was saved or changed after the user confirmed is not erased."""
    memory = operation.memory
    with cleared(operation, progress) as later:
        proposals = list(
            memory.proposals.filter(created_at__lte=operation.created_at).values_list("pk", flat=True)
        )
        notes = set(memory.notes.recently_deleted().values_list("pk", flat=True)) - later
        _take_notes(operation, list(notes), proposals=proposals)
        memory.categories.exclude(deleted_at=None).delete()
        memory.import_previews.filter(created_at__lte=operation.created_at).delete()
        memory.batches.update(label="", undone_at=timezone.now())


def _take_notes(operation: Operation, wanted: Sequence[UUID], *, proposals: Sequence[UUID]) -> None:
    memory, now = operation.memory, timezone.now()
    touch(memory)
    notes: list[UUID] = []
    about = set(proposals)
    for chunk in in_chunks(list(dict.fromkeys(wanted))):
        ids = list(memory.notes.recently_deleted().filter(pk__in=chunk).values_list("pk", flat=True))
        about.update(proposals_about(memory, ids).values_list("pk", flat=True))
        memory.notes.filter(pk__in=ids).update(
            **no_wording(), text_key="", tokens=0, erased_at=now, revision=memory.revision
        )
        notes += ids
    for chunk in in_chunks(list(about)):
        waiting = memory.proposals.filter(pk__in=chunk, status=Proposal.Status.PENDING)
        waiting.update(status=Proposal.Status.DENIED, decided_at=now)
    operation.plan |= {"notes": [each.hex for each in notes], "proposals": [each.hex for each in about]}
    operation.count = len(notes)
    operation.save(update_fields=["plan", "count"])


def _drop_import_rows(copies: Copies, *, chosen: Sequence[UUID]) -> None:
    """A row is never left half blotted, since it could still be imported. An export's preview goes whole."""
    rows = ImportRow.objects.filter(preview__memory=copies.memory)
    same = [pk for pk, text in rows.values_list("pk", "text") if text in copies.texts]
    doomed = [row.pk for row in rows.in_bulk(same).values() if is_same_import_row(row, copies)]
    for ids in in_chunks([*doomed, *chosen]):
        with write_transaction():
            copies.memory.import_previews.filter(rows__in=ids, export__isnull=False).delete()
            rows.filter(pk__in=ids).delete()


def _scrub(stale: Model, copies: Copies, conversations: set[UUID]) -> None:
    with write_transaction():
        for row in type(stale)._base_manager.select_for_update().filter(pk=stale.pk):
            values = copies.scrubbed(row, lookalikes_in=conversations)
            if isinstance(row, ImportPreview) and "export" in values:
                row.delete()
                continue
            for column, value in values.items():
                longest = getattr(row._meta.get_field(column), "max_length", None)
                setattr(row, column, value[:longest] if longest else value)
            row.save(update_fields=[*values, *_retire_hashes(row)])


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


def _drop_wording(memory: Memory, notes: Sequence[UUID], proposals: Sequence[UUID]) -> None:
    for ids in in_chunks(notes):
        with locked(memory):
            NoteVector.objects.filter(note__in=ids).delete()
            RemovedFile.objects.filter(note__in=ids).delete()
            NoteVersion.objects.filter(note__in=ids).update(**no_wording())
    with locked(memory):
        for ids in in_chunks(proposals):
            memory.proposals.filter(pk__in=ids).update(**no_wording(), text_key="", quote="")
            Quote.objects.filter(proposal__memory=memory, proposal__in=ids).delete()
        # These are the ends of messages, so a copy in them may lack the opening that we search by.
        Ledger.objects.filter(conversation__memory=memory).update(recent_messages=[])
        touch(memory)


def _chosen(keys: Sequence[str], kind: str) -> list[str]:
    return [key.removeprefix(f"{kind}:") for key in keys if key.startswith(f"{kind}:")]


def _ids(keys: Sequence[str], kind: str) -> list[UUID]:
    return [UUID(each) for each in _chosen(keys, kind)]

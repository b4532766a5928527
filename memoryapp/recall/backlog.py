"""Embedding notes and storing the result, so that no process has to do it again."""

import threading
from collections.abc import Callable
from uuid import UUID

from memoryapp.models import Memory, Note, NoteVector
from memoryapp.models.transactions import write_transaction
from memoryapp.recall.embedder import Embedder
from memoryapp.recall.passages import embed_note
from memoryapp.recall.snapshots import Snapshot
from memoryapp.recall.status import lacking_vectors

_NOTES_PER_STEP = 100


def embed_backlog(
    *,
    memory: Memory,
    embedder: Embedder,
    since: int = -1,
    stop: threading.Event | None = None,
    on_progress: Callable[[int, int], None] | None = None,
) -> None:
    """Give a vector to each note that changed after revision `since` and lacks one, newest first."""
    waiting = lacking_vectors(embedder).filter(memory=memory, revision__gt=since).order_by("-revision")
    ids = list(waiting.values_list("id", flat=True))
    for start in range(0, len(ids), _NOTES_PER_STEP):
        if stop and stop.is_set():
            return
        _embed_step(memory, embedder, ids[start : start + _NOTES_PER_STEP])
        if on_progress:
            on_progress(min(start + _NOTES_PER_STEP, len(ids)), len(ids))


def _embed_step(memory: Memory, embedder: Embedder, ids: list[UUID]) -> None:
    notes = Note.objects.filter(pk__in=ids, erased_at=None)
    stored = NoteVector.objects.filter(note__in=ids, model=embedder.name)
    known = {digest: bytes(data) for digest, data in stored.values_list("digest", "data")}
    vectors = [
        NoteVector(
            memory=memory,
            note_id=note.id,
            model=embedder.name,
            version=note.version,
            digest=note.digest,
            data=known.get(note.digest) or embed_note(embedder, note),
        )
        for note in map(Snapshot._make, notes.values_list(*Snapshot._fields))
    ]
    with write_transaction():
        # Under the memory's lock, so that a note erased in the meantime does not get its vector back.
        Memory.objects.select_for_update(no_key=True).filter(pk=memory.pk).exists()
        unchanged = set(notes.values_list("id", "version"))
        vectors = [vector for vector in vectors if (vector.note_id, vector.version) in unchanged]
        NoteVector.objects.filter(note__in=[vector.note_id for vector in vectors]).delete()
        NoteVector.objects.bulk_create(vectors)

"""What erasing asks of the notes folder."""

import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from typing import NamedTuple
from uuid import UUID

from memoryapp.errors import Refusal
from memoryapp.formats.memories.note_file import read_note_file
from memoryapp.memory.changes import in_chunks
from memoryapp.memory.folder.choosing import folder_of
from memoryapp.memory.folder.disk import Disk, digest
from memoryapp.memory.folder.fields import id_in
from memoryapp.models import Memory, NoteVersion
from memoryapp.models.transactions import write_transaction

_ID = re.compile(rb"^id: *([0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12})", re.M)


class File(NamedTuple):
    name: str
    text: str
    # It is one of the notes' files, or an exact copy of one.
    is_theirs: bool
    # It carries the id of one of the notes.
    names_one: bool
    # Where it has become a note of its own.
    note_id: UUID | None = None

    @property
    def key(self) -> str:
        """A name may repeat the text, so it is not stored."""
        return digest(self.name.encode())[:16]


def related_files(*, memory: Memory, note_ids: Collection[UUID]) -> Iterator[File]:
    """The notes' own files, the files that are no note's, and those that began as copies of theirs."""
    folder = folder_of(memory)
    if folder is None:
        return
    ids, linked = set(note_ids), dict(folder.files.values_list("name", "note"))
    for name, content in Disk(folder.path).scan()[0].items():
        if name in linked:
            if linked[name] in ids:
                yield File(name, "", is_theirs=True, names_one=True)
            elif (stated := _ID.search(content)) and UUID(stated[1].decode()) in ids:
                yield File(name, "", is_theirs=False, names_one=True, note_id=linked[name])
            continue
        try:
            values = read_note_file(content)
        except Refusal:
            values = {"text": content.decode(errors="replace")}
        note_id = id_in(values)
        is_copy = note_id in ids and NoteVersion.objects.filter(note=note_id, text=values["text"]).exists()
        yield File(name, values["text"], is_theirs=is_copy, names_one=note_id in ids)


def remove_erased(*, memory: Memory, note_ids: Collection[UUID], chosen: Collection[str] = ()) -> None:
    """Remove the notes' files, and those with the chosen keys. If the folder is away, its next pass does.

    A pass may be waiting for SQLite's writer lock, so this must not wait for the folder's.
    """
    folder = folder_of(memory)
    if folder is None:
        return
    removed = []
    for file in related_files(memory=memory, note_ids=note_ids):
        if file.is_theirs or (file.key in chosen and not file.note_id):
            with suppress(OSError):
                Disk(folder.path).remove(file.name)
                removed.append(file.name)
    for names in in_chunks(removed):
        with write_transaction():
            folder.files.filter(name__in=names).delete()
            folder.unreadable.filter(name__in=names).delete()

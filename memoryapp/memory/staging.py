"""Changing thousands of notes at once without keeping other writers out meanwhile.

Nearly all the time goes on making the rows. That is done with no lock, into temporary tables, and the
database then copies them in one short transaction. So nobody sees a part, and a kill leaves none.
"""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any
from uuid import UUID, uuid4

from django.db import DEFAULT_DB_ALIAS, connection, connections
from django.db.models import AutoField, Model

from memoryapp.memory.budget import WAY_OUT, guarding_budget
from memoryapp.memory.changes import WRITTEN_FIELDS, Actor, Draft, Edit
from memoryapp.memory.confidential import public_fields
from memoryapp.memory.locking import touch
from memoryapp.memory.validation import clean_fields
from memoryapp.models import Change, Memory, Note, NoteVersion

_quoted = connection.ops.quote_name


@contextmanager
def staging(memory: Memory) -> Iterator["Stage"]:
    stage = Stage(memory)
    if connection.vendor == "sqlite":
        # In KB. With the usual 2 MB, the copy would write each index page many times.
        _execute("PRAGMA cache_size = -65536")
    for table in stage.tables:
        table.create()
    try:
        yield stage
    finally:
        for table in stage.tables:
            _execute(f"DROP TABLE IF EXISTS {table.name}")


class Stage:
    """Each note is staged once. Revisions count from 1 here, and follow the memory's when published."""

    def __init__(self, memory: Memory) -> None:
        self.memory = memory
        self.tables = self._notes, self._versions, self._changes = (
            _Table(Note),
            _Table(NoteVersion),
            _Table(Change),
        )
        self._count = 0
        self._has_edits = False

    def draft(self, actor: Actor, edits: Sequence[Edit]) -> None:
        """As `apply_changes` would. Their projects and categories need not exist until they are published."""
        cleaned = [clean_fields(self.memory, public_fields(edit.fields)) for edit in edits]
        draft = Draft(self.memory, actor, edits, cleaned)
        for name, places in draft.open_places.items():
            places.update(fields.get(name) for fields in cleaned)
        for edit, fields in zip(edits, cleaned, strict=True):
            # A note that was erased since it was listed has nothing left to change.
            if not (edit.note and draft.notes[edit.note.pk].erased_at):
                draft.apply(edit, fields)
        self._has_edits |= any(edit.note for edit in edits)
        changes = draft.changes
        self.add([change.note for change in changes], [change.after for change in changes], changes)

    def add(self, notes: Sequence[Note], versions: Sequence[NoteVersion], changes: Sequence[Change]) -> None:
        for note in notes:
            note.revision = self._count = self._count + 1
        for change in changes:
            # A version has no id until it is published, so its number stands in.
            change.revision, change.after_id = change.note.revision, change.after.number
        for table, rows in zip(self.tables, (notes, versions, changes), strict=True):
            table.insert(rows)

    def leave_out(self, note_ids: Sequence[UUID]) -> None:
        values = [[_stored(note_id)] for note_id in note_ids]
        with connection.cursor() as cursor:
            for table, column in zip(self.tables, ("id", "note_id", "note_id"), strict=True):
                cursor.executemany(f"DELETE FROM {table.name} WHERE {column} = %s", values)

    def move(self, column: str, homes: Mapping[UUID, UUID | None]) -> None:
        """Put the projects or categories that were made at last in the place of their stand-ins."""
        values = [[_stored(real), _stored(stand_in)] for stand_in, real in homes.items() if real != stand_in]
        with connection.cursor() as cursor:
            for table in (self._notes, self._versions):
                cursor.executemany(f"UPDATE {table.name} SET {column} = %s WHERE {column} = %s", values)

    def publish(self, *, way_out: str = WAY_OUT) -> None:
        """Call it with the memory locked. A text that was saved meanwhile raises IntegrityError."""
        revision = f"revision + {self.memory.revision}"
        version = (
            f"(SELECT version.id FROM {_quoted(NoteVersion._meta.db_table)} version "
            "WHERE version.note_id = staged.note_id AND version.number = staged.after_id)"
        )
        with guarding_budget(self.memory, way_out=way_out):
            self._notes.copy(overwriting=WRITTEN_FIELDS if self._has_edits else (), revision=revision)
        self._versions.copy()
        self._changes.copy(revision=revision, after_id=version)
        touch(self.memory, by=max(self._count, 1))


class _Table:
    def __init__(self, model: type[Model]) -> None:
        self.name, self._real = f"staged_{uuid4().hex}", _quoted(model._meta.db_table)
        self._fields = [field for field in model._meta.concrete_fields if not isinstance(field, AutoField)]
        self._columns = ", ".join(_quoted(str(field.column)) for field in self._fields)

    def create(self) -> None:
        _execute(f"CREATE TEMPORARY TABLE {self.name} AS SELECT {self._columns} FROM {self._real} LIMIT 0")

    def insert(self, rows: Sequence[Model]) -> None:
        database = connections[DEFAULT_DB_ALIAS]
        values = [
            [field.get_db_prep_save(getattr(row, field.attname), database) for field in self._fields]
            for row in rows
        ]
        with database.cursor() as cursor:
            cursor.executemany(
                f"INSERT INTO {self.name} VALUES ({', '.join(['%s'] * len(self._fields))})", values
            )

    def copy(self, *, overwriting: Sequence[str] = (), **expressions: str) -> None:
        chosen = ", ".join(
            expressions.get(field.attname, _quoted(str(field.column))) for field in self._fields
        )
        # Without a WHERE, SQLite would read the ON below as part of a join.
        sql = f"INSERT INTO {self._real} ({self._columns}) SELECT {chosen} FROM {self.name} staged WHERE true"
        if overwriting:
            updates = ", ".join(f"{name} = excluded.{name}" for name in map(_quoted, overwriting))
            sql += f" ON CONFLICT (id) DO UPDATE SET {updates}"
        _execute(sql)


def _stored(value: UUID | None) -> Any:
    return Note._meta.pk.get_db_prep_value(value, connection)


def _execute(sql: str) -> None:
    with connection.cursor() as cursor:
        cursor.execute(sql)

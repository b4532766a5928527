"""One pass over the folder: take in what changed there, then write out what changed here."""

import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from datetime import timedelta
from pathlib import Path
from typing import Any, cast
from uuid import UUID

from django.conf import settings
from django.utils import timezone
from django.utils.text import slugify

from memoryapp.errors import Code, Refusal
from memoryapp.formats.memories.dates import days_in
from memoryapp.formats.memories.decoding import decode
from memoryapp.formats.memories.note_file import other_fields, read_note_file, write_note_file
from memoryapp.formats.memory_block import short_id
from memoryapp.formats.private import has_private
from memoryapp.memory.changes import Actor, Result, in_chunks
from memoryapp.memory.folder.disk import MARKER, Disk, digest, folder_lock
from memoryapp.memory.folder.fields import (
    field_digests,
    id_in,
    note_digest,
    note_fields,
    values_of,
    with_removed_fields,
)
from memoryapp.memory.locking import locked, touch
from memoryapp.memory.notes import (
    NewNote,
    add_notes,
    default_send,
    delete_notes,
    edit_note,
    is_for_occasions,
    restore_note,
)
from memoryapp.models import Memory, Note, NoteFile, NotesFolder, Origin, RemovedFile, UnreadableFile
from memoryapp.models.transactions import write_transaction
from memoryapp.text import storable, text_key, title_for

# Many editors save by moving the old file away first, so a file is not removed until it stays away.
GRACE = timedelta(seconds=2)
OUTSIDE = Actor(origin=Origin.OUTSIDE)
FIRST_SEEN = Actor(origin=Origin.FIRST_SEEN)
CONFIRMATION = "allow_secrets: true"
LINK_FIELDS = ["name", "note_digest", "file_digest", "field_digests", "missing_since", "other_fields"]
SAYS_THE_SAME = "It says the same as"
State = NotesFolder.State
# At four bytes a character, this still fits any file system.
_NAME_LENGTH = 48


def sync_folder(memory: Memory) -> None:
    if settings.TEAM_MODE:
        return
    with folder_lock():
        if folder := NotesFolder.objects.filter(memory=memory).first():
            _Pass(memory, folder).run()


def sync_and_settle(memory: Memory) -> None:
    """For a command that will not be there for the next pass: it waits to see if missing files return."""
    sync_folder(memory)
    if NoteFile.objects.filter(folder__memory=memory).exclude(missing_since=None).exists():
        time.sleep(GRACE.total_seconds())
        sync_folder(memory)


class _Pass:
    def __init__(self, memory: Memory, folder: NotesFolder) -> None:
        self.memory, self.folder, self.disk = memory, folder, Disk(folder.path)
        self.contents, self.faults = self.disk.scan()
        self.links = {link.note_id: link for link in folder.files.all()}
        self.notes = {note.pk: note for note in memory.notes.select_related("project", "category")}
        self.deleted: dict[str, list[Note]] = {}
        for note in self.notes.values():
            if note.deleted_at and not note.erased_at:
                self.deleted.setdefault(note.text_key, []).append(note)
        self.removed = {file.note_id: file for file in folder.removed_files.all()}
        self.known_before = set(self.links)
        self.changed_links: dict[UUID, NoteFile] = {}
        self.dropped_links: list[UUID] = []
        self.faults_before = set(folder.unreadable.values_list("name", "reason"))
        self.copies = {name for name, reason in self.faults_before if reason.startswith(SAYS_THE_SAME)}

    def run(self) -> None:
        if "." in self.faults and not self.contents:
            self.faults = {}
            self._finish(State.MISSING)
        elif self.links and not self.contents and not self.faults and self.disk.is_gone(MARKER):
            self._finish(State.EMPTIED)
        else:
            if self.folder.was_restored:
                self._set_newer_files_aside()
            self._take_in()
            self._notice_removals()
            with self._noting_faults("."):
                self.disk.mark()
            for note in self.notes.values():
                self._write_out(note)
            self._finish(State.IN_STEP)

    def _set_newer_files_aside(self) -> None:
        """They would undo the restore. Without a file, a restored note gets its own written again."""
        held = {(link.name, link.file_digest) for link in self.links.values()}
        newer = [name for name, content in self.contents.items() if (name, digest(content)) not in held]
        aside = Path(settings.HOME, "backups", f"{timezone.now():%Y%m%d-%H%M%S-%f}-notes-before-restore")
        for link in self.links.values():
            self._learn_other_fields(link)
        for name in newer:
            self.disk.move_out(name, aside)
            del self.contents[name]
        for link in [link for link in self.links.values() if self._is_missing(link)]:
            self._drop(link)
        self.known_before = set(self.links)
        self.folder.was_restored, self.folder.set_aside_in = False, str(aside) if newer else ""
        with write_transaction():
            self._store_links()
            self.folder.save(update_fields=["was_restored", "set_aside_in"])

    def _take_in(self) -> None:
        by_name = {link.name: link for link in self.links.values()}
        moved = {link.file_digest: link for link in self.links.values() if self._is_missing(link)}
        new = {}
        for name, content in sorted(self.contents.items()):
            link = by_name.get(name) or moved.pop(digest(content), None)
            if link and (link.name != name or link.missing_since):
                self._set(link, name=name, missing_since=None)
            if link:
                self._learn_other_fields(link)
            if link and (link.file_digest == digest(content) or self.notes[link.note_id].erased_at):
                continue
            with self._noting_faults(name):
                values = self._read(content)
                if link is None:
                    self._refuse_copy_of_deleted(name, values)
                link = link or self._link_by_id(name, values)
                if link is None:
                    new[name] = self._new_note(values)
                elif link.file_digest != digest(content):
                    self._take_edit(link, values)
        self._add(new)

    def _refuse_copy_of_deleted(self, name: str, values: dict[str, str]) -> None:
        """A sync tool's copy must not bring a note back. A file that is put back does."""
        for note in self.deleted.get(text_key(values["text"]), ()):
            link = self.links.get(note.pk)
            if name in self.copies or (link and not self._is_missing(link)):
                raise Refusal(Code.CONFLICT, f"{SAYS_THE_SAME} a note in Recently deleted. Remove it.")

    def _link_by_id(self, name: str, values: dict[str, str]) -> NoteFile | None:
        """For a file that was renamed and edited, put back, or left from an earlier time."""
        note_id = id_in(values)
        note = self.notes.get(note_id) if note_id else None
        if note is None:
            return None
        if note.erased_at:
            raise Refusal(Code.CONFLICT, "Its note was erased. Remove the id line to save it as a new note.")
        if link := self.links.get(note.pk):
            # While the first file is there, this one is a copy, and so a note of its own.
            return self._set(link, name=name, missing_since=None) if self._is_missing(link) else None
        link = self._set(NoteFile(folder=self.folder, note=note), name=name)
        is_put_back = note.deleted_at and self.folder.state != State.NEW
        stated = {field: values[field] for field in ("title", "text", "kind", "send") if field in values}
        if not is_put_back and note.versions.filter(**stated).exists():
            self._remember_file(link, values)  # Only out of date: the note is written over it.
        return link

    def _take_edit(self, link: NoteFile, values: dict[str, str]) -> None:
        """Only what was edited is applied, so a change made here meanwhile stays, or is a version."""
        note = self.notes[link.note_id]
        was_in_step = link.note_digest == note_digest(note)
        values = with_removed_fields(values, link)
        now = field_digests(values)
        edited = {name: values[name] for name in values if link.field_digests.get(name) != now[name]}
        fields = note_fields(self.memory, edited)
        with locked(self.memory):
            note.refresh_from_db()
            was_in_step = was_in_step and link.note_digest == note_digest(note)
            # What the file shows stays true, though an edit would move the date.
            for name, shown in (("title", "title"), ("noted_on", "date")):
                if shown in values:
                    fields.setdefault(name, getattr(note, name))
            if note.deleted_at:
                note = restore_note(note=note, actor=OUTSIDE).note
            self.notes[note.pk] = note = edit_note(
                note=note, actor=self._as_file(OUTSIDE, link.name), **fields
            ).note
            self._remember_file(link, values)
            # Left as the user saved it, unless the note holds more, or its title has followed the text.
            was_in_step = was_in_step and note.title == fields.get("title", note.title)
            link.note_digest = note_digest(note) if was_in_step else ""
            self._store_links()

    def _new_note(self, values: dict[str, str]) -> NewNote:
        fields = note_fields(self.memory, values)
        # A copied file brings a title that may be drawn from the first one's text.
        if "title" in fields and (original := id_in(values)) in self.notes:
            earlier = self.notes[original].versions.values_list("text", flat=True)
            fields["title"] = title_for(fields["text"], title=fields["title"], earlier=earlier)
        fields.setdefault(
            "send",
            default_send(
                kind=fields.get("kind", ""),
                said_by_user=False,
                for_occasions=is_for_occasions(fields, by_user=True),
            ),
        )
        return cast(NewNote, fields)

    def _add(self, new: dict[str, NewNote]) -> None:
        results: dict[str, Result] = {}
        try:
            added = add_notes(memory=self.memory, actor=FIRST_SEEN, notes=new.values()) if new else []
            results = dict(zip(new, added, strict=True))
        except Refusal:
            # One bad file must not hold up the rest.
            for name, fields in new.items():
                with self._noting_faults(name):
                    actor = self._as_file(FIRST_SEEN, name)
                    results[name] = add_notes(memory=self.memory, actor=actor, notes=[fields])[0]
        for name, result in results.items():
            note = self.notes[result.note.pk] = result.note
            link = self.links.get(note.pk)
            if link and not self._is_missing(link):
                self.faults[name] = f"{SAYS_THE_SAME} {link.name}. Change one of them, or remove it."
                continue
            link = self._set(link or NoteFile(folder=self.folder, note=note), name=name, missing_since=None)
            self._remember_file(link, self._read(self.contents[name]))
            link.note_digest = note_digest(note)

    def _notice_removals(self) -> None:
        now = timezone.now()
        missing = [link for link in self.links.values() if self._is_missing(link)]
        if any(link.missing_since is None for link in missing):
            # All wait for the last, so that a folder being emptied file by file is seen as emptied.
            for link in missing:
                self._set(link, missing_since=now)
        is_emptied = self.known_before <= {link.note_id for link in missing}
        removed = []
        for link in missing:
            note = self.notes[link.note_id]
            if note.deleted_at or (link.missing_since and now - link.missing_since >= GRACE):
                self._drop(link)
                # Otherwise its file is written again, and what was changed here is not lost.
                if not is_emptied and not note.deleted_at and link.note_digest == note_digest(note):
                    removed.append(note)
        if removed:
            with locked(self.memory):
                results = delete_notes(memory=self.memory, notes=removed, actor=OUTSIDE)
                self.notes.update((result.note.pk, result.note) for result in results)
                self._store_links()

    def _write_out(self, note: Note) -> None:
        link = self.links.get(note.pk)
        if (link is None and note.deleted_at) or (link and link.missing_since):
            return
        name = link.name if link else self._name_for(note)
        previous = self.contents.get(name) if link else None
        # A file that could not be read holds the user's work, and waits for them.
        if name in self.faults and not note.erased_at:
            return
        with self._noting_faults(name):
            if link and note.deleted_at:
                if note.erased_at or self.disk.still_holds(name, previous):
                    self.disk.remove(name)
                    self.faults.pop(name, None)
                    self._drop(link)
            elif link is None or link.note_digest != note_digest(note):
                self._write_file(note, link or NoteFile(folder=self.folder, note=note), name, previous)

    def _name_for(self, note: Note) -> str:
        former = self.removed.get(note.pk)
        return former.name if former and self.disk.make_way_for(former.name) else self._new_name(note)

    def _new_name(self, note: Note) -> str:
        """The start of its id keeps it apart from other notes, and from names such as AGENTS.md."""
        words = slugify(note.title, allow_unicode=True)[:_NAME_LENGTH].strip("-_") or "note"
        name = f"{words}-{short_id(note.pk)}.md"
        return name if self.disk.is_gone(name) else f"{note.pk}.md"

    def _write_file(self, note: Note, link: NoteFile, name: str, previous: bytes | None) -> None:
        values = values_of(note)
        former = self.removed.get(note.pk)
        text = write_note_file(
            values, other_fields(previous) if previous else former.other_fields if former else ""
        )
        if self.disk.still_holds(name, previous):
            self.disk.write(name, text)
            self.contents[name] = text.encode()
            self._remember_file(self._set(link, name=name, note_digest=note_digest(note)), values)

    def _finish(self, state: str) -> None:
        faults = {(name, storable(reason)) for name, reason in self.faults.items()}
        is_news = state != self.folder.state or faults != self.faults_before
        if not (is_news or self.changed_links or self.dropped_links):
            return
        with write_transaction():
            self._store_links()
            if is_news:
                self.folder.state = state
                self.folder.save(update_fields=["state"])
                self.folder.unreadable.all().delete()
                UnreadableFile.objects.bulk_create(
                    UnreadableFile(folder=self.folder, name=name, reason=reason) for name, reason in faults
                )
                touch(self.memory)

    @contextmanager
    def _noting_faults(self, name: str) -> Iterator[None]:
        try:
            yield
        except Refusal as refusal:
            self.faults[name] = refusal.message
        except OSError as error:
            self.faults[name] = f"It cannot be written: {error.strerror}."

    def _is_missing(self, link: NoteFile) -> bool:
        return link.name not in self.contents and self.disk.is_gone(link.name)

    def _read(self, content: bytes) -> dict[str, str]:
        # Saving the rest would later write the note over the file, and the user would lose that text.
        if has_private(decode(content)):
            raise Refusal(
                Code.INVALID, "It holds text marked as private, which is never stored. Take it out."
            )
        with days_in(self.memory.zone):
            return read_note_file(content)

    def _as_file(self, actor: Actor, name: str) -> Actor:
        is_confirmed = CONFIRMATION in other_fields(self.contents[name]).splitlines()
        return replace(actor, allow_secrets=is_confirmed, to_confirm=f"add “{CONFIRMATION}” to its fields")

    def _remember_file(self, link: NoteFile, values: dict[str, str]) -> None:
        self._set(link, file_digest=digest(self.contents[link.name]), field_digests=field_digests(values))
        link.other_fields = other_fields(self.contents[link.name])

    def _learn_other_fields(self, link: NoteFile) -> None:
        """For a file that an earlier release read."""
        if link.other_fields is None and link.name in self.contents:
            with suppress(Refusal):
                self._set(link, other_fields=other_fields(self.contents[link.name]))

    def _set(self, link: NoteFile, **values: Any) -> NoteFile:
        for name, value in values.items():
            setattr(link, name, value)
        self.links[link.note_id] = self.changed_links[link.note_id] = link
        return link

    def _drop(self, link: NoteFile) -> None:
        del self.links[link.note_id]
        self.changed_links.pop(link.note_id, None)
        self.dropped_links.append(link.note_id)
        self.removed[link.note_id] = RemovedFile(
            folder=self.folder, note_id=link.note_id, name=link.name, other_fields=link.other_fields or ""
        )

    def _store_links(self) -> None:
        for chunk in in_chunks(self.dropped_links):
            self.folder.files.filter(note__in=chunk).delete()
            self.folder.removed_files.filter(note__in=chunk).delete()
            # Asked now, as the note may have been erased since the pass began.
            kept = self.memory.notes.filter(pk__in=chunk, erased_at=None).values_list("pk", flat=True)
            RemovedFile.objects.bulk_create(self.removed[note_id] for note_id in kept)
        NoteFile.objects.bulk_create(
            self.changed_links.values(),
            batch_size=500,
            update_conflicts=True,
            unique_fields=["note"],
            update_fields=LINK_FIELDS,
        )
        self.changed_links, self.dropped_links = {}, []

"""Bringing our own JSON export back with its history.

This is the one writer of versions besides `apply_changes`, which can only add one version, dated now.
It takes the same lock, validation and budget guard.
"""

from collections.abc import Callable
from typing import Any
from uuid import UUID, uuid4

from memoryapp import limits
from memoryapp.formats.memories.own_json import NoteRecord, ProjectRecord, State, read_export
from memoryapp.memory.categories import (
    add_category,
    edit_category,
    find_category,
    has_room_for_category,
    profile_category,
)
from memoryapp.memory.changes import in_chunks
from memoryapp.memory.operations import Progress
from memoryapp.memory.paths import clean_path, clean_remote, is_repository
from memoryapp.memory.preferences import change_settings, current_settings, flattened, name_of
from memoryapp.memory.staging import Stage
from memoryapp.memory.validation import clean_fields
from memoryapp.models import Batch, Category, Change, ImportPreview, Note, NoteVersion, Project
from memoryapp.text import counted, estimate_tokens, fold, one_line, text_key

WAY_OUT = "Raise the budget in Settings, or leave some Every-message notes out, then import again."


class Restoration:
    def __init__(self, preview: ImportPreview) -> None:
        self.memory = preview.memory
        self.export = read_export(preview.export or {})
        # Settings are the user's current wishes, unless this memory has not been used yet.
        self.is_fresh = not self.memory.notes.exists()
        self.projects: dict[int | None, Project | None] = {None: None}
        known = list(self.memory.projects.all())
        for record in self.export.projects:
            self.projects[record.ref] = project = self._project_for(record, known)
            known.append(project)
        self.edited_since = self.replaced_there = 0
        # What the file's notes are called here.
        self._ids: dict[UUID | None, UUID] = {}
        # The places, in the file, of the notes that the memory lacks.
        self.absent = self._find_absent()

    def warnings(self) -> list[str]:
        warnings = []
        if deleted := sum(self.export.notes[place].deleted_at is not None for place in self.absent):
            warnings.append(f"Recently deleted comes along, with {counted(deleted, 'note')}.")
        if self.edited_since:
            warnings.append(f"Changed here since the export, and kept: {counted(self.edited_since, 'note')}.")
        if self.replaced_there:
            count = counted(self.replaced_there, "note")
            warnings.append(f"Replaced in the export but not here, and kept as they are: {count}.")
        if changed := self._changed_settings():
            listed = ", ".join(f"{name.replace('_', ' ')}: {value}" for name, value in changed.items())
            warnings.append(f"This memory is empty, so the export's settings come too ({listed}).")
        names = {fold(record.name) for record in self.export.categories if not record.deleted_at}
        names.update(self.memory.categories.filter(deleted_at=None).values_list("name_key", flat=True))
        if len(names) > limits.CUSTOM_CATEGORIES + 1:
            warnings.append(
                f"There can be {limits.CUSTOM_CATEGORIES} categories. Notes in the rest get none."
            )
        return warnings

    def prepare(
        self, stage: Stage, *, left_out: set[int], batch: Batch | None, progress: Progress
    ) -> Callable[[], None]:
        """Stage the notes, and give what publishes them once the memory is locked."""
        memory = self.memory
        records = [self.export.notes[place] for place in sorted(self.absent - left_out)]
        stand_ins: dict[int | None, Category] = {
            record.ref: Category(memory=memory, deleted_at=None if record.is_profile else record.deleted_at)
            for record in self.export.categories
        }
        categories: dict[int | None, Category | None] = {None: None, **stand_ins}
        staged = 0
        ids = self._free_ids(records)
        self._ids |= {record.id: note_id for record, note_id in zip(records, ids, strict=True)}
        self._relink_orphans(records)
        for chunk in in_chunks(list(zip(records, ids, strict=True))):
            notes, versions, changes = [], [], []
            for record, note_id in chunk:
                note = self._note(record, note_id, categories)
                notes.append(note)
                for version in record.versions:
                    details = version.model_dump(include={"number", "origin", "agent_name", "created_at"})
                    versions.append(NoteVersion(note=note, **details, **self._state(version, categories)))
                if not note.deleted_at:
                    added = {"action": Change.Action.ADDED, "after": versions[-1], "batch": batch}
                    changes.append(Change(memory=memory, note=note, **added))
            stage.add(notes, versions, changes)
            staged += len(chunk)
            progress("Preparing the notes", staged / len(records))

        def publish() -> None:
            if changed := self._changed_settings():
                change_settings(memory=memory, **changed)
            for project in filter(None, self.projects.values()):
                if project._state.adding:
                    project.save()
            homes = {ref: category.pk if category else None for ref, category in self._categories().items()}
            stage.move("category_id", {stand_in.pk: homes[ref] for ref, stand_in in stand_ins.items()})
            stage.publish(way_out=WAY_OUT)

        return publish

    def _project_for(self, record: ProjectRecord, known: list[Project]) -> Project:
        name, path = one_line(record.name), clean_path(record.path)
        remote = clean_remote(record.remote, strict=False)
        current = [project for project in known if not project.removed_at]
        for project in [] if record.removed_at else current:
            if project.path == path and (path or fold(project.name) == fold(name)):
                return project
        for project in [] if record.removed_at or not remote else current:
            if (project.remote, project.subfolder) == (
                remote,
                record.subfolder,
            ) and not project._state.adding:
                return project
        taken = {folder for project in current for folder in project.folders}
        for project in known:
            is_back = record.removed_at or not project.removed_at
            if project.created_at == record.created_at and is_back and not project._state.adding:
                return project
        includes_nested = record.includes_nested
        if includes_nested is None:
            includes_nested = not is_repository(path, remote=remote, subfolder=record.subfolder)
        return Project(
            memory=self.memory,
            name=name,
            path=path,
            other_paths=[each for each in map(clean_path, record.other_paths) if each and each not in taken],
            remote=remote,
            **record.model_dump(include={"subfolder", "recording"}),
            includes_nested=includes_nested,
            created_at=record.created_at,
            removed_at=record.removed_at,
        )

    def _find_absent(self) -> set[int]:
        held = list(
            self.memory.notes.values("id", "project", "text_key", "created_at", "deleted_at", "replaced_by")
        )
        live = {note["id"]: note["text_key"] for note in held if not note["deleted_at"]}
        places: set[tuple[UUID | None, str]] = {
            (note["project"], note["text_key"])
            for note in held
            if not (note["deleted_at"] or note["replaced_by"])
        }
        ever = {note["id"] for note in held}
        copies = {(note["created_at"], note["text_key"]) for note in held}
        live_copies = {(note["created_at"], note["text_key"]) for note in held if not note["deleted_at"]}
        replaced = {note["id"] for note in held if note["replaced_by"]}
        self._ids = {note_id: note_id for note_id in ever}
        by_text = {(note["project"], note["text_key"]): note["id"] for note in held if not note["deleted_at"]}
        absent = set()
        for place, record in enumerate(self.export.notes):
            project, key = self.projects[record.project], text_key(record.text)
            home = (project.pk if project else None, key)
            if record.deleted_at:
                if record.id not in ever and (record.created_at, key) not in copies:
                    absent.add(place)
            elif record.id in live:
                self.edited_since += live[record.id] != key
                self.replaced_there += bool(record.replaced_by) and record.id not in replaced
            elif record.replaced_by:
                if (record.created_at, key) not in live_copies:
                    absent.add(place)
            elif home not in places:
                places.add(home)
                absent.add(place)
            elif home in by_text:
                self._ids[record.id] = by_text[home]
        return absent

    def _changed_settings(self) -> dict[str, Any]:
        if not self.is_fresh:
            return {}
        current = current_settings(self.memory)
        wanted = {name_of(key): value for key, value in flattened(self.export.settings)}
        if self.memory.tenant.enforce_figures_rule:
            wanted.pop("keep_figures_out", None)
        return {name: value for name, value in wanted.items() if current[name] != value}

    def _categories(self) -> dict[int | None, Category | None]:
        memory = self.memory
        found: dict[int | None, Category | None] = {None: None}
        for record in self.export.categories:
            details = record.model_dump(include={"guidance", "auto_recall"})
            category: Category | None
            if record.is_profile:
                category = profile_category(memory)
                if self.is_fresh:
                    edit_category(category=category, **details)
            elif record.deleted_at:
                same = {"name_key": fold(record.name), "deleted_at": record.deleted_at}
                category = memory.categories.filter(**same).first() or memory.categories.create(
                    name=one_line(record.name), **same, **details
                )
            else:
                category = find_category(memory=memory, name=record.name)
                if category is None and has_room_for_category(memory):
                    category = add_category(memory=memory, name=record.name, **details)
            found[record.ref] = category
        return found

    def _relink_orphans(self, records: list[NoteRecord]) -> None:
        """A note whose successor does not come along is replaced by the one that has its text, if any."""
        live = [record for record in records if not record.deleted_at]
        orphans = [record for record in live if record.replaced_by and record.replaced_by not in self._ids]
        if not orphans:
            return

        def place(record: NoteRecord) -> tuple[UUID | None, str]:
            project = self.projects[record.project]
            return project.pk if project else None, text_key(record.text)

        current = self.memory.notes.current().values_list("pk", "project", "text_key")
        holders: dict[tuple[UUID | None, str], UUID] = {(project, key): pk for pk, project, key in current}
        holders |= {place(record): record.id for record in live if not record.replaced_by}
        for record in orphans:
            if (holder := holders.setdefault(place(record), record.id)) != record.id:
                record.replaced_by = record.versions[-1].replaced_by = holder

    def _free_ids(self, records: list[NoteRecord]) -> list[UUID]:
        """A note keeps its id, unless a deleted note or another person's copy has it."""
        taken: set[UUID] = set()
        for chunk in in_chunks([record.id for record in records]):
            taken.update(Note.objects.filter(pk__in=chunk).values_list("pk", flat=True))
        ids = []
        for record in records:
            ids.append(uuid4() if record.id in taken else record.id)
            taken.add(record.id)
        return ids

    def _note(self, record: NoteRecord, id: UUID, categories: dict[int | None, Category | None]) -> Note:
        state = self._state(record, categories)
        if not record.deleted_at and (category := categories[record.category]) and category.deleted_at:
            state["category_id"] = None
        return Note(
            id=id,
            memory=self.memory,
            version=record.versions[-1].number,
            tokens=estimate_tokens(state["text"]),
            text_key=text_key(state["text"]),
            **record.model_dump(include={"source", "agent_name", "created_at", "updated_at"}),
            **state,
        )

    def _state(self, state: State, categories: dict[int | None, Category | None]) -> dict[str, Any]:
        fields = {name: getattr(state, name) for name in State.model_fields}
        places = {"project": self.projects[state.project], "category": categories[state.category]}
        successor = fields["replaced_by_id"] = self._ids.get(fields.pop("replaced_by"))
        # Its successor was erased, or is left out. It must not be sent again for that.
        fields["enabled"] &= successor is not None or state.replaced_by is None
        return clean_fields(self.memory, fields | places)

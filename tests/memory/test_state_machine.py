"""Any sequence of changes keeps the budget and the history, and touches nothing but its targets."""

import shutil
import tempfile
from datetime import date
from graphlib import TopologicalSorter
from pathlib import Path

import pytest
from django.db import DEFAULT_DB_ALIAS, connection, transaction
from django.db.models import Q
from hypothesis import Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

from memoryapp.accounts.people import owner_memory
from memoryapp.cli.backups import mark_as_restored
from memoryapp.cli.databases import copy_rows, sqlite_file
from memoryapp.errors import Refusal
from memoryapp.formats.note_fields import no_wording
from memoryapp.memory import (
    categories,
    clearing,
    erasing,
    exporting,
    folder,
    notes,
    preferences,
    projects,
    replacing,
    undo,
)
from memoryapp.memory.agents import writes
from memoryapp.memory.agents.proposals import allow_proposal
from memoryapp.memory.agents.types import Caller
from memoryapp.models import NoteFile, NoteVersion
from memoryapp.models.notes import STATE_FIELDS
from memoryapp.recall.corpora import drop_cached
from memoryapp.text import fold, text_key
from tests.support.clearing import clear_all
from tests.support.database import migrated_database
from tests.support.imports import import_into
from tests.support.notes import USER, text_of

texts = st.builds(text_of, st.sampled_from([3, 10, 25]), st.sampled_from("aAbc"))
# Each holds the one before it.
alike = st.sampled_from(["Use pytest", "Use pytest-xdist", "Use pytest-xdist with four workers"])
texts |= alike
sends = st.sampled_from(["always", "always", "relevant"])
last_days = st.sampled_from([None, date(2020, 1, 31), date(2999, 1, 31)])
picks = st.integers(0, 50)
has_notes = precondition(lambda machine: machine.note_ids)
# Shrinking a failure here takes many minutes.
PHASES = [Phase.generate]


class Changes(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.savepoint = transaction.savepoint()
        self.memory = owner_memory()
        preferences.change_settings(memory=self.memory, budget=40)
        self.projects = [None, *(projects.add_project(memory=self.memory, name=name) for name in "PQ")]
        self.categories = [None, *(categories.add_category(memory=self.memory, name=name) for name in "CD")]
        self.note_ids = []
        self.exported, self.imported = "", set()
        self.history = {}
        # The notes and proposals that the step may change, and how all stood before it.
        self.targets, self.standing = set(), {}
        self.folder = Path(tempfile.mkdtemp())
        folder.choose_folder(memory=self.memory, path=str(self.folder))

    def teardown(self):
        transaction.savepoint_rollback(self.savepoint)
        shutil.rmtree(self.folder)

    def attempt(self, service, **arguments):
        """A refusal must leave everything as it was."""
        before = self.everything()
        try:
            return service(**arguments)
        except Refusal:
            assert self.everything() == before

    def everything(self):
        self.memory.refresh_from_db()
        tables = (self.memory.notes, self.memory.changes, self.memory.categories, self.memory.projects)
        return (
            self.memory.revision,
            self.memory.budget,
            [list(rows.order_by("pk").values()) for rows in tables],
        )

    def note(self, pick):
        self.targets.add(note_id := self.note_ids[pick % len(self.note_ids)])
        return self.memory.notes.get(pk=note_id)

    def aim_at_change(self, change):
        """A replacement is one change with a part for each note."""
        whole = change.part_of_id or change.pk
        self.targets.update(
            self.memory.changes.filter(Q(pk=whole) | Q(part_of=whole)).values_list("note", flat=True)
        )

    def aim_at(self, rows):
        self.targets.update(rows.values_list("pk", flat=True))

    def how_all_stand(self):
        sending = ("text", "title", "project", "kind", "send", "enabled", "paths", "expires_on")
        rows = [
            *self.memory.notes.values_list("pk", *sending, "deleted_at", "replaced_by"),
            *self.memory.proposals.values_list("pk", *sending, "status"),
        ]
        return {pk: values for pk, *values in rows}

    def take_up_new_notes(self):
        new = self.memory.notes.exclude(pk__in=self.note_ids).order_by("revision")
        self.note_ids += new.values_list("pk", flat=True)

    @rule(text=texts, send=sends, project=st.integers(0, 2), category=st.integers(0, 2))
    def add(self, text, send, project, category):
        fields = {"send": send, "project": self.projects[project], "category": self.categories[category]}
        if result := self.attempt(notes.add_note, memory=self.memory, actor=USER, text=text, **fields):
            assert fold(result.note.text) == fold(text)
            assert (result.change is None) == (result.note.pk in self.note_ids)
            self.note_ids += [result.note.pk] if result.change else []

    @has_notes
    @rule(
        pick=picks,
        fields=st.fixed_dictionaries({}, optional={"text": texts, "send": sends, "enabled": st.booleans()}),
    )
    def edit(self, pick, fields):
        before = self.note(pick)
        if self.attempt(notes.edit_note, note=before, actor=USER, **fields):
            for name in ("text", "send", "enabled", "kind", "project_id", "category_id"):
                assert getattr(self.note(pick), name) == fields.get(name, getattr(before, name))

    @has_notes
    @rule(pick=picks, last_day=last_days)
    def set_expiry(self, pick, last_day):
        if self.attempt(notes.edit_note, note=self.note(pick), actor=USER, expires_on=last_day):
            assert self.note(pick).expires_on == last_day

    @has_notes
    @rule(chosen=st.lists(picks, min_size=1, max_size=2), text=texts, then_undo=st.booleans())
    def replace_by_a_successor(self, chosen, text, then_undo):
        old = list({self.note(pick) for pick in chosen})
        self.aim_at(self.memory.notes.current().filter(text_key=text_key(text)))
        sent_before = set(self.memory.notes.sendable())
        result = self.attempt(
            replacing.replace_notes, memory=self.memory, actor=USER, replaces=old, text=text
        )
        if not result:
            return
        self.take_up_new_notes()
        assert fold(result.note.text) == fold(text)
        assert not result.note.is_expired
        for note in set(old) - {result.note}:
            assert self.memory.notes.filter(pk=note.pk, text=note.text, replaced_by=result.note).exists()
        if then_undo:
            undo.undo_change(change=result.change, actor=USER)
            assert set(self.memory.notes.sendable()) == sent_before

    @has_notes
    @rule(chosen=st.lists(picks, max_size=3), project=st.integers(0, 2))
    def move(self, chosen, project):
        moving = [self.note(pick) for pick in chosen]
        self.attempt(
            notes.edit_notes, memory=self.memory, notes=moving, actor=USER, project=self.projects[project]
        )

    @has_notes
    @rule(pick=picks, erase=st.booleans())
    def switching_off_and_deleting_are_never_refused(self, pick, erase):
        if not self.note(pick).deleted_at:
            notes.edit_note(note=self.note(pick), actor=USER, enabled=not erase and self.note(pick).enabled)
            notes.delete_note(note=self.note(pick), actor=USER)
        if erase:
            self.aim_at(self.note(pick).proposals)
            erasing.erase_notes(memory=self.memory, notes=[self.note(pick)])

    @has_notes
    @rule(pick=picks, version=st.none() | st.integers(1, 3))
    def restore(self, pick, version):
        note = self.note(pick)
        if result := self.attempt(notes.restore_note, note=note, actor=USER, version=version):
            assert result.note.deleted_at is None
            assert result.note.text == note.versions.get(number=version or note.version).text

    @has_notes
    @rule(pick=st.integers(0, 3))
    def undo(self, pick):
        change = list(self.memory.changes.all()[: pick + 1])[-1]
        self.aim_at_change(change)
        if result := self.attempt(undo.undo_change, change=change, actor=USER):
            assert bool(result.note.deleted_at) == (not change.before or bool(change.before.deleted_at))
            assert result.note.text == (change.before or change.after).text
            with pytest.raises(Refusal):
                undo.undo_change(change=change, actor=USER)

    @rule(category=st.integers(1, 2), action=st.sampled_from(["on", "off", "delete"]))
    def change_category(self, category, action):
        if action == "delete":
            self.aim_at(self.categories[category].notes)
            self.attempt(clearing.delete_category, category=self.categories[category], actor=USER)
        else:
            self.attempt(
                categories.edit_category, category=self.categories[category], auto_recall=action == "on"
            )

    @rule(project=st.integers(1, 2), removed=st.booleans())
    def remove_or_restore_project(self, project, removed):
        self.attempt(
            projects.remove_project if removed else projects.restore_project, project=self.projects[project]
        )

    @rule(restore=st.booleans())
    def clear_or_restore(self, restore):
        if not restore:
            self.aim_at(self.memory.notes.live())
            clear_all(memory=self.memory, actor=USER)
        elif batch := clearing.restorable_batches(self.memory).first():
            self.aim_at(self.memory.notes.filter(changes__batch=batch))
            self.attempt(undo.undo_batch, batch=batch, actor=USER)

    @rule(budget=st.sampled_from([12, 30, 60]))
    def set_budget(self, budget):
        self.attempt(preferences.change_settings, memory=self.memory, budget=budget)

    @rule(text=alike, project=st.integers(0, 2))
    def propose(self, text, project):
        caller = Caller(self.memory.agents.get(is_builtin=True), project=self.projects[project])
        self.attempt(writes.remember, caller=caller, text=text, scope="project" if project else "global")

    @has_notes
    @rule(pick=picks)
    def replace(self, pick):
        proposal = self.memory.proposals.filter(status="pending").first()
        before = self.note(pick)
        if proposal and self.attempt(allow_proposal, proposal=proposal, replace=before):
            self.targets.add(proposal.pk)
            after = self.note(pick)
            assert after.text == proposal.text
            assert (after.project, after.send, after.kind) == (before.project, before.send, before.kind)

    @rule(export=st.sampled_from([exporting.export_json, exporting.export_markdown]))
    def export(self, export):
        self.exported = export(self.memory)

    @precondition(lambda machine: machine.exported)
    @rule()
    def import_the_export(self):
        if self.attempt(import_into, memory=self.memory, content=self.exported):
            self.imported.update(self.memory.notes.exclude(pk__in=self.note_ids).values_list("pk", flat=True))
            self.take_up_new_notes()

    @rule()
    def sync_the_folder(self):
        count = self.memory.notes.count()
        folder.sync_folder(self.memory)
        assert self.memory.notes.count() == count
        assert len(list(self.folder.glob("*.md"))) == self.memory.notes.live().count()

    @has_notes
    @rule(pick=picks, text=texts)
    def edit_a_file(self, pick, text):
        self.sync_the_folder()
        before = self.note(pick)
        if link := NoteFile.objects.filter(note=before).first():
            file = self.folder / link.name
            saved = file.read_text()
            file.write_text(saved.removesuffix(f"{before.text}\n") + text)
            folder.sync_folder(self.memory)
            after, is_refused = self.note(pick), link.folder.unreadable.exists()
            assert after.text == (before.text if is_refused else text)
            assert (after.project, after.send, after.enabled) == (before.project, before.send, before.enabled)
            if is_refused:
                file.write_text(saved)

    @invariant()
    def only_the_targets_changed(self):
        now = self.how_all_stand()
        assert {pk for pk, values in self.standing.items() if now.get(pk) != values} <= self.targets
        self.targets, self.standing = set(), now

    @invariant()
    def no_project_is_over_budget(self):
        self.memory.refresh_from_db()
        sent = [
            note
            for note in self.memory.notes.select_related("category")
            if note.enabled and note.send == "always" and not note.deleted_at
            if not note.replaced_by_id and not note.is_expired
            if not note.category or note.category.auto_recall
        ]
        for project_id in [None, *self.memory.projects.current().values_list("pk", flat=True)]:
            characters = sum(len(note.text) for note in sent if note.project_id in (None, project_id))
            assert characters / 4 <= self.memory.budget

    @invariant()
    def history_only_grows_and_ends_at_the_note(self):
        self.memory.refresh_from_db()
        versions = {(row["note_id"], row["number"]): row for row in NoteVersion.objects.values()}
        erased = set(self.memory.notes.exclude(erased_at=None).values_list("pk", flat=True))
        for key, row in self.history.items():
            assert versions[key] == (row | no_wording() if key[0] in erased else row)
        self.history = versions
        for note in self.memory.notes.all():
            assert all(versions[note.pk, note.version][name] == getattr(note, name) for name in STATE_FIELDS)
            assert note.revision <= self.memory.revision
        assert len(versions) == sum(self.memory.notes.values_list("version", flat=True))
        # An imported note brings its earlier versions, without the changes that made them.
        made_here = [key for key in versions if key[0] not in self.imported]
        assert len(made_here) == self.memory.changes.exclude(note__in=self.imported).count()

    @invariant()
    def replaced_and_expired_notes_are_not_sent_and_form_no_circle(self):
        assert not any(note.replaced_by_id or note.is_expired for note in self.memory.notes.sendable())
        successors = self.memory.notes.exclude(replaced_by=None).values_list("pk", "replaced_by")
        TopologicalSorter({old: [new] for old, new in successors}).prepare()

    @invariant()
    def live_notes_are_distinct_and_in_live_categories(self):
        live = list(self.memory.notes.live().select_related("category"))
        current = [note for note in live if not note.replaced_by_id]
        assert len({(note.project_id, fold(note.text)) for note in current}) == len(current)
        assert not any(note.category and note.category.deleted_at for note in live)


class ChangesAndRestores(Changes):
    def __init__(self, alias):
        super().__init__()
        self.alias, self.backed_up = alias, None

    @has_notes
    @rule()
    def back_up(self):
        copy_rows(source=DEFAULT_DB_ALIAS, target=self.alias)
        self.backed_up = self.standing, self.history, list(self.note_ids)

    @precondition(lambda machine: machine.backed_up)
    @rule()
    def restore_the_backup(self):
        folder.sync_folder(self.memory)
        mark_as_restored(self.alias)
        copy_rows(source=self.alias, target=DEFAULT_DB_ALIAS)
        drop_cached(self.memory)
        self.standing, self.history, self.note_ids = *self.backed_up[:2], list(self.backed_up[2])
        self.sync_the_folder()
        assert self.how_all_stand() == self.standing


@pytest.mark.slow
def test_restores_among_them_hold(django_db_setup, django_db_blocker, tmp_path):
    if connection.vendor != "sqlite":
        pytest.skip("PostgreSQL cannot empty its tables inside the test's transaction")
    (tmp_path / "backup").write_bytes(migrated_database())
    # Not the db fixture, which forbids a second database.
    with django_db_blocker.unblock(), sqlite_file(tmp_path / "backup") as alias, transaction.atomic():
        run_state_machine_as_test(
            lambda: ChangesAndRestores(alias),
            settings=settings(max_examples=15, stateful_step_count=40, phases=PHASES),
        )
        transaction.set_rollback(True)


@pytest.mark.slow
def test_any_sequence_of_changes_keeps_the_rules(db):
    run_state_machine_as_test(
        Changes, settings=settings(max_examples=25, stateful_step_count=40, phases=PHASES)
    )

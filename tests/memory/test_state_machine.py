"""Any sequence of changes keeps the budget, the history and the text of every note intact."""

import pytest
from django.db import transaction
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

from memoryapp.accounts.people import owner_memory
from memoryapp.errors import Refusal
from memoryapp.memory import categories, clearing, erasing, notes, preferences, projects, undo
from memoryapp.models import NoteVersion
from memoryapp.models.notes import STATE_FIELDS
from memoryapp.text import fold
from tests.support.notes import USER, text_of

texts = st.builds(text_of, st.sampled_from([3, 10, 25]), st.sampled_from("aAbc"))
sends = st.sampled_from(["always", "always", "relevant"])
picks = st.integers(0, 50)
has_notes = precondition(lambda machine: machine.note_ids)


class Changes(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.savepoint = transaction.savepoint()
        self.memory = owner_memory()
        preferences.change_settings(memory=self.memory, budget=40)
        self.projects = [None, *(projects.add_project(memory=self.memory, name=name) for name in "PQ")]
        self.categories = [None, *(categories.add_category(memory=self.memory, name=name) for name in "CD")]
        self.note_ids = []
        self.history = {}

    def teardown(self):
        transaction.savepoint_rollback(self.savepoint)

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
        return self.memory.notes.get(pk=self.note_ids[pick % len(self.note_ids)])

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
        if result := self.attempt(undo.undo_change, change=change, actor=USER):
            assert bool(result.note.deleted_at) == (not change.before or bool(change.before.deleted_at))
            assert result.note.text == (change.before or change.after).text
            with pytest.raises(Refusal):
                undo.undo_change(change=change, actor=USER)

    @rule(category=st.integers(1, 2), action=st.sampled_from(["on", "off", "delete"]))
    def change_category(self, category, action):
        if action == "delete":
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
            clearing.clear_all(memory=self.memory, actor=USER)
        elif batch := clearing.restorable_batches(self.memory).first():
            self.attempt(undo.undo_batch, batch=batch, actor=USER)

    @rule(budget=st.sampled_from([12, 30, 60]))
    def set_budget(self, budget):
        self.attempt(preferences.change_settings, memory=self.memory, budget=budget)

    @invariant()
    def no_project_is_over_budget(self):
        self.memory.refresh_from_db()
        sent = [
            note
            for note in self.memory.notes.select_related("category")
            if note.enabled and note.send == "always" and not note.deleted_at
            if not note.category or note.category.auto_recall
        ]
        for project_id in [None, *self.memory.projects.current().values_list("pk", flat=True)]:
            characters = sum(len(note.text) for note in sent if note.project_id in (None, project_id))
            assert characters / 4 <= self.memory.budget

    @invariant()
    def history_only_grows_and_ends_at_the_note(self):
        versions = {(row["note_id"], row["number"]): row for row in NoteVersion.objects.values()}
        erased = set(self.memory.notes.exclude(erased_at=None).values_list("pk", flat=True))
        for key, row in self.history.items():
            assert versions[key] == (row | {"title": "", "text": ""} if key[0] in erased else row)
        self.history = versions
        for note in self.memory.notes.all():
            assert all(versions[note.pk, note.version][name] == getattr(note, name) for name in STATE_FIELDS)
            assert note.revision <= self.memory.revision
        assert len(versions) == sum(self.memory.notes.values_list("version", flat=True))
        assert len(versions) == self.memory.changes.count()

    @invariant()
    def live_notes_are_distinct_and_in_live_categories(self):
        live = list(self.memory.notes.live().select_related("category"))
        assert len({(note.project_id, fold(note.text)) for note in live}) == len(live)
        assert not any(note.category and note.category.deleted_at for note in live)


@pytest.mark.slow
def test_any_sequence_of_changes_keeps_the_rules(db):
    run_state_machine_as_test(Changes, settings=settings(max_examples=25, stateful_step_count=40))

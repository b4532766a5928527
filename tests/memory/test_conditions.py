"""Use when, file patterns and the last day, through each way of writing a note."""

import json
from datetime import date, timedelta

import pytest

from memoryapp.errors import Code
from memoryapp.formats.file_patterns import matches_any, split_patterns
from memoryapp.memory.erasing import erase_notes
from memoryapp.memory.exporting import export_json
from memoryapp.memory.notes import delete_note, edit_note, restore_note
from memoryapp.memory.undo import undo_change
from memoryapp.models import NoteVersion
from tests.support.notes import USER, save
from tests.support.recalling import recall
from tests.support.refusals import refused

CONDITIONS = {
    "use_when": "writing a query",
    "paths": ["db/**", "*.{sql,psql}"],
    "expires_on": date(2099, 1, 10),
}


def conditions_of(note):
    return {name: getattr(note, name) for name in CONDITIONS}


@pytest.mark.parametrize(
    ("patterns", "file", "matches"),
    [
        (["*.sql"], "db/seed.sql", True),
        (["/*.sql"], "db/seed.sql", False),
        (["./db/*.sql"], "db/seed.sql", True),
        (["db/"], "app/db/models.py", True),
        (["src/**/*.{ts,tsx}"], "src/a/b.tsx", True),
        (["src/**", "!src/gen/**"], "src/gen/api.ts", False),
    ],
)
def test_patterns_match_as_in_gitignore(patterns, file, matches):
    assert matches_any(patterns, [file]) is matches


def test_a_comma_inside_braces_separates_nothing():
    assert split_patterns("*.{ts,tsx}, docs/**\n My Files/*") == ["*.{ts,tsx}", "docs/**", "My Files/*"]


@pytest.mark.parametrize("pattern", ["src/[abc", "#notes", "a\\", "{a,b}" * 9, "a,b"])
def test_a_broken_pattern_is_named(memory, pattern):
    with refused(Code.INVALID) as refusal:
        save(memory, "Quote identifiers", paths=["*.sql", pattern])
    assert pattern in refusal.value.message
    assert not memory.notes.exists()


@pytest.mark.parametrize("fields", [{"use_when": "x" * 201}, {"paths": [f"{n}.py" for n in range(21)]}])
def test_the_limits_are_stated(memory, fields):
    with refused(Code.TOO_LONG):
        save(memory, "Quote identifiers", **fields)


def test_a_note_for_files_is_not_sent_with_every_message_unless_asked(memory):
    assert save(memory, "Quote identifiers", paths=["*.sql"]).send == "relevant"
    assert save(memory, "Indent by two", paths=["*.sql"], send="always").send == "always"


def test_undo_history_and_the_export_keep_them(memory):
    note = save(memory, "Quote identifiers", **CONDITIONS)
    cleared = {"use_when": "", "paths": [], "expires_on": None}
    change = edit_note(note=note, actor=USER, **cleared).change
    assert conditions_of(undo_change(change=change, actor=USER).note) == CONDITIONS
    assert conditions_of(restore_note(note=note, actor=USER, version=2).note) == cleared
    first = json.loads(export_json(memory))["notes"][0]["versions"][0]
    assert {name: first[name] for name in CONDITIONS} == CONDITIONS | {"expires_on": "2099-01-10"}


def test_erasing_takes_the_line_and_the_patterns_too(memory):
    note = delete_note(note=save(memory, "Quote identifiers", **CONDITIONS), actor=USER).note
    erase_notes(memory=memory, notes=[note])
    for rows in (memory.notes, NoteVersion.objects):
        assert all(row == ("", []) for row in rows.values_list("use_when", "paths"))


def test_a_note_is_sent_through_its_last_day_and_then_withdrawn(memory, monkeypatch):
    today = memory.today()
    save(memory, "On leave", expires_on=today)
    save(memory, "Call me Skipper")
    chat = memory.conversations.create(source="api")
    assert len(recall(memory=memory, message="", conversation=chat).sent) == 2
    monkeypatch.setattr(type(memory), "today", lambda _: today + timedelta(days=1))
    later = recall(memory=memory, message="", conversation=chat)
    assert (len(later.retracted), later.left_out_counts["expired"]) == (1, 1)
    assert [note.text for note in memory.notes.sendable()] == ["Call me Skipper"]


def test_rest_sets_and_clears_them(api):
    given = CONDITIONS | {"expires_on": "2099-01-10"}
    note = api.post("/notes", {"text": "Quote identifiers", **given}).json()
    assert {name: note[name] for name in given} == given
    changed = api.patch(f"/notes/{note['id']}", {"expires_on": None}).json()
    assert {name: changed[name] for name in given} == given | {"expires_on": None}
    assert api.patch(f"/notes/{note['id']}", {"expires_on": "2099-02-30"}).status_code == 422

from datetime import datetime

from memoryapp.memory.changes import Actor
from memoryapp.memory.erasing import erase_notes
from memoryapp.memory.notes import delete_note, edit_note
from memoryapp.models import Origin
from tests.support.notes import USER, save


def test_versions_are_listed_newest_first_with_their_marks_and_origins(pages, memory):
    note = save(memory, "Export as CSV", actor=Actor(origin=Origin.IMPORT))
    edit_note(note=note, actor=USER, enabled=False)
    edit_note(note=note, actor=Actor(origin=Origin.OUTSIDE), enabled=True)

    text = pages.get("note-history", note.pk).text

    rows = [
        "Current Version 3 · Edited outside the app",
        "Off Version 2 · Memory page",
        "UTC Version 1 · Import",
    ]
    assert sorted(rows, key=text.index) == rows


def test_a_version_is_shown_beside_the_current_text_with_what_else_differs(pages, memory, kiln):
    note = save(memory, "Export as CSV", title="Format")
    edit_note(note=note, actor=USER, text="Export as Parquet", project=kiln)

    reply = pages.get("note-version", note.pk, 1)

    assert "Export as <del>CSV</del><ins>Parquet</ins>" in reply.html
    assert "ScopeGlobalKiln" in reply.text


def test_restoring_adds_a_version_and_confirms_with_the_old_ones_time(pages, memory):
    note = save(memory, "Export as CSV")
    edit_note(note=note, actor=USER, text="Export as Parquet")

    reply = pages.post("note-restore", note.pk, 1)

    assert [(version.text, version.origin) for version in note.versions.all()] == [
        ("Export as CSV", "restored"),
        ("Export as Parquet", "page"),
        ("Export as CSV", "page"),
    ]
    told_time = datetime.fromisoformat(reply.events["toast"]["at"])
    assert abs(told_time - note.versions.get(number=1).created_at).total_seconds() < 0.001


def test_a_long_history_is_paged_and_back_returns_to_the_same_page(pages, memory):
    note = save(memory, "Draft 1")
    for number in range(2, 28):
        edit_note(note=note, actor=USER, text=f"Draft {number}")

    assert "Version 2 ·" not in pages.get("note-history", note.pk).text
    assert "Version 2 ·" in pages.get("note-history", note.pk, page=2).text
    assert "?page=2&amp;from=2" in pages.get("note-version", note.pk, 2).html
    assert pages.get("note-version", note.pk, 10**30).status == 404


def test_a_link_to_an_erased_notes_history_says_what_became_of_it(owner_client, memory):
    note = delete_note(note=save(memory, "Export as CSV"), actor=USER).note
    erase_notes(memory=memory, notes=[note])

    assert "erased for good" in owner_client.get(f"/memory/notes/{note.pk}/history/", follow=True).text

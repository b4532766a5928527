from datetime import date

import pytest
from django.db import connection

from memoryapp.memory.categories import live_categories, profile_category
from memoryapp.memory.notes import add_notes, delete_note, edit_note
from memoryapp.memory.preferences import change_settings
from tests.support.imports import import_into
from tests.support.leaks import every_file
from tests.support.notes import USER, save, text_of


def confirm(pages, name, *arguments, **data):
    """Open the dialog, and press its button."""
    return pages.post(name, *arguments, count=pages.get(name, *arguments).value_of("count"), **data)


def test_delete_asks_first_and_restore_confirms_by_title(pages, memory):
    note = save(memory, "My ferry leaves from pier nine", title="Ferry")

    question = pages.get("note-delete", note.pk).text
    assert "Delete “Ferry”?" in question
    assert "you can restore it" in question
    assert memory.notes.live().count() == 1

    undo_url = pages.post("note-delete", note.pk).undo_url
    assert pages.get("memory", show="deleted").note_ids == [str(note.pk)]
    assert pages.post(undo_url).toast == "Restored “Ferry”."
    assert memory.notes.live().count() == 1


def test_a_repeated_request_changes_a_note_once(pages, memory):
    note = save(memory, "Call me Skipper")

    for name in ("note-switch", "note-delete", "note-restore"):
        assert pages.post(name, note.pk, enabled="false").toast
        assert pages.post(name, note.pk, enabled="false").toast

    assert note.versions.count() == 4


@pytest.mark.parametrize("action", ["note-switch", "note-restore"])
def test_bringing_a_note_back_past_the_budget_offers_the_way_out(pages, memory, action):
    change_settings(memory=memory, budget=100)
    note = save(memory, text_of(60, "a"))
    pages.post("note-switch" if action == "note-switch" else "note-delete", note.pk, enabled="false")
    save(memory, text_of(60, "b"))

    offer = pages.post(action, note.pk, enabled="true")
    assert "120 tokens, and the budget is 100" in offer.text
    assert memory.notes.sendable().count() == 1

    pages.post(action, note.pk, enabled="true", when_relevant=offer.value_of("when_relevant"))
    assert memory.notes.sendable().get(pk=note.pk).send == "relevant"


def test_clearing_a_project_counts_and_reaches_that_project_alone(pages, memory, kiln, loom):
    for number, project in enumerate([kiln, kiln, loom, loom, loom, None]):
        save(memory, f"Note {number}", project=project)

    assert "This deletes 2 notes." in pages.get("project-clear", kiln.pk).text
    confirm(pages, "project-clear", kiln.pk)
    assert memory.notes.live().count() == 4
    confirm(pages, "global-clear")
    assert {note.project for note in memory.notes.live()} == {loom}


def test_clear_all_goes_past_the_page_size_and_can_be_restored(pages, memory, glazes):
    homes = [glazes, profile_category(memory)]
    notes = [{"text": f"Note {number}", "category": homes[number % 2]} for number in range(260)]
    add_notes(memory=memory, actor=USER, notes=notes)

    assert "This deletes 260 notes and 1 category." in pages.get("clear-all").text
    undo_url = confirm(pages, "clear-all").undo_url

    assert memory.notes.live().count() == 0
    assert [category.name for category in live_categories(memory)] == ["About you"]
    assert undo_url in pages.get("memory", show="deleted").html
    assert pages.post(undo_url).toast == "Restored 260 notes."
    assert glazes.notes.live().count() == 130
    assert "already been undone" in pages.post(undo_url).refusal


def test_deleting_a_category_counts_its_notes_in_all_projects(pages, memory, kiln, glazes):
    save(memory, "Tenmoku", category=glazes, project=kiln)
    save(memory, "Shino", category=glazes)
    other = save(memory, "Call me Skipper")

    assert "deletes its 2 notes" in pages.get("category-delete", glazes.pk).text
    undo_url = confirm(pages, "category-delete", glazes.pk).undo_url
    assert list(memory.notes.live()) == [other]

    pages.post(undo_url)
    assert live_categories(memory).get(name="Glazes").notes.live().count() == 2


def test_a_dialog_whose_count_went_stale_asks_again(pages, memory):
    save(memory, "Call me Skipper")
    count = pages.get("clear-all").value_of("count")
    save(memory, "Saved by an agent meanwhile")

    reply = pages.post("clear-all", count=count, erase="on")

    assert "nothing was done" in reply.text
    assert "This deletes 2 notes" in reply.text
    assert memory.notes.live().count() == 2


def test_erasing_says_what_it_cannot_reach_and_refuses_a_live_note(pages, memory):
    note = save(memory, "Call me Skipper")

    warning = pages.get("note-erase", note.pk).text

    assert all(words in warning for words in ("your chats", "reworded", "older backups", "providers"))
    assert "not in Recently deleted" in pages.post("note-erase", note.pk).refusal


@pytest.mark.django_db(transaction=True)
@pytest.mark.parametrize("way", ["one note", "all deleted notes", "everything"])
def test_after_erasing_no_file_in_the_home_folder_holds_the_text(pages, memory, settings, way):
    note = save(memory, "The first quokka")
    delete_note(note=edit_note(note=note, actor=USER, text="The second quokka").note, actor=USER)
    assert "quokka" in every_file() or connection.vendor != "sqlite"

    if way == "one note":
        pages.post("note-erase", note.pk)
    else:
        confirm(pages, "clear-all" if way == "everything" else "deleted-erase", erase="on")

    assert not note.versions.exclude(text="").exists()
    assert pages.get("memory", show="deleted").note_ids == []
    assert "quokka" not in every_file()


def test_after_erasing_everything_nothing_is_to_review_or_said_to_be_undone(pages, memory):
    import_into(memory, "Has a cat.")
    save(memory, "On leave", expires_on=date(2020, 1, 10))
    assert "Review 1" in pages.get("review").text

    pages.post("clear-all", count=2, erase="on")

    assert "Review 0" in pages.get("memory").text
    for text in (pages.get("activity").text, pages.get("import").text):
        assert ("Erased" in text, "Undone" in text) == (True, False)

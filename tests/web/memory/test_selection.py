import pytest

from memoryapp.memory.notes import add_notes
from memoryapp.memory.preferences import change_settings
from memoryapp.memory.projects import add_project
from tests.support.notes import USER, save, text_of
from tests.support.talk import Talk


@pytest.fixture
def ticked(memory, glazes):
    save(memory, "Not ticked")
    return [save(memory, text, category=glazes).pk for text in ("Tenmoku", "Shino")]


def test_ticked_notes_are_switched_together_and_undone_together(pages, memory, ticked):
    reply = pages.post("selection-switch", note=ticked, enabled="false")

    assert reply.toast == "Switched off 2 notes."
    assert {note.pk for note in memory.notes.filter(enabled=False)} == set(ticked)
    pages.post(reply.undo_url)
    assert memory.notes.filter(enabled=True).count() == 3


def test_moving_changes_only_what_was_chosen(pages, memory, ticked, kiln, glazes):
    assert "Move 2 notes" in pages.post("selection-move", note=ticked).text
    assert "Choose what should change" in pages.post("selection-move", note=ticked, count=2).text

    pages.post("selection-move", note=ticked, count=2, project=kiln.pk)
    assert memory.notes.filter(project=kiln, category=glazes, send="always").count() == 2
    pages.post("selection-move", note=ticked, count=2, category="none")
    assert pages.post("selection-send", note=ticked, send="relevant").toast.endswith("applies to 2 notes.")
    assert memory.notes.filter(project=kiln, category=None, send="relevant").count() == 2


def test_a_move_past_the_budget_moves_nothing(pages, memory, kiln, loom):
    change_settings(memory=memory, budget=100)
    save(memory, text_of(60, "k"), project=kiln)
    notes = [save(memory, text_of(30, letter), project=loom).pk for letter in "ab"]

    reply = pages.post("selection-move", note=notes, count=2, project=kiln.pk)

    assert "in Kiln would come to 120 tokens" in reply.refusal
    assert loom.notes.count() == 2


def test_the_whole_list_means_every_page_of_the_filtered_list(pages, memory, kiln):
    lessons = [{"text": f"Lesson {number}", "kind": "lesson", "project": kiln} for number in range(45)]
    add_notes(memory=memory, actor=USER, notes=lessons)
    kept = {save(memory, "A fact", project=kiln), save(memory, "A global lesson", kind="lesson")}
    selection = {"whole_list": "on", "query": {"project": kiln.pk, "kind": "lesson"}}

    assert "Delete 45 notes?" in pages.post("selection-delete", **selection).text
    assert memory.notes.live().count() == 47
    pages.post("selection-delete", count=45, **selection)
    assert set(memory.notes.live()) == kept


def test_a_selection_without_ones_own_notes_is_refused(pages, outsider):
    foreign = save(outsider, "Not yours")

    assert "No note is selected" in pages.post("selection-switch", note=[foreign.pk], enabled="false").refusal
    assert pages.post("selection-switch", note=["nonsense"]).status == 400
    assert outsider.notes.get().enabled


def test_all_but_the_unticked_are_selected(pages, memory, ticked):
    selection = {"whole_list": "on", "unticked": ticked[:1]}
    dialog = pages.post("selection-delete", **selection).text
    assert "Delete 2 notes?" in dialog
    pages.post("selection-delete", count=2, **selection)
    assert memory.notes.live().get().pk == ticked[0]


def test_undoing_a_move_does_not_say_restored(pages, ticked, kiln):
    reply = pages.post("selection-move", note=ticked, count=2, project=kiln.pk)
    assert pages.post(reply.undo_url).toast == "Undone for 2 notes."


def test_two_projects_of_one_name_are_told_apart(pages, memory, ticked, kiln, loom):
    add_project(memory=memory, name="Kiln", path="/shed/kiln")
    Talk(memory).remember("Use tabs.")
    for reply in (pages.post("selection-move", note=ticked), pages.get("note-new"), pages.get("inbox")):
        assert "Kiln (/studio/kiln)" in reply.text
        assert "Kiln (/shed/kiln)" in reply.text

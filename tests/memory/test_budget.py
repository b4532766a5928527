import pytest

from memoryapp.memory.budget import meter, room_left
from memoryapp.memory.categories import add_category, edit_category
from memoryapp.memory.notes import add_notes, delete_note, edit_note, restore_note
from memoryapp.memory.preferences import change_settings
from memoryapp.memory.projects import add_project, remove_project, restore_project
from memoryapp.memory.undo import undo_change
from memoryapp.text import estimate_tokens
from tests.support.notes import USER, save, text_of
from tests.support.recalling import recall
from tests.support.refusals import refused


@pytest.fixture
def kiln(memory):
    """A budget of 100: 30 global, and 60 more in this project."""
    change_settings(memory=memory, budget=100)
    project = add_project(memory=memory, name="Kiln")
    save(memory, text_of(30, "g"))
    save(memory, text_of(60, "k"), project=project)
    return project


def test_a_global_note_must_fit_in_every_project(memory, kiln):
    with refused("over_budget", "in Kiln would come to 101 tokens, and the budget is 100.*When relevant"):
        save(memory, text_of(11))

    assert room_left(memory=memory, project=None) == 10
    save(memory, text_of(11), send="relevant")
    save(memory, text_of(10, "y"))
    assert (meter(memory=memory).used, meter(memory=memory, project=kiln).used) == (40, 100)


def test_an_edit_counts_its_new_text_only(memory, kiln):
    assert edit_note(note=kiln.notes.get(), actor=USER, text=text_of(70)).note.tokens == 70


def test_a_cjk_character_counts_as_a_token(memory):
    assert save(memory, "游泳馆 pool").tokens == 5


def test_every_way_of_growing_is_refused(memory, kiln):
    note = save(memory, text_of(10, "d"))
    deletion = delete_note(note=note, actor=USER).change
    loom = add_project(memory=memory, name="Loom")
    save(memory, text_of(70, "l"), project=loom)
    remove_project(project=loom)
    save(memory, text_of(10, "f"))
    paused = add_category(memory=memory, name="Paused", auto_recall=False)
    save(memory, text_of(5, "p"), category=paused)
    off = save(memory, text_of(5, "o"), enabled=False)
    relevant = save(memory, text_of(5, "r"), send="relevant")
    elsewhere = save(memory, text_of(5, "e"), project=add_project(memory=memory, name="Forge"))

    for grow in [
        lambda: restore_note(note=note, actor=USER),
        lambda: undo_change(change=deletion, actor=USER),
        lambda: edit_category(category=paused, auto_recall=True),
        lambda: edit_note(note=off, actor=USER, enabled=True),
        lambda: edit_note(note=relevant, actor=USER, send="always"),
        lambda: edit_note(note=elsewhere, actor=USER, project=kiln),
        lambda: restore_project(project=loom),
        lambda: change_settings(memory=memory, budget=99),
    ]:
        with refused("over_budget"):
            grow()

    assert (memory.budget, meter(memory=memory, project=kiln).used) == (100, 100)
    assert restore_note(note=note, actor=USER, send="relevant").note.deleted_at is None


def test_the_budget_counts_text_alone(memory):
    change_settings(memory=memory, budget=120)
    add_notes(memory=memory, actor=USER, notes=[{"text": f"Shelf {number}"} for number in range(60)])
    recalled = recall(memory=memory, message="", dry_run=True)

    assert (meter(memory=memory).used, len(recalled.sent)) == (120, 60)
    assert estimate_tokens(recalled.text) > 600


def test_a_receipt_shows_all_that_is_sent(memory, api, owner_client):
    add_notes(memory=memory, actor=USER, notes=[{"text": f"Shelf {number}"} for number in range(60)])
    sent = estimate_tokens(api.post("/recall", {"message": "hello"}).json()["text"])

    assert f"{sent:,} tokens" in owner_client.get(f"/receipts/{memory.receipts.get().pk}/").text


def test_what_is_left_for_global_notes_allows_for_the_fullest_project(memory):
    change_settings(memory=memory, budget=1_000)
    save(memory, text_of(900), project=add_project(memory=memory, name="Full"))
    assert (meter(memory=memory).left, meter(memory=memory).nearly_full) == (100, True)

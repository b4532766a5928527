import pytest
from django.test import Client
from django.urls import reverse

from memoryapp.memory.erasing import erase_notes
from memoryapp.memory.notes import delete_note, edit_note, restore_note
from memoryapp.templatetags.approvals import change_card, unchanged_card
from tests.support.clearing import clear_all
from tests.support.notes import USER, save
from tests.support.talk import Talk, configure, texts

HTMX = {"HX-Request": "true"}


@pytest.fixture
def talk(memory):
    configure(memory, saves="auto")
    return Talk(memory)


@pytest.fixture
def undo(owner_client):
    def undo(change):
        return owner_client.post(
            reverse("activity-undo", args=[change.pk]), {"view": "card"}, headers=HTMX
        ).text

    return undo


def test_each_card_has_its_heading_and_its_outcome(memory, talk, undo):
    saved = talk.remember("Use tabs.", title="Indents")
    updated = talk.ask("Spaces, please", "update_memory", id=str(saved.note.pk), text="Use spaces.")
    deleted = talk.forget("spaces")
    expected = [
        (deleted, "Deleted from memory", "Remembered again", ["Use spaces."]),
        (updated, "Updated memory", "Undone", ["Use tabs."]),
        (saved, "Saved to memory", "No longer remembered", []),
    ]
    for outcome, heading, once_undone, left in expected:
        assert all(part in change_card(outcome.change) for part in (heading, "Global", "Indents", "<button"))
        card = undo(outcome.change)
        assert (once_undone in card, "<button" in card, texts(memory)) == (True, False, left)


def test_a_second_undo_changes_nothing(memory, talk, undo):
    change = talk.remember("Use tabs.").change
    assert undo(change) == undo(change)
    assert memory.changes.count() == 2


def test_a_card_for_no_change_has_no_undo(memory):
    card = unchanged_card(save(memory, "Use tabs."))
    assert ("Nothing changed" in card, "<button" in card) == (True, False)


def test_undo_is_refused_with_the_reason(memory, talk, undo):
    saved = talk.remember("Use tabs.")
    edit_note(note=saved.note, actor=USER, text="Use spaces.")
    assert "has changed since" in undo(saved.change)
    assert reverse("note-history", args=[saved.note.pk]) in undo(saved.change)

    deleted = talk.forget("spaces")
    restore_note(note=deleted.note, actor=USER)
    assert "already back" in undo(deleted.change)

    erase_notes(memory=memory, notes=[delete_note(note=saved.note, actor=USER).note])
    assert "erased for good" in undo(saved.change)
    assert "tabs" not in change_card(saved.change)


def test_another_person_sees_and_undoes_nothing(outsider, talk):
    change, other = talk.remember("Use tabs.").change, Client()
    other.force_login(outsider.user)
    assert "Use tabs." not in other.get(reverse("activity")).text
    assert other.post(reverse("activity-undo", args=[change.pk])).status_code == 404


@pytest.mark.parametrize(
    ("by", "shown"),
    [("", "abc"), ("agents", "bc"), ("you", "a"), ("agent:Codex", "c"), ("agent:\x00", ""), ("what", "abc")],
)
def test_activity_filters_by_who_made_the_change(memory, owner_client, talk, by, shown):
    save(memory, "Shelf-a")
    talk.remember("Shelf-b")
    Talk(memory, agent=memory.agents.create(name="Codex")).remember("Shelf-c")
    page = owner_client.get(reverse("activity"), {"by": by, "page": "x"}).text
    assert "".join(letter for letter in "abc" if f"Shelf-{letter}" in page) == shown


def test_changes_made_together_show_once_and_are_undone_together(memory, owner_client):
    for number in range(3):
        save(memory, f"Shelf {number}.")
    clear_all(memory=memory, actor=USER)
    page = owner_client.get(reverse("activity")).text
    assert (page.count("<article"), "3 notes deleted" in page) == (4, True)

    owner_client.post(reverse("activity-undo-batch", args=[memory.batches.get().pk]), headers=HTMX)
    assert len(texts(memory)) == 3
    assert owner_client.get(reverse("activity")).text.count("<article") == 4

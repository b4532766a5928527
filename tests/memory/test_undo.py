import pytest

from memoryapp.memory.changes import Actor
from memoryapp.memory.erasing import erase_notes
from memoryapp.memory.notes import delete_note, edit_note, restore_note
from memoryapp.memory.undo import undo_change
from memoryapp.models import Origin
from tests.support.notes import USER, save
from tests.support.refusals import refused


def test_changes_can_be_taken_back_one_after_another(memory):
    note = save(memory, "First")
    edit_note(note=note, actor=USER, text="Second")
    edit, addition = memory.changes.all()

    assert undo_change(change=edit, actor=USER).note.text == "First"
    assert undo_change(change=addition, actor=USER).note.deleted_at


def test_a_note_brought_back_counts_as_told(memory):
    note = save(memory, "Likes tea", actor=Actor(origin=Origin.LEARNED, said_by_user=False))

    back = undo_change(change=delete_note(note=note, actor=USER).change, actor=USER).note

    assert (back.told, back.deleted_at, back.versions.first().origin) == (True, None, "undone")


@pytest.mark.parametrize("reason", ["undone", "back", "erased", "changed", "deleted"])
def test_a_refusal_gives_its_reason(memory, reason):
    note = save(memory, "First")
    change = memory.changes.get()
    if reason == "undone":
        undo_change(change=change, actor=USER)
    elif reason == "changed":
        edit_note(note=note, actor=USER, text="Second")
    else:
        deletion = delete_note(note=note, actor=USER).change
        if reason == "back":
            change = deletion
            restore_note(note=note, actor=USER)
        elif reason == "erased":
            erase_notes(memory=memory, notes=[note])

    with refused("cannot_undo") as raised:
        undo_change(change=change, actor=USER)

    assert raised.value.details["reason"] == reason

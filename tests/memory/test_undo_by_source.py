from datetime import timedelta

import pytest
from django.utils import timezone

from memoryapp.accounts.tokens import create_token
from memoryapp.memory.changes import Actor
from memoryapp.memory.notes import delete_note, edit_note
from memoryapp.memory.replacing import replace_notes
from memoryapp.models import Origin
from tests.support.notes import USER, save
from tests.support.pages import Pages


@pytest.fixture
def coder(memory):
    agent, _ = create_token(memory=memory, name="Coder")
    return Actor(Origin.CHAT, agent, memory.conversations.create(source="hook", external_id="session-1"))


def texts(memory):
    return sorted(memory.notes.current().values_list("text", flat=True))


@pytest.fixture
def mess(memory, coder):
    edited, deleted, replaced = (save(memory, text) for text in ("Tabs", "Tea", "Tartu"))
    edit_note(note=edit_note(note=edited, actor=coder, text="Spaces").note, actor=coder, text="Two spaces")
    delete_note(note=deleted, actor=coder)
    replace_notes(memory=memory, actor=coder, replaces=[replaced], text="Porto")
    edit_note(note=save(memory, "Junk", actor=coder), actor=USER, text="Worth keeping")


@pytest.mark.parametrize("source", [{"agent": "Coder"}, {"conversation": "session-1"}])
def test_all_of_a_source_is_undone_but_what_changed_since(memory, api, mess, source):
    before, preview = texts(memory), api.post("/changes/undo", source | {"dry_run": True}).json()
    assert texts(memory) == before
    assert api.post("/changes/undo", source).json() == preview
    assert (preview["undone"], [note["title"] for note in preview["left_alone_notes"]]) == (
        4,
        ["Worth keeping"],
    )
    assert texts(memory) == ["Tabs", "Tartu", "Tea", "Worth keeping"]
    assert api.post("/changes/undo", source).json()["undone"] == 0


def test_since_leaves_earlier_changes(memory, api, coder):
    save(memory, "Early", actor=coder)
    memory.changes.update(created_at=timezone.now() - timedelta(days=2))
    save(memory, "Late", actor=coder)
    api.post("/changes/undo", {"agent": "Coder", "since": (timezone.now() - timedelta(days=1)).isoformat()})
    assert texts(memory) == ["Early"]


def test_a_text_that_was_saved_again_is_left_alone(memory, api, coder):
    delete_note(note=save(memory, "Tea"), actor=coder)
    save(memory, "Tea")
    assert api.post("/changes/undo", {"agent": "Coder"}).json()["left_alone"] == 1


@pytest.mark.parametrize(
    ("body", "status"), [({}, 422), ({"agent": "Nobody"}, 404), ({"conversation": "x"}, 404)]
)
def test_the_source_must_be_one_that_exists(api, body, status):
    assert api.post("/changes/undo", body).status_code == status


def test_it_goes_ahead_only_with_the_changes_that_were_shown(memory, owner_client, api, coder):
    pages, first = Pages(owner_client), save(memory, "Junk", actor=coder)
    seen = pages.get("activity-undo-source").value_of("seen")
    assert api.post("/changes/undo", {"agent": "Coder", "dry_run": True}).json()["seen"] == seen
    edit_note(note=first, actor=USER, text="Worth keeping")
    save(memory, "Never shown", actor=coder)

    assert api.post("/changes/undo", {"agent": "Coder", "seen": seen}).status_code == 409
    again = pages.post("activity-undo-source", source="agent:Coder", seen=seen)
    assert ("nothing was undone" in again.text, texts(memory)) == (True, ["Never shown", "Worth keeping"])
    reply = pages.post("activity-undo-source", source="agent:Coder", seen=again.value_of("seen"))
    assert (reply.toast.startswith("Undid 1 change."), texts(memory)) == (True, ["Worth keeping"])


def test_a_replaced_note_that_cannot_come_back_is_named(memory, api, coder):
    old = save(memory, "Tartu")
    replace_notes(memory=memory, actor=coder, replaces=[old], text="Porto")
    edit_note(note=old, actor=USER, title="Former home")
    undone = api.post("/changes/undo", {"agent": "Coder"}).json()
    assert [note["title"] for note in undone["left_alone_notes"]] == ["Former home"]

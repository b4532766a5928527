"""No way of changing a note's text changes its other fields unseen, or leaves the old text in its title."""

from importlib import import_module
from types import SimpleNamespace

import pytest
from django.apps import apps
from django.db import connection
from django.db.migrations.loader import MigrationLoader

from memoryapp.memory.agents.proposals import allow_proposal
from memoryapp.memory.folder import choose_folder, sync_folder
from memoryapp.memory.importing import previews
from memoryapp.memory.notes import edit_note
from memoryapp.memory.projects import add_project
from memoryapp.memory.undo import undo_change
from memoryapp.text import title_for
from tests.memory.transfer.test_importing import preview_of
from tests.support.notes import USER, file_in, save
from tests.support.pages import Pages
from tests.support.talk import Talk

BERLIN, LISBON = "Lives in Berlin.", "Lives in Lisbon."


@pytest.fixture
def kiln(memory):
    return add_project(memory=memory, name="Kiln")


@pytest.fixture
def note(memory):
    return save(memory, BERLIN, kind="preference", send="always")


@pytest.fixture
def proposal(memory, kiln):
    return Talk(memory, project=kiln).remember(LISBON, kind="fact", send="relevant").proposal


def state(note):
    note.refresh_from_db()
    return note.title, note.text, note.project, note.send, note.kind


def test_replace_takes_the_old_notes_scope_and_kind_and_the_send_that_the_user_chose(note, proposal):
    successor = allow_proposal(proposal=proposal, replace=note, send="relevant").note
    assert state(successor) == ("Lives in Lisbon", LISBON, None, "relevant", "preference")


def test_an_own_title_is_shown_for_review_and_can_be_changed(owner_client, memory):
    note = save(memory, BERLIN, title="Berlin flat")
    proposal = Talk(memory).ask("I live in Lisbon", "update_memory", id=str(note.pk), text=LISBON).proposal
    pages = Pages(owner_client)

    assert 'name="title" value="Berlin flat"' in owner_client.get(f"/inbox/{proposal.pk}/", follow=True).text
    pages.post("proposal-decide", proposal.pk, decision="allow", title="Home")
    assert state(note)[:2] == ("Home", LISBON)


@pytest.mark.parametrize(
    ("title", "expected"),
    [
        ("Lives in Berlin", "Lives in Lisbon"),
        ("lives in berlin.", "Lives in Lisbon"),
        ("Sister: Lives in Berlin", "Sister: Lives in Lisbon"),
        ("Lives in Berlin (1 of 2)", "Lives in Lisbon (1 of 2)"),
        ("Berlin", "Berlin"),
        ("Home: where", "Home: where"),
    ],
)
def test_which_titles_follow(title, expected):
    assert title_for(LISBON, title=title, earlier=[BERLIN]) == expected


def test_a_title_that_is_sent_back_unchanged_follows(note):
    assert edit_note(note=note, actor=USER, title=note.title, text=LISBON).note.title == "Lives in Lisbon"


def test_a_title_follows_in_the_import_preview(memory):
    row = preview_of(memory, BERLIN).rows.get()
    previews.edit_row(row=row, title=row.title, text=LISBON, kind="fact", noted_on=None)
    assert row.title == "Lives in Lisbon"


def test_a_title_follows_in_the_notes_file(memory, note, tmp_path):
    choose_folder(memory=memory, path=str(tmp_path / "notes"))
    file = file_in(tmp_path / "notes", note)
    file.write_text(file.read_text().replace(BERLIN, LISBON))
    sync_folder(memory)

    assert state(note)[:2] == ("Lives in Lisbon", LISBON)
    assert "Berlin" not in file.read_text()


def test_stored_titles_of_an_earlier_text_are_corrected_and_undo_still_works(memory, note):
    stale = edit_note(note=note, actor=USER, text=LISBON, keep_title=True)
    own = edit_note(note=save(memory, "Use grams.", title="Units"), actor=USER, text="Use ounces.").note
    (name,) = (name for _, name in MigrationLoader(None).disk_migrations if name.endswith("titles_and_holds"))
    import_module(f"memoryapp.migrations.{name}").correct_titles(apps, SimpleNamespace(connection=connection))

    assert (state(note)[0], state(own)[0]) == ("Lives in Lisbon", "Units")
    assert undo_change(change=stale.change, actor=USER).note.title == "Lives in Berlin"

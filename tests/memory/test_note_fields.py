"""Every declared field, through every route. A new field is covered once it is declared."""

from datetime import date

import pytest
from django.db import models
from django.template.loader import render_to_string

from memoryapp.errors import Code
from memoryapp.formats.check_wording import CHECK_FIELDS, check_sentence
from memoryapp.formats.note_fields import FIELDS, OPTIONS, WORDING, Shape, no_wording
from memoryapp.memory.agents.plain_text import summary_of
from memoryapp.memory.agents.plans import plan_for
from memoryapp.memory.erasing import erase_notes
from memoryapp.memory.exporting import export_json, export_markdown
from memoryapp.memory.folder import choose_folder, sync_folder
from memoryapp.memory.notes import content_of, delete_note, edit_note
from memoryapp.memory.replacing import replace_notes
from memoryapp.memory.undo import undo_change
from memoryapp.memory.validation import CLEANERS
from memoryapp.models import Note, Record
from memoryapp.models.notes import NoteContent
from memoryapp.tools.registry import remember, update_memory
from memoryapp.web.inbox.forms import ProposalForm
from memoryapp.web.memory.note_form import NoteForm
from tests.support.imports import import_into
from tests.support.notes import USER, file_in, save
from tests.support.pages import Pages
from tests.support.refusals import refused
from tests.support.rest import Rest
from tests.support.talk import Talk, configure

COLUMNS = {
    Shape.TEXT: models.TextField,
    Shape.LINE: models.CharField,
    Shape.LIST: models.JSONField,
    Shape.DAY: models.DateField,
    Shape.CHOICE: models.CharField,
    Shape.SWITCH: models.BooleanField,
}


def sample(field):
    """A value that is not the default, and that no other field has."""
    if field.choices:
        return [value for value in field.choices if value != Note._meta.get_field(field.name).default][-1]
    word = f"quokka-wombat-numbat-{field.name.replace('_', '-')}"
    others = {Shape.LIST: [f"{word}-a", f"{word}-b"], Shape.DAY: date(2999, 1, 2), Shape.SWITCH: False}
    return others.get(field.shape, f"The {word}")


FULL = {name: sample(field) for name, field in FIELDS.items()}
AS_JSON = {name: str(value) if isinstance(value, date) else value for name, value in FULL.items()}
SET_OPTIONS = {option.name: FULL[option.name] for option in OPTIONS}
each_wording = pytest.mark.parametrize("field", WORDING.values(), ids=list(WORDING))


def holding(field, text):
    return {
        "text": "Plain.",
        "commands": ["git push"],
        field.name: [text] if field.shape is Shape.LIST else text,
    }


def only_note(memory):
    return content_of(memory.notes.get())


@pytest.fixture
def note(memory):
    return save(memory, **FULL)


def test_the_declaration_and_the_model_agree():
    columns = {column.name: column for column in NoteContent._meta.fields}

    assert columns.keys() == FIELDS.keys(), "Declare each field in memoryapp/formats/note_fields.py."
    for name, field in FIELDS.items():
        assert type(columns[name]) is COLUMNS[field.shape]
        assert dict(columns[name].choices or ()) == field.choices
        assert bool(field.wording) == (field.shape in (Shape.TEXT, Shape.LINE, Shape.LIST))
        assert name in CLEANERS or field.shape is Shape.SWITCH
        assert len(field.label) <= 8
    for option in OPTIONS:
        assert columns[option.name].get_default() == option.default


@pytest.mark.parametrize("option", [option.name for option in OPTIONS])
def test_people_and_agents_can_type_each_option(option):
    assert option in NoteForm.base_fields
    assert option in ProposalForm.base_fields
    assert option in remember.parameters["properties"]
    assert option in update_memory.parameters["properties"]


def test_history_shows_each_field_and_undo_takes_it_back(memory, owner_client):
    note = save(memory, "Plain.")
    before = content_of(note)
    change = edit_note(note=note, actor=USER, **FULL).change
    assert only_note(memory) == FULL

    shown = Pages(owner_client).get("note-version", note.pk, 1).text.lower()
    for name, field in FIELDS.items():
        assert field.in_words(FULL[name]).lower() in shown
        assert name == "text" or (field.history_label or field.label).lower() in shown

    undo_change(change=change, actor=USER)
    assert only_note(memory) == before


def test_a_card_and_a_terminal_form_show_each_option(memory, note):
    card = render_to_string("memory/_conditions.html", {"note": note})
    given = {name: AS_JSON[name] for name in SET_OPTIONS}
    form = summary_of(plan_for(Talk(memory).remember("Use tabs.", **given).proposal))

    assert ("Check", check_sentence(note)) in form.details
    assert all(item in card for name in CHECK_FIELDS for item in FIELDS[name].items(FULL[name]))
    for option in (each for each in OPTIONS if each.name not in CHECK_FIELDS):
        words = option.in_words(FULL[option.name])
        assert f"<dt>{option.label}</dt>" in card
        assert option.shape is Shape.DAY or all(item in card for item in words.split(", "))
        assert (option.label, words) in form.details


def test_a_successor_takes_over_each_option_but_the_last_day(memory, note):
    successor = replace_notes(memory=memory, actor=USER, replaces=[note], text="Newer.").note

    assert {name: getattr(successor, name) for name in SET_OPTIONS} == SET_OPTIONS | {"expires_on": None}


def test_erasing_leaves_no_wording_in_the_note_its_versions_or_a_chat(memory, note):
    pieces = [item for name, field in WORDING.items() for item in field.items(FULL[name])]
    talk = Talk(memory)
    said = talk.record(Record.Kind.TOOL_RESULT, "\n".join(pieces))
    memory.changes.update(conversation=talk.conversation)

    erase_notes(memory=memory, notes=[delete_note(note=note, actor=USER).note])

    said.refresh_from_db()
    assert "quokka" not in f"{list(memory.notes.values())} {list(note.versions.values())} {said.text}"


@pytest.mark.parametrize("export", [export_json, export_markdown])
def test_an_export_brings_each_field_back(memory, note, outsider, export):
    import_into(outsider, export(memory))

    assert only_note(outsider) == FULL


def test_a_record_with_our_names_is_imported_whole(memory):
    import_into(memory, [AS_JSON])

    assert only_note(memory) == FULL


def test_the_folder_writes_reads_and_empties_each_field(memory, note, outsider, tmp_path):
    choose_folder(memory=memory, path=str(tmp_path / "notes"))
    file = file_in(tmp_path / "notes", note)
    written = file.read_text()

    file.write_text("\n".join(line for line in written.split("\n") if line.split(":")[0] not in SET_OPTIONS))
    sync_folder(memory)
    assert only_note(memory) == FULL | {option.name: option.default for option in OPTIONS}

    file.write_text(written)
    sync_folder(memory)
    assert only_note(memory) == FULL

    import_into(outsider, written)
    assert only_note(outsider) == FULL


def test_rest_takes_and_gives_each_field(memory, api):
    saved = api.post("/notes", AS_JSON).json()
    (version,) = api.get(f"/notes/{saved['id']}/versions").json()["items"]

    assert only_note(memory) == FULL
    assert saved.items() >= AS_JSON.items()
    assert version.items() >= AS_JSON.items()


def test_rest_hides_a_proposals_wording_from_its_agent_while_memory_is_off(memory):
    agent, given = Rest(memory, role="main"), AS_JSON | {"enabled": True}
    proposal = agent.post("/notes", given).json()["proposal"]
    assert proposal.items() >= given.items()

    configure(memory, enabled=False)

    assert agent.get(f"/proposals/{proposal['id']}").json().items() >= (given | no_wording()).items()


@each_wording
def test_wording_holds_no_secret(memory, field):
    with refused(Code.SECRET):
        save(memory, **holding(field, "ghp_" + "a1B2c3D4e5F6" * 3))


@each_wording
def test_wording_holds_no_private_text(memory, field):
    note = save(memory, **holding(field, "kept <private>quokka</private>"))

    assert "kept" in str(getattr(note, field.name))
    assert "quokka" not in str(content_of(note))

import pytest

from memoryapp.memory.categories import add_category
from memoryapp.memory.changes import Actor
from memoryapp.memory.listing import NoteFilter, filtered_notes
from memoryapp.memory.notes import add_note, add_notes, delete_note, edit_note, edit_notes, restore_note
from memoryapp.memory.projects import add_project
from memoryapp.models import Origin
from tests.support.notes import USER, save
from tests.support.refusals import refused


@pytest.mark.parametrize(
    ("fields", "code", "field"),
    [
        ({"text": ""}, "invalid", "text"),
        ({"text": " \n\t\u200b"}, "invalid", "text"),
        ({"text": "x" * 4_001}, "too_long", "text"),
        ({"text": "x", "title": "t" * 121}, "too_long", "title"),
        ({"text": "x", "kind": "rumour"}, "invalid", "kind"),
    ],
)
def test_a_faulty_field_is_named(memory, fields, code, field):
    with refused(code) as raised:
        add_note(memory=memory, actor=USER, **fields)

    assert raised.value.field == field
    assert not memory.notes.exists()


def test_a_line_break_counts_once_and_broken_characters_are_stored(memory):
    assert len(save(memory, "a\r\n" * 1_999 + "bc").text) == 4_000
    assert save(memory, "half \ud83d and nul \x00").text == "half \ufffd and nul \ufffd"


@pytest.mark.parametrize(
    ("actor", "kind", "send"),
    [
        (USER, "fact", "always"),
        (Actor(origin=Origin.LEARNED, said_by_user=False), "preference", "always"),
        (Actor(origin=Origin.LEARNED, said_by_user=False), "lesson", "relevant"),
        (Actor(origin=Origin.IMPORT), "fact", "relevant"),
    ],
)
def test_when_a_new_note_is_sent(memory, actor, kind, send):
    assert save(memory, "Use tabs", actor=actor, kind=kind).send == send


def test_the_same_text_again_changes_nothing_within_its_scope(memory):
    first = save(memory, "Grüße aus Köln")

    again = add_note(memory=memory, actor=USER, text="GRÜSSE  aus\nköln")

    assert (again.note, again.change) == (first, None)
    assert save(memory, first.text, project=add_project(memory=memory, name="Kiln")) != first


def test_a_derived_title_follows_the_text_and_a_typed_one_stays(memory):
    derived, typed = save(memory, "Use tabs. Always."), save(memory, "Use grams", title="Units")

    assert derived.title == "Use tabs"
    assert edit_note(note=derived, actor=USER, text="Use spaces").note.title == "Use spaces"
    assert edit_note(note=typed, actor=USER, text="Use ounces").note.title == "Units"


def test_saving_over_a_newer_version_is_refused_with_its_text(memory):
    note = save(memory, "First")
    edit_note(note=note, actor=USER, text="Second")

    with refused("stale_version") as raised:
        edit_note(note=note, actor=USER, expected_version=1, text="Third")

    assert raised.value.details == {"version": 2, "text": "Second"}


def test_correcting_a_learned_note_makes_it_the_users_but_switching_it_does_not(memory):
    note = save(memory, "Likes tea", actor=Actor(origin=Origin.LEARNED, said_by_user=False))

    assert not edit_note(note=note, actor=USER, enabled=False).note.told
    assert edit_note(note=note, actor=USER, text="Likes green tea").note.told


def test_restoring_adds_a_version_and_rewrites_none(memory):
    note = save(memory, "First")
    edit_note(note=note, actor=USER, text="Second")
    delete_note(note=note, actor=USER)

    restore_note(note=note, actor=USER, version=1)

    assert list(note.versions.values_list("text", "origin")) == [
        ("First", "restored"),
        ("Second", "page"),
        ("Second", "page"),
        ("First", "page"),
    ]


def test_a_deleted_note_cannot_be_edited_or_restored_over_its_twin(memory):
    note = save(memory, "Use tabs")
    delete_note(note=note, actor=USER)
    save(memory, "use tabs")

    with refused("conflict", "Recently deleted"):
        edit_note(note=note, actor=USER, text="Use spaces")
    with refused("duplicate"):
        restore_note(note=note, actor=USER)


def test_another_persons_rows_cannot_be_used(memory, outsider):
    with refused("not_found"):
        save(memory, "Mine", category=add_category(memory=outsider, name="Theirs"))
    with refused("not_found"):
        edit_notes(memory=memory, notes=[save(outsider, "Theirs")], actor=USER, enabled=False)


def test_many_notes_are_added_all_or_none_in_few_queries(memory, django_assert_max_num_queries):
    notes = [{"text": f"Note {number}", "send": "relevant"} for number in range(300)]
    with refused("invalid"):
        add_notes(memory=memory, actor=USER, notes=[*notes, {"text": " "}])
    assert not memory.notes.exists()

    with django_assert_max_num_queries(40):
        add_notes(memory=memory, actor=USER, notes=notes)

    assert memory.notes.count() == 300


def test_search_works_without_spaces_and_takes_punctuation_as_text(memory):
    swimming = save(memory, "我每周三去游泳馆")
    save(memory, "My ferry leaves from pier nine")

    def found(query):
        return list(filtered_notes(memory=memory, wanted=NoteFilter(query=query))[:10])

    assert found("游泳") == [swimming]
    assert found("%_\"'*(\\") == []

from memoryapp.memory.categories import add_category, counted_categories, edit_category, profile_category
from memoryapp.memory.clearing import delete_category, holdings, restorable_batches
from memoryapp.memory.notes import add_notes, restore_note
from memoryapp.memory.projects import add_project
from memoryapp.memory.undo import undo_batch
from tests.support.clearing import clear_all, clear_scope
from tests.support.notes import USER, save
from tests.support.refusals import refused


def counts(memory):
    return {category.name: category.count for category in counted_categories(memory)}


def test_names_are_unique_ignoring_case_in_any_alphabet(memory):
    add_category(memory=memory, name="Äpfel")

    for name in ("äpfel", " ÄPFEL ", "about YOU"):
        with refused("duplicate"):
            add_category(memory=memory, name=name)


def test_an_eleventh_category_is_refused(memory):
    for number in range(10):
        add_category(memory=memory, name=f"Category {number}")

    with refused("limit_reached", "10 categories"):
        add_category(memory=memory, name="One more")


def test_about_you_cannot_be_renamed_or_deleted(memory):
    with refused("forbidden"):
        edit_category(category=profile_category(memory), name="Me")
    with refused("forbidden"):
        delete_category(category=profile_category(memory), actor=USER)


def test_a_deleted_category_comes_back_with_its_notes(memory):
    category = add_category(memory=memory, name="Methods", guidance="How we count")
    save(memory, "Count apart", category=category)
    save(memory, "Unrelated")

    batch = delete_category(category=category, actor=USER)
    assert (counts(memory), memory.notes.live().count()) == ({"About you": 0}, 1)
    assert list(restorable_batches(memory)) == [batch]

    undo_batch(batch=batch, actor=USER)
    assert counts(memory) == {"About you": 0, "Methods": 1}
    assert not restorable_batches(memory)


def test_a_restored_note_joins_the_category_that_took_its_name(memory):
    note = save(memory, "Count apart", category=add_category(memory=memory, name="Methods"))
    delete_category(category=note.category, actor=USER)
    successor = add_category(memory=memory, name="methods")

    assert restore_note(note=note, actor=USER).note.category == successor


def test_clearing_one_project_leaves_the_other_scopes(memory):
    kiln, loom = (add_project(memory=memory, name=name) for name in ("Kiln", "Loom"))
    for number, project in enumerate([kiln, kiln, loom, loom, loom, None]):
        save(memory, f"Note {number}", project=project)

    assert clear_scope(memory=memory, project=kiln, actor=USER).changes.count() == 2
    assert memory.notes.live().count() == 4


def test_clear_all_goes_past_any_page_size_and_is_restorable(memory, outsider):
    add_notes(memory=memory, actor=USER, notes=[{"text": f"Note {number}"} for number in range(259)])
    save(memory, "I am a potter", category=profile_category(memory))
    add_category(memory=memory, name="Empty")
    save(outsider, "Theirs")
    assert (holdings(memory).notes, holdings(memory).categories) == (260, 1)

    batch = clear_all(memory=memory, actor=USER)
    assert (holdings(memory).notes, counts(memory), holdings(outsider).notes) == (0, {"About you": 0}, 1)

    save(memory, "note 7")
    outcome = undo_batch(batch=batch, actor=USER)
    assert (outcome.undone, outcome.skipped) == (259, 1)
    assert counts(memory) == {"About you": 1, "Empty": 0}

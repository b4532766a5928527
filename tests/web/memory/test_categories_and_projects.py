import pytest

from memoryapp.memory.categories import add_category, edit_category, profile_category
from memoryapp.memory.preferences import change_settings
from tests.support.notes import save, text_of


def test_a_category_starts_with_auto_recall_on_and_can_be_edited(pages, memory):
    assert "checked" in pages.get("category-new").element("id_auto_recall")

    pages.post("category-new", name="Glazes", guidance="Recipes.", auto_recall="on")
    category = memory.categories.get(name="Glazes", guidance="Recipes.", auto_recall=True)
    pages.post("category-edit", category.pk, name="Slips", guidance="")

    assert memory.categories.get(name="Slips", guidance="", auto_recall=False) == category


@pytest.mark.parametrize(
    ("name", "guidance", "fault"),
    [
        ("GLAZES", "Kept", "already have a category called “Glazes”"),
        ("  ", "Kept", "The name is empty"),
        ("x" * 65, "Kept", "the limit is 64"),
        ("Slips", "y" * 1001, "the limit is 1,000"),
    ],
)
def test_a_bad_category_is_refused_and_what_was_typed_stays(pages, glazes, name, guidance, fault):
    reply = pages.post("category-new", name=name, guidance=guidance)

    assert fault in reply.text
    assert reply.value_of("name") == name
    assert guidance in reply.text


def test_an_eleventh_category_is_refused_before_and_after_typing(pages, memory):
    for number in range(10):
        add_category(memory=memory, name=f"Category {number}")

    assert "10 categories, which is the limit" in pages.get("category-new").text
    reply = pages.post("category-new", name="One more")
    assert "10 categories, which is the limit" in reply.text
    assert reply.value_of("name") == "One more"


def test_about_you_takes_guidance_but_no_new_name_and_no_deletion(pages, memory):
    profile = profile_category(memory)

    pages.post("category-edit", profile.pk, name="Me", guidance="Who I am.", auto_recall="on")

    assert memory.categories.filter(name="About you", guidance="Who I am.").exists()
    assert "cannot be deleted" in pages.post("category-delete", profile.pk, count=0).refusal
    assert f"{profile.pk}/delete/" not in pages.get("memory").html


def test_switching_auto_recall_on_past_the_budget_is_refused(pages, memory, glazes):
    change_settings(memory=memory, budget=100)
    edit_category(category=glazes, auto_recall=False)
    save(memory, text_of(101), category=glazes)

    assert "101 tokens" in pages.post("category-auto-recall", glazes.pk, auto_recall="true").refusal


def test_a_new_project_is_shown_and_can_be_renamed_and_pointed_elsewhere(pages, memory):
    reply = pages.post("project-new", name="Kiln", path="/studio/kiln")
    project = memory.projects.get()
    assert reply.events["revised"]["showUrl"] == f"/memory/?project={project.pk}"

    pages.post("project-edit", project.pk, name="Big kiln", path="/yard/kiln")

    assert memory.projects.get(name="Big kiln", path="/yard/kiln") == project


def test_folders_with_the_same_last_name_are_different_projects(pages, memory):
    for path in ("/a/shop/api", "/b/blog/api", "/tea-room", "/tea/room", "/花园", "/厨房"):
        pages.post("project-new", name="", path=path)

    assert len(set(memory.projects.values_list("name"))) == 6


def test_a_taken_folder_is_refused_and_what_was_typed_stays(pages, kiln):
    reply = pages.post("project-new", name="Oven", path=kiln.path)

    assert "already belongs to the project “Kiln”" in reply.text
    assert reply.value_of("name") == "Oven"


def test_a_removed_project_keeps_its_notes_under_a_label(pages, memory, kiln):
    note = save(memory, "Fire at cone six", project=kiln)
    assert "Its 1 note will be kept" in pages.get("project-remove", kiln.pk).text

    pages.post("project-remove", kiln.pk)

    reply = pages.get("memory", project="first")
    assert reply.note_ids == [str(note.pk)]
    assert "This project is no longer in the app" in reply.text

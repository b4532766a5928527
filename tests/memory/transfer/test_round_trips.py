import json
from contextlib import contextmanager, suppress
from datetime import date

import pytest
from django.db import transaction
from hypothesis import given, settings
from hypothesis import strategies as st

from memoryapp.errors import Code, Refusal
from memoryapp.memory.budget import meter
from memoryapp.memory.categories import add_category, edit_category, live_categories, profile_category
from memoryapp.memory.clearing import delete_category
from memoryapp.memory.erasing import erase_notes
from memoryapp.memory.exporting import export_json, export_markdown
from memoryapp.memory.importing.planning import report
from memoryapp.memory.importing.saving import undo_import
from memoryapp.memory.notes import add_notes, delete_note, edit_note, restore_note
from memoryapp.memory.preferences import change_settings
from memoryapp.memory.projects import add_project, remove_project
from memoryapp.models import Kind, NoteVersion, Send
from memoryapp.models.notes import CONTENT_FIELDS
from tests.support.clearing import clear_all
from tests.support.imports import import_into
from tests.support.notes import USER, save, text_of
from tests.support.refusals import refused

AWKWARD = [
    "\n",
    "\n\n",
    "  ",
    "\t",
    "- [2025-01-02] - ",
    "[unknown]",
    "## Global",
    "### Facts",
    "```",
    "None",
    "\xa0",
]
TEXTS = st.lists(st.sampled_from(AWKWARD) | st.text(st.characters(), max_size=6), min_size=1, max_size=6).map(
    "".join
)
FIELDS = st.fixed_dictionaries(
    {"text": TEXTS},
    optional={
        "title": TEXTS,
        "kind": st.sampled_from(Kind.values),
        "send": st.sampled_from(Send.values),
        "enabled": st.booleans(),
        "noted_on": st.none() | st.dates(),
    },
)
ACTIONS = ["add", "add", "add", "edit", "edit", "delete", "restore", "category", "project", "drop", "remove"]
STEPS = st.lists(st.tuples(st.sampled_from(ACTIONS), FIELDS, st.integers(0, 9)), min_size=4, max_size=16)
STATE = [
    "title",
    "text",
    "kind",
    "send",
    "enabled",
    "noted_on",
    "told",
    "deleted_at",
    "agent_name",
    "created_at",
]
PLACES = ["project__name", "project__path", "project__removed_at", "category__name", "category__deleted_at"]


def live_a_little(memory, steps):
    for action, fields, choice in steps:

        def pick(rows, choice=choice):
            rows = list(rows)
            return rows[choice % len(rows)] if rows else None

        places = {
            "project": pick([None, *memory.projects.all()]),
            "category": pick([*live_categories(memory), None]),
        }
        note = pick(memory.notes.order_by("created_at"))
        with suppress(Refusal):
            if action == "category":
                add_category(
                    memory=memory,
                    name=fields["text"],
                    guidance=fields.get("title", ""),
                    auto_recall=choice > 4,
                )
            elif action == "project":
                add_project(memory=memory, name=fields["text"], path=f"/srv/{choice}" if choice % 2 else "")
            elif action == "drop" and places["category"]:
                delete_category(category=places["category"], actor=USER)
            elif action == "remove" and places["project"]:
                remove_project(project=places["project"])
            elif action == "edit" and note:
                edit_note(note=note, actor=USER, **fields, **places)
            elif action == "delete" and note:
                delete_note(note=note, actor=USER)
            elif action == "restore" and note:
                restore_note(note=note, actor=USER, version=1)
            else:
                save(memory, **fields, **places)


def everything_in(memory):
    versions = NoteVersion.objects.filter(note__memory=memory).order_by("note__created_at", "number")
    return [
        list(
            memory.notes.order_by("created_at").values(
                *STATE, *PLACES, "version", "source", "tokens", "updated_at"
            )
        ),
        list(versions.values(*STATE, *PLACES, "number", "origin")),
        list(memory.projects.order_by("created_at").values("name", "path", "removed_at")),
        sorted(map(str, memory.categories.values_list("name", "guidance", "auto_recall", "deleted_at"))),
    ]


@contextmanager
def rolled_back():
    with transaction.atomic():
        yield
        transaction.set_rollback(True)


@pytest.mark.slow
@settings(max_examples=25)
@given(steps=STEPS)
def test_json_gives_back_notes_categories_projects_and_versions_exactly(memory, steps):
    with rolled_back():
        live_a_little(memory, steps)
        exported, before = export_json(memory), everything_in(memory)
    with rolled_back():
        for _ in range(2):
            import_into(memory, exported)
            assert everything_in(memory) == before
            assert export_json(memory) == exported


@pytest.mark.slow
@settings(max_examples=30)
@given(steps=STEPS)
def test_markdown_gives_back_what_notes_say_and_how_they_are_sent(memory, outsider, steps):
    def essentials(owner):
        fields = ("text", "kind", "noted_on", "enabled", "project__name", "title", "send")
        category = ("category__name", "category__guidance", "category__auto_recall")
        return set(owner.notes.live().values_list(*fields, *category))

    with rolled_back():
        live_a_little(memory, steps)
        save(memory, "Has a cat.")
        import_into(outsider, export_markdown(memory))
        assert essentials(outsider) == essentials(memory)


def test_markdown_sends_the_same_notes_in_a_new_home(memory, outsider):
    health = add_category(memory=memory, name="Health", guidance="Ask first.\n\n> Always.", auto_recall=False)
    add_category(memory=memory, name="Empty", guidance="For recipes.")
    edit_category(category=profile_category(memory), guidance="Only what I said.")
    save(memory, "Takes iron.", kind="preference", send="always", category=health)
    save(memory, "Use pnpm.", kind="preference", send="relevant", title="Packages", use_when="adding one")
    save(memory, "Is away.\n> Send: When relevant", kind="fact", send="always", expires_on=date(2020, 1, 10))
    save(memory, "No raw SQL.", send="relevant", paths=["src/**/*.{py,sql}", "!src/old/"])
    for name in ("Kiln", "Loom"):
        project = add_project(memory=memory, name=name)
        for letter in "abcde":
            save(memory, text_of(950, letter), send="always", project=project)

    def sending(owner):
        notes = owner.notes.with_obstacle().values_list(*CONTENT_FIELDS, "project__name", "obstacle")
        return sorted(map(str, notes)), list(live_categories(owner).values("name", "guidance", "auto_recall"))

    exported = export_markdown(memory)
    import_into(outsider, exported)
    assert sending(outsider) == sending(memory)
    assert "] - Use pnpm.\n> Title: Packages\n> Send: When relevant\n> Use when: adding one\n" in exported


def test_what_markdown_withheld_is_not_sent_by_a_memory_that_recalls_its_category(memory, outsider):
    save(memory, "Takes iron.", category=add_category(memory=memory, name="Health", auto_recall=False))
    save(outsider, "Runs.", category=add_category(memory=outsider, name="Health"))
    imported = import_into(outsider, export_markdown(memory))
    assert [note.text for note in outsider.notes.sendable()] == ["Runs."]
    assert imported.plan.warnings[0].startswith("Switched off: 1 note of “Health”")


def test_markdown_copied_from_a_web_page_is_still_ours(memory, outsider):
    save(memory, "Has a cat.", title="Pets", enabled=False)
    import_into(outsider, export_markdown(memory).replace(" ", "\xa0"))
    assert outsider.notes.values_list("title", "text", "enabled").get() == ("Pets", "Has a cat.", False)


def test_the_first_releases_markdown_still_imports(memory):
    import_into(
        memory,
        "# Memories exported from memoryapp\n\n"
        "Each entry is one saved memory, with the date on which it was noted.\n\n## Global\n\n"
        "### Preferences: Work\n\n- [2025-01-02] - Be brief.\n  > Title: no title\n\n"
        "### Facts (switched off)\n\n- [unknown] - Has a cat.\n",
    )
    assert list(
        memory.notes.order_by("created_at").values_list("text", "send", "enabled", "category__name")
    ) == [
        ("Be brief.\n> Title: no title", "always", True, "Work"),
        ("Has a cat.", "relevant", False, None),
    ]


def test_all_means_all(memory, outsider):
    add_notes(memory=memory, actor=USER, notes=[{"text": f"Fact {number}"} for number in range(260)])
    assert export_markdown(memory).count("] - Fact") == 260
    import_into(outsider, export_json(memory))
    assert (outsider.notes.count(), memory.notes.count()) == (260, 260)
    assert report(import_into(outsider, export_json(memory)).plan)["duplicates"] == 260


def test_a_title_that_is_not_yaml_survives_a_round_trip(memory, outsider):
    import_into(memory, "---\ntitle: Trip: Oslo in May\n---\nTake the night train.")
    import_into(outsider, export_json(memory))
    assert outsider.notes.values_list("title", "text").get() == ("Trip: Oslo in May", "Take the night train.")


def test_our_json_may_fill_the_budget_but_not_pass_it(memory, outsider):
    change_settings(memory=memory, budget=12_000)
    for letter in "abcdefghij":
        save(memory, text_of(1_000, letter))
    with rolled_back():
        save(outsider, "Already in use.")
        with refused(Code.OVER_BUDGET, "Raise the budget"):
            import_into(outsider, export_json(memory))
        assert (outsider.notes.count(), outsider.batches.count()) == (1, 0)
    assert "budget: 12000" in import_into(outsider, export_json(memory)).plan.warnings[0]
    assert meter(memory=outsider).used == 10_000


def test_an_export_brings_back_what_was_cleared_and_can_be_undone(memory):
    save(memory, "Has a cat.", category=add_category(memory=memory, name="Pets"))
    exported = export_json(memory)
    clear_all(memory=memory, actor=USER)
    batch = import_into(memory, exported).batch
    assert memory.notes.live().get().category.name == "Pets"
    assert undo_import(batch).undone == 1


def test_a_note_edited_since_the_export_is_kept(memory):
    note = save(memory, "Has a cat.")
    exported = export_json(memory)
    edit_note(note=note, actor=USER, text="Has two cats.")
    assert "Changed here" in import_into(memory, exported).plan.warnings[0]
    assert memory.notes.get().text == "Has two cats."


def test_erased_notes_are_not_exported_and_deleted_ones_only_as_json(memory):
    deleted, erased = (
        delete_note(note=save(memory, text), actor=USER).note for text in ("Deleted", "Erased")
    )
    erase_notes(memory=memory, notes=[erased])
    assert [note["id"] for note in json.loads(export_json(memory))["notes"]] == [str(deleted.pk)]
    assert "Deleted" not in export_markdown(memory)


def test_markdown_is_the_dated_list_that_assistants_know(memory):
    save(memory, "Be brief.", kind="preference", noted_on=date(2025, 1, 2))
    assert "### Preferences\n\n- [2025-01-02] - Be brief.\n" in export_markdown(memory)


def test_a_tampered_export_is_refused_whole(memory, outsider):
    save(memory, "Has a cat.")
    document = json.loads(export_json(memory))
    document["notes"][0]["versions"][0]["project"] = 7
    with refused(Code.INVALID, "note 1 names a project"):
        import_into(outsider, document)

"""The Memory page's main jobs by mouse and by touch, each without a reload."""

import re

import pytest
from playwright.sync_api import expect

from memoryapp.memory.categories import add_category
from memoryapp.memory.notes import add_notes, edit_note
from memoryapp.memory.preferences import change_settings
from memoryapp.memory.projects import add_project
from tests.support.browser import DESKTOP, PHONE, assert_accessible
from tests.support.memory_page import MemoryPage
from tests.support.notes import USER, save, text_of
from tests.support.talk import Talk

SCREENS = {"desktop": DESKTOP, "dark phone": PHONE | {"color_scheme": "dark"}}
on_every_screen = pytest.mark.parametrize("screen", SCREENS.values(), ids=SCREENS)


@on_every_screen
def test_a_note_is_written_edited_and_taken_back_to_its_first_version(open_page, memory, screen):
    with MemoryPage(open_page(**screen)) as view:
        assert_accessible(view.page)
        view.press("New memory")
        expect(view.button("Save")).to_be_disabled()
        view.field("Text").fill("Export as CSV. No header 🙂")
        expect(view.field("Title")).to_have_value("Export as CSV")
        expect(view.dialog).to_contain_text("26 of 4,000 characters")
        view.dialog.get_by_text("Title, kind and last day").click()
        view.field("Title").fill("Format")
        view.field("Text").fill("Export as CSV")
        view.field("When relevant").check()
        expect(view.dialog).to_contain_text("Sent when it is relevant in every chat.")
        assert_accessible(view.page)
        view.press("Save")

        view.choose("Actions for Format", "Edit")
        view.field("Text").fill("Export as Parquet")
        view.press("Save")
        expect(view.card("Format")).to_contain_text("Export as Parquet")

        view.choose("Actions for Format", "History")
        view.press("View version 1")
        expect(view.dialog.locator("ins")).to_have_text("Parquet")
        assert_accessible(view.page)
        view.press("Back")
        expect(view.button("View version 1")).to_be_focused()
        view.press("View version 1")
        view.press("Restore")
        expect(view.toast).to_contain_text(re.compile(r"Restored the version from \d+ \w+ \d{4}"))
        expect(view.card("Format")).to_contain_text("Export as CSV")

        view.choose("Actions for Format", "Copy")
        expect(view.toast).to_contain_text("Copied.")
        assert view.page.evaluate("navigator.clipboard.readText()") == "Export as CSV"
    assert memory.notes.get().version == 3


@on_every_screen
def test_a_project_and_a_category_are_made_filled_and_tried(open_page, memory, screen):
    with MemoryPage(open_page(**screen)) as view:
        view.follow("Project 0")
        view.press("New project")
        view.field("Name").fill("Kiln")
        view.press("Save")
        expect(view.button("Project: Kiln")).to_be_visible()

        view.choose("More actions", "New category")
        view.field("Name").fill("Glazes")
        view.field("Auto-recall").uncheck()
        view.press("Save")
        view.follow("Glazes")
        view.press("Add")
        view.field("Text").fill("Tenmoku needs cone ten")
        view.press("Save")
        expect(view.card("Tenmoku")).to_contain_text("You · Kiln")

        view.press("Try a message")
        view.page.get_by_role("textbox", name="Try a message").fill("Which cone for tenmoku?")
        view.press("Show receipt")
        expect(view.page.locator("#trial")).to_contain_text("Nothing would be sent")
        assert_accessible(view.page)
        view.press("Switch Auto-recall on")
        expect(view.page.locator("#trial")).to_contain_text("1 note would be sent")


@on_every_screen
def test_a_note_is_deleted_restored_and_erased(open_page, memory, screen):
    save(memory, "My ferry leaves from pier nine", title="Ferry")
    save(memory, "Call me Skipper")
    with MemoryPage(open_page(**screen)) as view:
        for way_back in ("Undo", "Restore Ferry"):
            view.choose("Actions for Ferry", "Delete")
            view.press("Delete")
            expect(view.cards).to_have_count(1)
            if way_back != "Undo":
                view.follow("Recently deleted 1")
            view.press(way_back)
            expect(view.toast).to_contain_text("Restored “Ferry”.")

        view.choose("More actions", "Clear all")
        expect(view.dialog).to_contain_text("2 notes")
        view.press("Clear all")
        expect(view.cards).to_have_count(2)
        view.choose("Actions for Ferry", "Erase for good")
        view.press("Erase for good")
        expect(view.cards).to_have_count(1)
        assert_accessible(view.page)

        view.choose("More actions", "Clear all")
        view.field("Erase for good").check()
        assert_accessible(view.page)
        view.press("Delete all memories")
        expect(view.page.get_by_text("No deleted notes")).to_be_visible()
    assert set(memory.notes.values_list("text", flat=True)) == {""}


@on_every_screen
def test_notes_are_searched_paged_and_moved_together(open_page, memory, screen):
    kiln = add_project(memory=memory, name="Kiln")
    save(memory, "My ferry leaves from pier nine")
    add_notes(memory=memory, actor=USER, notes=[{"text": f"Glaze {n}", "kind": "lesson"} for n in range(22)])
    with MemoryPage(open_page(**screen)) as view:
        view.follow("Next")
        expect(view.cards).to_have_count(3)
        view.search.fill("ferry")
        expect(view.cards).to_have_count(1)
        view.filter("Kind", "Lesson")
        view.follow("Clear filters")
        expect(view.cards).to_have_count(20)
        expect(view.search).to_have_value("")

        view.filter("Kind", "Lesson")
        expect(view.page.get_by_text("1–20 of 22 notes")).to_be_visible()
        view.press("Select")
        view.cards.first.get_by_role("checkbox").check()
        view.press("Switch off")
        expect(view.toast).to_contain_text("Switched off 1 note.")
        view.field("All 22").check()
        expect(view.page.get_by_text("22 selected")).to_be_visible()
        assert_accessible(view.page)
        view.press("Move")
        view.field("Scope").select_option("Kiln")
        view.press("Move")
        expect(view.toast).to_contain_text("Moved 22 notes.")
    assert kiln.notes.count() == 22


def test_a_refused_note_stays_in_the_editor_until_it_can_be_saved(page, memory):
    change_settings(memory=memory, budget=10)
    with MemoryPage(page) as view:
        view.press("New memory")
        view.field("Text").fill("x" * 4001)
        view.press("Save")
        expect(view.alert).to_contain_text("4,001 characters, and the limit is 4,000")
        expect(view.field("Text")).to_be_focused()
        expect(view.field("Text")).to_have_value("x" * 4001)

        view.field("Text").fill(text_of(11))
        view.press("Save")
        view.press("Save as When relevant")
        expect(view.cards).to_contain_text("When relevant")


def test_cancel_changes_nothing_and_a_newer_version_is_shown_before_it_is_replaced(page, memory):
    note = save(memory, "Call me Skipper", title="Name")
    with MemoryPage(page) as view:
        for button in ("Cancel", "Save"):
            view.choose("Actions for Name", "Edit")
            view.field("Text").fill("Call me Admiral")
            if button == "Save":
                assert edit_note(note=note, actor=USER, text="Call me Captain").note.version == 2
            view.press(button)

        expect(view.dialog).to_contain_text("Call me Captain")
        expect(view.field("Text")).to_have_value("Call me Admiral")
        assert_accessible(page)
        view.press("Save")
        expect(view.card("Name")).to_contain_text("Call me Admiral")


def test_the_longest_names_do_not_widen_a_phone(phone, memory):
    project = add_project(memory=memory, name="P" * 120, path="/" + "f" * 200)
    category = add_category(memory=memory, name="C" * 64, guidance="g" * 1000, auto_recall=False)
    save(memory, "x" * 4000, title="T" * 120, project=project, category=category)

    for query in (f"project={project.pk}", f"project={project.pk}&category={category.pk}"):
        with MemoryPage(phone, query) as view:
            expect(view.cards).to_have_count(1)
            assert phone.evaluate("document.documentElement.scrollWidth") == PHONE["viewport"]["width"]


def test_a_row_opens_the_notes_page_where_it_is_tried_and_edited(page, memory):
    note = save(memory, "Fire at cone six", project=add_project(memory=memory, name="Kiln"), paths=["kiln/"])
    page.goto(f"/memory/?project={note.project_id}")
    page.get_by_role("link", name="Fire at cone six").click()
    view = MemoryPage(page)

    view.field("Or a file that the agent opens").fill("oven/a.py")
    page.keyboard.press("Enter")
    expect(page.locator("#trial")).to_contain_text("This note would not be sent")
    assert_accessible(page)
    view.press("Edit")
    view.field("Applies to files").fill("oven/")
    view.press("Save")
    expect(page.locator("#trial")).to_contain_text("This note would be sent")
    expect(page.locator("#versions li")).to_have_count(2)


def test_ten_notes_fit_on_a_laptop_and_the_first_is_high_on_a_phone(open_page, memory):
    kiln = add_project(memory=memory, name="Kiln")
    sections = [
        {"title": f"Step {n}", "text": f"- Check shelf {n}\n" * 30, "project": kiln} for n in range(12)
    ]
    add_notes(memory=memory, actor=USER, notes=sections)
    with MemoryPage(open_page(viewport={"width": 1280, "height": 800}), f"project={kiln.pk}") as view:
        expect(view.cards.nth(9)).to_be_in_viewport(ratio=1)
        view.cards.first.get_by_text("Show all").click()
        assert view.cards.first.bounding_box()["height"] > 500
        view.page.keyboard.press("t")
        expect(view.page.get_by_role("textbox", name="Try a message")).to_be_focused()
    with MemoryPage(open_page(**PHONE), f"project={kiln.pk}") as view:
        assert view.cards.first.bounding_box()["y"] < PHONE["viewport"]["height"] / 3
        for control in ("#to-review", "#recently-deleted", "#try"):
            expect(view.page.locator(control)).to_be_in_viewport(ratio=1)


def test_a_crowded_row_keeps_room_for_its_source(open_page, memory):
    note = {
        "title": "Firing",
        "text": "Check the shelf.\n" * 9,
        "send": "relevant",
        "use_when": "firing " * 20,
    }
    add_notes(memory=memory, actor=USER, notes=[note])
    page = open_page(viewport={"width": 1050, "height": 800})
    page.goto("/memory/")

    assert page.locator(".note-origin").bounding_box()["width"] > 80


def test_a_narrow_window_keeps_every_category_in_reach_of_a_mouse(open_page):
    page = open_page(viewport={"width": 400, "height": 800})
    page.goto("/memory/")

    expect(page.get_by_role("link", name="Recently deleted")).to_be_in_viewport(ratio=1)


def test_a_selection_outlasts_the_page_and_all_can_lack_one(page, memory):
    add_notes(memory=memory, actor=USER, notes=[{"text": f"Shelf {number}"} for number in range(25)])
    ticks, count = page.locator(".note-tick"), page.locator("#selected-count")
    with MemoryPage(page) as view:
        view.press("Select")
        ticks.first.check()
        view.follow("Next")
        expect(ticks).to_have_count(5)
        ticks.first.check()
        expect(count).to_have_text("2 selected")
        view.press("Delete")
        expect(view.dialog).to_contain_text("Delete 2 notes?")
        view.press("Delete")
        expect(ticks).to_have_count(3)
        expect(count).to_have_text("0 selected")

        view.field("All 23").check()
        ticks.first.uncheck()
        view.follow("Previous")
        expect(count).to_have_text("22 selected")
        view.press("Delete")
        view.press("Delete")
        expect(view.cards).to_have_count(1)


def test_escape_asks_before_it_drops_what_was_typed(page):
    with MemoryPage(page) as view:
        view.press("New memory")
        view.field("Text").fill("x" * 1100)
        for _ in range(3):
            page.keyboard.press("Escape")
            expect(page.get_by_text("Discard what you typed?")).to_be_visible()
            page.keyboard.press("Escape")
        expect(page.locator("#id_text")).to_have_value("x" * 1100)
        page.keyboard.press("Escape")
        page.get_by_role("button", name="Discard").click()
        expect(view.dialog).to_have_count(0)


def test_a_question_that_is_asked_again_at_once_can_still_be_answered(page):
    with MemoryPage(page) as view:
        view.press("New memory")
        view.field("Text").fill("Use tabs.")
        # In one go, so that the second question opens before the browser reports that the first has closed.
        page.evaluate("""() => new Promise((resolve) => {
            const close = document.querySelector("#dialog .dialog-header [data-close]");
            const question = document.getElementById("confirm");
            question.addEventListener("close", () => setTimeout(resolve));
            close.click();
            question.querySelector("button").click();
            close.click();
        })""")
        page.get_by_role("button", name="Discard").click()
        expect(view.dialog).to_have_count(0)


def test_long_names_stay_readable(open_page, memory):
    category = [add_category(memory=memory, name=f"Reporting conventions {letter}") for letter in "ABCDE"][-1]
    save(memory, "Use tabs.", title="A long title " * 9, category=category)
    Talk(memory).remember("Use metres.", category=category.name)
    with MemoryPage(open_page(**PHONE), f"category={category.pk}") as view:
        expect(view.page.locator("#categories [aria-current]")).to_be_in_viewport(ratio=0.9)
    page = open_page()
    page.goto("/inbox/")
    assert page.get_by_label("Category").bounding_box()["width"] > 180

"""The Memory page with no pointer at all, and where the focus goes."""

import pytest
from playwright.sync_api import expect

from tests.support.browser import DESKTOP, PHONE
from tests.support.memory_page import MemoryPage
from tests.support.notes import save


@pytest.mark.parametrize("screen", [DESKTOP, PHONE], ids=["desktop", "phone"])
def test_a_note_is_added_switched_restored_and_deleted_by_keyboard(open_page, memory, screen):
    save(memory, "Answer in Dutch")
    with MemoryPage(open_page(**screen)) as view:
        keyboard = view.page.keyboard
        keyboard.press("Tab")
        expect(view.page.get_by_role("link", name="Skip to the content")).to_be_focused()
        keyboard.press("Enter")
        view.tab_to(view.button("New memory"), then="Enter")
        expect(view.field("Text")).to_be_focused()
        keyboard.type("Call me Skipper")
        keyboard.press("Control+Enter")
        expect(view.cards).to_have_count(2)
        expect(view.button("New memory")).to_be_focused()

        switch = view.page.get_by_role("switch", name="Use Call me Skipper")
        view.tab_to(switch, then="Space")
        expect(switch).not_to_be_checked()
        expect(switch).to_be_focused()

        menu_button = view.button("Actions for Call me Skipper")
        view.tab_to(menu_button, then="Enter")
        keyboard.press("Escape")
        expect(menu_button).to_be_focused()
        for key in ("Enter", "ArrowDown", "Enter"):
            keyboard.press(key)
        view.tab_to(view.button("View version 1"), then="Enter")
        view.tab_to(view.button("Restore"), then="Enter")
        expect(switch).to_be_checked()
        expect(menu_button).to_be_focused()

        for key in ("Enter", "ArrowUp", "Enter"):
            keyboard.press(key)
        view.tab_to(view.button("Delete"), then="Enter")
        expect(view.cards).to_have_count(1)
        expect(view.card("Answer in Dutch")).to_be_focused()
        expect(view.page.locator("#live-region")).to_have_text("Moved “Call me Skipper” to Recently deleted.")


def test_a_category_is_made_and_notes_are_moved_into_it_by_keyboard(page, memory):
    note = save(memory, "Tenmoku needs cone ten")
    with MemoryPage(page) as view:
        view.tab_to(view.button("New category"), then="Enter")
        expect(view.field("Name")).to_be_focused()
        page.keyboard.type("about YOU\n")
        expect(view.alert).to_contain_text("already have a category")
        expect(view.field("Name")).to_be_focused()
        page.keyboard.press("Control+a")
        page.keyboard.type("Glazes\n")
        expect(page.get_by_role("link", name="Glazes 0")).to_be_visible()

        view.tab_to(view.button("Select"), then="Enter")
        view.tab_to(view.field("Select all on this page"), then="Space")
        view.tab_to(view.button("Move"), then="Enter")
        view.tab_to(view.field("Category"), then="End")
        view.tab_to(view.button("Move"), then="Enter")
        expect(page.get_by_role("link", name="Glazes 1")).to_be_visible()
    note.refresh_from_db()
    assert note.category.name == "Glazes"


def test_slash_searches_and_shortcuts_pause_in_a_field(page, memory):
    save(memory, "Use n/a for gaps")
    save(memory, "Answer in Dutch")
    with MemoryPage(page) as view:
        page.keyboard.type("/n/a gaps")

        expect(view.cards).to_have_count(1)
        expect(view.search).to_have_value("n/a gaps")
        expect(view.search).to_be_focused()
        expect(page.locator("#live-region")).to_have_text("1 note found.")


def test_escape_closes_a_dialog_and_deleting_the_last_note_focuses_the_heading(page, memory):
    save(memory, "Answer in Dutch")
    with MemoryPage(page) as view:
        view.tab_to(view.button("New memory"), then="Enter")
        expect(view.field("Text")).to_be_focused()
        page.keyboard.press("Escape")
        expect(view.button("New memory")).to_be_focused()

        view.tab_to(view.button("Actions for Answer in Dutch"), then="Enter")
        page.keyboard.press("End")
        page.keyboard.press("Enter")
        view.tab_to(view.button("Delete"), then="Enter")
        expect(page.get_by_role("heading", name="Global notes")).to_be_focused()

import pytest
from playwright.sync_api import expect

from memoryapp.memory.preferences import change_settings
from tests.support.browser import DESKTOP, PHONE, assert_accessible
from tests.support.notes import save

# Headless Chromium shows no notifications and always claims the focus.
IN_THE_BACKGROUND = """
    document.hasFocus = () => false;
    window.shown = [];
    window.Notification = class extends EventTarget {
        static permission = "granted";
        static requestPermission = async () => Notification.permission;
        constructor(title, { body }) { super(); shown.push(body); }
    };
"""


@pytest.mark.parametrize("screen", [DESKTOP | {"color_scheme": "dark"}, PHONE], ids=["dark desktop", "phone"])
def test_settings_are_saved_as_they_are_changed(open_page, memory, screen):
    page = open_page(**screen)
    page.goto("/settings/")
    budget = page.get_by_role("textbox", name="Budget")

    budget.fill("lots")
    budget.press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("Enter a whole number")
    page.get_by_role("radio", name="Save, and let me undo").check()
    expect(page.locator("#memory-status")).to_contain_text("Save, and let me undo")
    page.get_by_role("switch", name="Use Memory").click()
    expect(page.get_by_role("switch", name="Use Memory")).not_to_be_checked()
    expect(page.locator("#memory-status")).to_have_text("Memory is off")
    expect(budget).to_have_value("lots")
    assert_accessible(page)

    budget.fill("4,000")
    with page.expect_response("**/settings/change/"):
        budget.press("Enter")
    expect(page.get_by_role("alert")).to_have_count(0)
    memory.refresh_from_db()
    assert (memory.enabled, memory.budget) == (False, 4_000)
    expect(page.locator("#saves-auto")).to_have_attribute("checked", "")

    change_settings(memory=memory, saves="ask", budget=500)
    expect(page.get_by_role("radio", name="Ask first")).to_be_checked()
    expect(budget).to_have_value("500")


def test_single_key_shortcuts_can_be_switched_off(page, memory):
    save(memory, "Call me Skipper")
    page.goto("/settings/")
    page.get_by_role("switch", name="Single-key shortcuts").uncheck()

    page.goto("/memory/")
    page.keyboard.press("/")

    expect(page.get_by_role("searchbox")).not_to_be_focused()
    expect(page.locator("kbd")).to_be_hidden()


def test_a_waiting_proposal_is_counted_and_notifies_only_after_opting_in(page, memory):
    def propose(count):
        memory.proposals.create(agent=memory.agents.first(), action="save", text=f"Private {count}")
        expect(page).to_have_title(f"({count}) Settings · memoryapp")
        expect(page.get_by_role("link", name=f"Inbox {count} waiting")).to_be_visible()

    page.add_init_script(IN_THE_BACKGROUND)
    page.goto("/settings/")

    propose(1)
    page.get_by_role("switch", name="Notify me").check()
    expect(page.locator(".toast")).to_contain_text("Notifications are on.")
    propose(2)

    assert page.evaluate("shown") == ["2 proposals are waiting in your inbox."]


def test_a_browser_that_blocks_notifications_is_told_how_to_allow_them(page):
    page.add_init_script(IN_THE_BACKGROUND + 'Notification.permission = "denied";')
    page.goto("/settings/")

    page.get_by_role("switch", name="Notify me").click()

    expect(page.get_by_role("alert")).to_contain_text("site settings")
    expect(page.get_by_role("switch", name="Notify me")).not_to_be_checked()


def test_a_phone_reaches_settings_through_more(phone):
    phone.goto("/memory/")

    phone.get_by_role("button", name="More", exact=True).click()
    phone.get_by_role("link", name="Settings").click()

    expect(phone.get_by_role("heading", level=1)).to_have_text("Settings")

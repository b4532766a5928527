from django.urls import reverse
from django.utils import timezone
from playwright.sync_api import expect

from memoryapp.accounts.tokens import authenticate, create_token
from memoryapp.clients.table import all_clients
from memoryapp.models import Role
from tests.support.browser import assert_accessible


def row(page, name):
    return page.get_by_role("listitem").filter(has=page.get_by_role("heading", name=name))


def test_a_connection_is_made_copied_changed_and_revoked_without_a_reload(page, memory):
    page.goto("/agents/")
    page.evaluate("window.stayed = true")
    dialog = page.get_by_role("dialog")

    page.get_by_role("button", name="New connection").click()
    dialog.get_by_role("button", name="Create").click()
    expect(dialog.get_by_label("Name")).to_be_focused()
    expect(dialog).to_contain_text("Give the connection a name.")
    dialog.get_by_label("Name").fill("Work <laptop>")
    dialog.get_by_label("Client").select_option("Codex")
    dialog.get_by_role("button", name="Create").click()
    dialog.get_by_role("button", name="Copy the token").click()
    assert_accessible(page)
    agent = authenticate(page.evaluate("navigator.clipboard.readText()"))
    dialog.get_by_role("button", name="Done").click()
    assert (agent.name, agent.client) == ("Work <laptop>", "codex")

    laptop = row(page, "Work <laptop>")
    for label in ("Always allow saves", "Learn from its chats"):
        laptop.get_by_text(label).click()
        expect(laptop.get_by_role("switch", name=label)).to_be_checked()
    expect(laptop).to_contain_text("Last seen")
    agent.refresh_from_db()
    assert (agent.always_allow, agent.learn_from_chats) == (True, True)

    laptop.get_by_role("button", name="More").click()
    page.get_by_role("menuitem", name="Edit").click()
    dialog.get_by_label("Role").select_option(Role.SCHEDULED)
    dialog.get_by_role("button", name="Save").click()
    expect(laptop).to_contain_text("Only reads")

    laptop.get_by_role("button", name="More").click()
    page.get_by_role("menuitem", name="Revoke").click()
    page.get_by_role("button", name="Revoke").click()
    expect(laptop).to_have_count(0)
    expect(page.get_by_text("Revoked (1)")).to_be_visible()
    assert page.evaluate("window.stayed")


def test_a_standing_permission_is_taken_back_from_the_keyboard(page, memory):
    memory.agents.update(always_allow=True)
    page.goto("/agents/")
    switch = page.get_by_role("switch", name="Always allow saves")

    switch.press("Space")

    expect(switch).not_to_be_checked()
    expect(switch).to_be_focused()
    assert not memory.agents.get().always_allow


def test_each_clients_set_up_fits_a_phone(phone, memory):
    create_token(memory=memory, name="W" * 64)
    phone.goto("/agents/")

    for client in all_clients().values():
        phone.get_by_role("link", name=client.name, exact=True).click()
        expect(phone.locator("#set-up")).to_contain_text(f"{client.name} gets")
        assert phone.evaluate("document.documentElement.scrollWidth <= innerWidth")
    phone.get_by_role("button", name="Make a token").click()

    expect(phone.get_by_label("Name", exact=True)).to_have_value("Open WebUI")
    assert_accessible(phone)


def test_the_gateways_page_notices_a_first_call(page, memory):
    gateway = memory.gateways.create(name="main", url="http://127.0.0.1:8000/v1")
    page.clock.install()
    page.goto(reverse("gateways"))
    expect(page.get_by_text("No calls yet")).to_be_visible()
    memory.gateways.filter(pk=gateway.pk).update(last_used_at=timezone.now())
    page.clock.fast_forward(6_000)
    expect(page.get_by_text("Last call")).to_be_visible()

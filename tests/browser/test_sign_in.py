from django.test import Client
from playwright.sync_api import expect

from memoryapp.accounts.people import add_member
from memoryapp.accounts.tenants import create_tenant
from tests.support.browser import PHONE, assert_accessible
from tests.support.notes import save
from tests.support.team import PASSWORD, join, signed_in


def test_a_stranger_is_told_how_to_get_a_link(open_page):
    page = open_page(Client())
    page.goto("/memory/")

    expect(page.get_by_text("memoryapp link")).to_be_visible()
    assert_accessible(page)


def test_an_admin_signs_in_and_invites_someone_who_joins(open_page, admin):
    page = open_page(Client())
    page.goto("/settings/team/")
    assert_accessible(page)
    page.get_by_label("Email").fill("admin@example.test")
    page.get_by_label("Password").fill(PASSWORD)
    page.get_by_role("button", name="Sign in").click()

    page.get_by_role("button", name="Invite").click()
    page.get_by_label("Email").fill("new@example.test")
    page.get_by_role("button", name="Make link").click()
    link = page.locator("#invitation-link").inner_text()
    page.get_by_role("button", name="Done").click()
    expect(page.get_by_role("list", name="Members")).to_contain_text("new@example.test")
    assert_accessible(page)

    newcomer = open_page(Client())
    newcomer.goto(link)
    assert_accessible(newcomer)
    newcomer.get_by_label("New password").fill(PASSWORD)
    newcomer.get_by_role("button", name="Create account and join").click()
    expect(newcomer.get_by_role("heading", name="Memory", exact=True)).to_be_visible()

    page.reload()
    page.get_by_role("listitem").filter(has_text="new@").get_by_role("button", name="Remove").click()
    page.get_by_role("dialog").get_by_role("button", name="Remove").click()
    expect(newcomer.get_by_text("You are not in a team")).to_be_visible()


def test_the_account_menu_switches_tenant_and_other_tabs_follow(open_page, member):
    save(member, "Research note")
    save(add_member(user=member.user, tenant=create_tenant(name="Sales")), "Sales note")
    page = open_page(signed_in(member))
    other_tab = page.context.new_page()
    for tab in (page, other_tab):
        tab.goto("/memory/")
        expect(tab.get_by_role("main")).to_contain_text("Research note")

    page.get_by_role("button", name="Research member@").click()
    assert_accessible(page)
    page.get_by_role("menuitem", name="Sales").click()

    for tab in (page, other_tab):
        expect(tab.get_by_role("main")).to_contain_text("Sales note")
        expect(tab.get_by_role("main")).not_to_contain_text("Research note")


def test_a_phone_shows_which_tenant_it_is_in(open_page, member):
    add_member(user=member.user, tenant=create_tenant(name="Sales and " + "operations " * 9))
    phone = open_page(signed_in(member), **PHONE)
    phone.goto("/memory/")
    expect(phone.locator("#memory-header")).to_contain_text("Research")
    more = phone.get_by_role("button", name="More", exact=True)
    chat_colour = phone.get_by_role("link", name="Chat").evaluate("link => getComputedStyle(link).color")
    expect(more).to_have_css("color", chat_colour)

    more.click()
    phone.get_by_role("button", name="Research member@").click()
    phone.get_by_role("menuitem", name="Sales").click()

    expect(phone.locator("#toasts")).to_contain_text("You are now in Sales")
    expect(phone.locator("#memory-header").get_by_text("Sales")).to_be_visible()
    assert phone.evaluate("document.documentElement.scrollWidth") == PHONE["viewport"]["width"]


def test_an_admin_can_leave_only_once_there_is_another(open_page, tenant, admin):
    join(tenant, "second@example.test")
    page = open_page(signed_in(admin))
    page.goto("/settings/team/")
    own_row = page.get_by_role("listitem").filter(has_text="admin@example.test")
    expect(own_row).to_contain_text("make someone else an admin")
    expect(own_row.get_by_role("button")).to_have_count(0)

    page.get_by_role("button", name="Make admin").click()
    own_row.get_by_role("button", name="Leave").click()
    page.get_by_role("dialog").get_by_role("button", name="Leave").click()

    expect(page.get_by_text("You are not in a team")).to_be_visible()

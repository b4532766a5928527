from datetime import UTC, datetime

from playwright.sync_api import expect

from tests.support.browser import assert_accessible
from tests.support.notes import save
from tests.support.team import signed_in


def test_pages_show_days_in_the_chosen_zone_not_the_browsers(open_page, memory):
    save(memory, "Likes tea")
    memory.notes.update(last_sent_at=datetime(2024, 9, 12, 3, 30, tzinfo=UTC))
    page = open_page(timezone_id="Asia/Tokyo")
    page.goto("/settings/")
    zone = page.get_by_role("combobox", name="Time zone")
    zone.fill("Mars/Olympus")
    zone.press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("There is no time zone “Mars/Olympus”")
    assert_accessible(page)
    zone.fill("America/Los_Angeles")
    with page.expect_response("**/settings/change/"):
        zone.press("Enter")
    page.goto("/memory/")
    expect(page.locator("main time")).to_have_attribute("title", "11 Sept 2024, 20:30")


def test_a_team_members_browser_gives_their_zone(open_page, member):
    page = open_page(client=signed_in(member), timezone_id="Asia/Tokyo")
    page.goto("/settings/")
    expect(page.get_by_role("combobox", name="Time zone")).to_have_attribute("placeholder", "Asia/Tokyo")

from playwright.sync_api import expect

from tests.support.browser import assert_accessible


def test_a_stranger_is_told_how_to_get_a_link(page):
    page.context.clear_cookies()
    page.goto("/sign-in/")

    expect(page.get_by_text("memoryapp link")).to_be_visible()
    assert_accessible(page)

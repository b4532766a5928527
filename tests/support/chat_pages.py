"""Using the chat in a browser."""

import re
from contextlib import contextmanager

from playwright.sync_api import expect

from tests.support.browser import watched_page

NO_SERVER = re.compile("htmx:(sendError|afterRequest)")


@contextmanager
def signed_in(browser, app):
    """A page of the real command, entered through the link that it printed."""
    with watched_page(browser, base_url=app.url) as page:
        page.goto(app.printed_link)
        yield page
        # htmx logs each request that finds the server away, as it is during a restart.
        page.problems[:] = [problem for problem in page.problems if not NO_SERVER.search(problem)]


def message_box(page):
    return page.get_by_role("textbox", name="Message", exact=True)


def thread(page):
    return page.get_by_role("region", name="Messages")


def send(page, text):
    sent = page.locator(".chat-message")
    count = sent.count()
    message_box(page).fill(text)
    page.get_by_role("button", name="Send", exact=True).click()
    expect(sent).to_have_count(count + 1)
    expect(message_box(page)).to_have_value("")


def wait_for_end(page, timeout=None):
    expect(page.get_by_role("button", name="Stop")).to_have_count(0, timeout=timeout)


def say(page, text, timeout=None):
    send(page, text)
    wait_for_end(page, timeout)


def choose_from_menu(page, menu, item):
    page.locator(f"#{menu}-menu-button").click()
    page.get_by_role("menuitem", name=item).click()

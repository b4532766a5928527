import os
from contextlib import ExitStack

import pytest
from playwright.sync_api import expect, sync_playwright

from memoryapp.conversations import found_logs
from tests.support.browser import PATIENCE_MS, PHONE, watched_page
from tests.support.chromium import FLAGS, chromium_path
from tests.support.data import missing

expect.set_options(timeout=PATIENCE_MS)


@pytest.fixture(scope="module")
def browser():
    """One a module: while it is open, Playwright's event loop is in the way of async tests."""
    # That loop also makes Django take the tests' own queries for async ones.
    os.environ["DJANGO_ALLOW_ASYNC_UNSAFE"] = "true"
    with sync_playwright() as playwright:
        path = chromium_path(playwright) or missing("needs Chromium; scripts/test installs it")
        with playwright.chromium.launch(executable_path=path, args=FLAGS) as chromium:
            yield chromium
    del os.environ["DJANGO_ALLOW_ASYNC_UNSAFE"]


@pytest.fixture(autouse=True)
def log_folders(monkeypatch):
    """The inspector looks here for logs to offer, and never in this computer's own folders."""
    folders = []
    monkeypatch.setattr(found_logs, "log_folders", lambda: folders)
    return folders


@pytest.fixture
def open_page(browser, site, owner_client):
    """Opens signed-in pages; options go to Playwright, as in `open_page(color_scheme="dark")`."""
    with ExitStack() as pages:

        def open_page(client=owner_client, **options):
            page = pages.enter_context(watched_page(browser, base_url=site, **options))
            cookies = [
                {"name": name, "value": item.value, "url": site} for name, item in client.cookies.items()
            ]
            page.context.add_cookies(cookies)
            return page

        yield open_page


@pytest.fixture
def page(open_page):
    return open_page()


@pytest.fixture
def phone(open_page):
    return open_page(**PHONE)

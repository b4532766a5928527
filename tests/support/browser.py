"""Pages for browser tests: watched for errors, and checked with axe-core."""

import json
from contextlib import contextmanager

from axe_playwright_python.base import AXE_SCRIPT

DESKTOP = {"viewport": {"width": 1440, "height": 900}}
PHONE = {"viewport": {"width": 390, "height": 844}, "has_touch": True, "is_mobile": True}
PATIENCE_MS = 20_000
# Chromium logs every refused request, and refusals are how forms report a fault.
# htmx logs a request that a newer one replaced, which depends on how quick the server is.
NO_FAULTS = ("Failed to load resource", "htmx:sendAbort", "htmx:afterRequest")
# Playwright clicks sooner than a person could, before a new page's scripts have run. This makes it wait.
NO_CLICKS_UNTIL_LOADED = """{
    const sheet = new CSSStyleSheet();
    sheet.replaceSync("* { pointer-events: none !important }");
    document.adoptedStyleSheets = [sheet];
    addEventListener("load", () => sheet.replaceSync(""));
}"""


@contextmanager
def watched_page(browser, **options):
    """A page in a fresh profile. A console error, uncaught exception or 5xx reply fails the test.

    A test that provokes one on purpose clears `page.problems`.
    """
    context = browser.new_context(**(DESKTOP | options), reduced_motion="reduce")
    context.set_default_timeout(PATIENCE_MS)
    context.add_init_script(NO_CLICKS_UNTIL_LOADED)
    context.grant_permissions(["clipboard-read", "clipboard-write"])
    problems = []

    def on_console(message):
        if message.type == "error" and not message.text.startswith(NO_FAULTS):
            problems.append(message.text)

    def on_response(response):
        if response.status >= 500 or (response.status >= 400 and "/static/" in response.url):
            problems.append(f"{response.status} from {response.url}")

    context.on("console", on_console)
    context.on("response", on_response)
    context.on("weberror", lambda error: problems.append(str(error.error)))
    page = context.new_page()
    page.problems = problems
    try:
        yield page
    finally:
        context.close()
    assert problems == [], problems


@contextmanager
def held(page, address):
    """Keeps the next request to `address` from the server. Gives a function that lets it go."""
    routes = []
    page.route(address, lambda route: route.continue_() if routes else routes.append(route))

    def release():
        for _ in range(PATIENCE_MS // 20):
            if routes:
                return routes[0].continue_()
            page.wait_for_timeout(20)
        raise AssertionError(f"Nothing was sent to {address}")

    yield release
    page.unroute_all(behavior="ignoreErrors")


def assert_accessible(page):
    if not page.evaluate("'axe' in window"):
        page.evaluate(AXE_SCRIPT)
    # As one text, since Playwright is slow to hand over large objects.
    found = "axe.run({resultTypes: ['violations']}).then(results => JSON.stringify(results.violations))"
    violations = json.loads(page.evaluate(found))
    serious = [
        (violation["id"], [node["html"][:200] for node in violation["nodes"]])
        for violation in violations
        if violation["impact"] in ("serious", "critical")
    ]
    assert serious == []

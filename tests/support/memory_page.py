"""The Memory page in a browser, by the names that a person sees."""

from playwright.sync_api import expect

MOST_TABS = 60


class MemoryPage:
    """As a context manager, it opens the page, and checks at the end that it never loaded again."""

    def __init__(self, page, query=""):
        self.page, self.query = page, query
        self.dialog = page.get_by_role("dialog")
        self.cards = page.locator("#note-list > li")
        self.search = page.get_by_role("searchbox")
        self.toast = page.locator(".toast")
        self.alert = page.get_by_role("alert")
        # What is behind an open dialog is out of reach.
        self._in_reach = page.locator("dialog[open], body:not(:has(dialog[open]))")

    def __enter__(self):
        self.page.goto(f"/memory/?{self.query}")
        self.page.evaluate("window.sameDocument = true")
        return self

    def __exit__(self, failure, *details):
        assert failure or self.page.evaluate("window.sameDocument")

    def card(self, title):
        return self.cards.filter(has=self.page.get_by_role("heading", name=title))

    def button(self, name):
        return self._in_reach.get_by_role("button", name=name, exact=True)

    def field(self, label):
        return self._in_reach.get_by_label(label, exact=True)

    def press(self, name):
        """Click a button, and wait for the answer to any request that it makes."""
        self.button(name).click()
        self.settle()

    def follow(self, name):
        self.page.get_by_role("link", name=name).click()
        self.settle()

    def choose(self, menu, item):
        self.press(menu)
        self.page.get_by_role("menuitem", name=item).click()
        self.settle()

    def filter(self, label, choice):
        self.page.locator("#filter").click()
        self.field(label).select_option(choice)
        self.page.keyboard.press("Escape")

    def tab_to(self, control, *, then):
        self.settle()
        expect(control).to_be_visible()
        for _ in range(MOST_TABS):
            if control.evaluate("control => control === document.activeElement"):
                return self.page.keyboard.press(then)
            self.page.keyboard.press("Tab")
        raise AssertionError(f"The Tab key does not reach {control}")

    def settle(self):
        expect(self.page.locator("[aria-busy]")).to_have_count(0)

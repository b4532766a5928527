"""Takes the README's pictures from the demo: `python -m tests.release.pictures`."""

import tempfile

from playwright.sync_api import sync_playwright

from tests.support.app import App
from tests.support.chromium import FLAGS, chromium_path
from tests.support.data import ROOT
from tests.support.demo import running_demo

WIDTH = 1280


def take(page, name, height):
    page.set_viewport_size({"width": WIDTH, "height": height})
    page.wait_for_load_state()
    page.screenshot(path=ROOT / "docs" / "images" / f"{name}.png", animations="disabled")


def main():
    with (
        tempfile.TemporaryDirectory() as folder,
        App(folder, empty=True) as app,
        running_demo(app) as link,
        sync_playwright() as playwright,
        playwright.chromium.launch(executable_path=chromium_path(playwright), args=FLAGS) as browser,
    ):
        page = browser.new_page(viewport={"width": WIDTH, "height": 800})
        page.goto(link)
        take(page, "memory", 640)
        page.goto(f"{app.url}/inbox/")
        page.get_by_text("Tried on your history").wait_for()
        take(page, "approval", 1_130)
        page.goto(f"{app.url}/inspector/")
        page.get_by_role("link", name="The evening high tide").click()
        page.goto(f"{page.url}?call=1")
        take(page, "inspector", 860)
        page.get_by_role("link", name="Trajectory", exact=True).click()
        take(page, "trajectory", 930)


if __name__ == "__main__":
    main()

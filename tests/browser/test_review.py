from datetime import date

import pytest
from playwright.sync_api import expect

from memoryapp.accounts.tokens import create_token
from memoryapp.memory.changes import Actor
from memoryapp.models import Origin
from tests.support.browser import PHONE, assert_accessible, held
from tests.support.model_server import Failure
from tests.support.notes import save

LONG = "\n".join(f"- Step {number}: " + f"check{number} " * 30 for number in range(4))


@pytest.fixture
def untidy(memory, transactional_db):
    save(memory, LONG, title="Release steps")
    for subject in ("The staging server is called", "Our message queue now runs on"):
        save(memory, f"{subject} falcon", send="relevant", noted_on=date(2024, 1, 5))
        save(memory, f"{subject} heron", send="relevant")
    save(memory, "On leave", expires_on=date(2020, 1, 10))


def test_review_is_cleared_by_keyboard_and_undone(untidy, memory, page):
    page.goto("/memory/review/")
    items = page.locator(".review-item")

    def press(key, left):
        expect(items.first).to_be_focused()
        page.keyboard.press(key)
        expect(items).to_have_count(left)

    assert_accessible(page)
    press("r", 3)
    press("n", 2)
    press("u", 3)
    page.keyboard.press("k")
    press("b", 2)
    page.keyboard.press("m")
    page.get_by_label("Text", exact=True).fill("It is all heron now")
    assert_accessible(page)
    page.keyboard.press("Control+Enter")
    expect(items).to_have_count(1)
    press("d", 0)
    expect(page.get_by_text("Nothing needs a look")).to_be_visible()
    assert memory.notes.sendable().count() == 4


def test_a_hasty_undo_does_not_take_back_the_choice_before(untidy, page):
    page.goto("/memory/review/")
    items, sent = page.locator(".review-item"), []
    page.keyboard.press("r")
    expect(items).to_have_count(3)
    page.on("request", lambda request: sent.append(request.url))
    with held(page, "**/dismiss/*") as release:
        page.keyboard.press("b")
        page.keyboard.press("u")
        release()
        expect(page.locator(".toast")).not_to_contain_text("Release steps")
    assert not [address for address in sent if "/undo/" in address]
    expect(items).to_have_count(2)


@pytest.mark.parametrize("device", [{}, PHONE], ids=["desktop", "phone"])
def test_review_and_undo_by_source_by_pointer(untidy, memory, open_page, device):
    coder = Actor(Origin.CHAT, create_token(memory=memory, name="Coder")[0])
    for text in ("Likes kayaks", "Drinks tea"):
        save(memory, text, actor=coder)
    page = open_page(**device)
    page.goto("/memory/")
    page.get_by_role("link", name="Review").click()
    assert_accessible(page)
    page.get_by_role("button", name="Split").click()
    page.get_by_role("dialog").get_by_role("button", name="Split").click()
    expect(page.locator(".toast")).to_contain_text("Split into 4 notes")
    page.get_by_role("button", name="30 more days").click()
    expect(page.locator(".toast")).to_contain_text("30 more days")

    page.goto("/activity/")
    page.get_by_role("button", name="Undo by source").click()
    page.get_by_label("Made in").select_option("24")
    expect(page.get_by_text("2 changes would be undone")).to_be_visible()
    assert_accessible(page)
    page.get_by_role("button", name="Undo 2 changes").click()
    expect(page.locator(".toast")).to_contain_text("Undid 2 changes")
    assert not memory.notes.live().filter(agent_name="Coder").exists()


def test_a_use_when_line_that_is_typed_is_accepted(memory, model_server, transactional_db, page):
    model_server.connect(memory)
    model_server.default = Failure(400)
    note = save(memory, "Use yarn", send="relevant")
    page.goto("/memory/")
    page.get_by_role("button", name="More actions").click()
    page.get_by_role("menuitem", name="Suggest Use when lines").click()

    page.get_by_label("Use when, for Use yarn").fill("adding a package")
    page.get_by_role("button", name="Accept ticked lines").click()

    expect(page.locator(f"#note-{note.pk}")).to_contain_text("adding a package")

import threading

import pytest
from playwright.sync_api import expect

from memoryapp.learning.repeats.finding import find_repeats
from memoryapp.memory.projects import add_project
from tests.support.browser import PHONE, assert_accessible
from tests.support.notes import save
from tests.support.past import Session, add_past
from tests.support.repositories import make_repository
from tests.support.talk import Talk, texts

DRAFT, SQUASH = "open a draft PR", "squash the <b>fixup</b> commits"


@pytest.fixture
def shop(site, memory, tmp_path):
    shop = make_repository(tmp_path.resolve() / "shop")
    for number in range(4):
        add_past(memory, shop, DRAFT, *[SQUASH][:number])
    return shop


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def test_a_run_is_decided_as_a_group_and_undone_as_one(memory, shop, page):
    Talk(memory).remember("I like tea.")
    run = Session(memory, shop)
    run.propose("Squash fixups.", SQUASH, "always squash")
    run.propose("Open drafts.", DRAFT)
    page.goto("/inbox/")

    expect(page.get_by_role("heading", name="2 notes learned by Claude Code")).to_be_visible()
    expect(page.locator("[open] .quotes")).to_contain_text("Said in 4 conversations")
    assert_accessible(page)
    page.keyboard.press("a")
    expect(page.locator("[open] .quotes")).to_contain_text(f"“{SQUASH}”")
    expect(page.locator("[open] .quotes li").last).to_contain_text("Quote not found")

    button(page, "Undo those allowed").click()
    page.get_by_role("dialog").get_by_role("button", name="Undo").click()
    expect(button(page, "Undo those allowed")).to_have_count(0)
    page.get_by_label("Select this group").check()
    button(page, "Allow selected").click()
    expect(page.locator(".waiting-item")).to_have_count(1)
    assert texts(memory) == ["Squash fixups."]


def test_what_the_user_keeps_saying_becomes_a_note_or_is_dismissed(memory, shop, page):
    page.goto("/memory/")
    find_repeats(memory, threading.Event())
    repeats = page.locator(".repeat")
    expect(repeats).to_have_count(2)
    assert_accessible(page)

    button(repeats.last, "Dismiss").click()
    expect(repeats).to_have_count(1)
    button(page, "Undo").click()
    expect(repeats.last).to_contain_text(SQUASH)

    button(repeats.first, "Make a note").click()
    expect(page.get_by_role("dialog").get_by_label("Text")).to_have_value(DRAFT)
    page.get_by_role("dialog").get_by_role("button", name="Save").click()
    expect(repeats.first).to_contain_text("4 before the note")
    assert memory.notes.get().project.path == str(shop)

    page.goto(f"/memory/?project={memory.projects.get().pk}")
    page.get_by_role("heading", name="You keep saying").click()
    repeats.first.get_by_text("In 4 conversations").click()
    repeats.first.get_by_role("link").first.click()
    expect(page.get_by_text(DRAFT).first).to_be_visible()
    page.wait_for_url("**/inspector/**")


def test_on_a_phone_what_the_user_keeps_saying_comes_first_until_there_is_a_note(memory, shop, phone):
    project = add_project(memory=memory, path=str(shop))
    find_repeats(memory, threading.Event())
    third = PHONE["viewport"]["height"] / 3
    phone.goto(f"/memory/?project={project.pk}")
    assert phone.locator(".repeats").bounding_box()["y"] < third

    save(memory, "Use tabs.", project=project)
    phone.reload()
    assert phone.locator(".note").bounding_box()["y"] < third < phone.locator(".repeats").bounding_box()["y"]

"""The Memory page while things change around it, and when the server fails it."""

import re

from django.conf import settings
from playwright.sync_api import expect

from memoryapp.memory.changes import Actor
from memoryapp.memory.erasing import erase_notes
from memoryapp.memory.notes import delete_note, edit_note
from memoryapp.models import Origin
from tests.support.browser import held
from tests.support.memory_page import MemoryPage
from tests.support.notes import USER, save


def test_changes_from_elsewhere_show_without_disturbing_typing_ticks_or_menus(page, memory):
    first = save(memory, "Answer in Dutch", title="Language")
    with MemoryPage(page) as view:
        view.press("Select")
        view.field("Select Language").check()
        view.press("Try a message")
        message = page.get_by_role("textbox", name="Try a message")
        message.press_sequentially("Half a tho")
        save(memory, "Call me Skipper")
        expect(view.cards).to_have_count(2)
        page.keyboard.type("ught")
        expect(message).to_have_value("Half a thought")

        view.press("Actions for Language")
        save(memory, "Use metric units")
        edit_note(note=first, actor=USER, text="Answer in Frisian")
        expect(view.card("Language")).to_contain_text("Frisian")
        expect(page.get_by_role("menuitem", name="Copy")).to_be_focused()
        expect(view.field("Select Language")).to_be_checked()
        expect(view.cards.get_by_role("heading")).to_have_text(
            ["Use metric units", "Call me Skipper", "Language"]
        )


def test_a_learned_note_is_marked_new_until_it_has_been_seen(page, memory):
    save(memory, "Answer in Dutch", actor=Actor(origin=Origin.LEARNED, said_by_user=False))

    with page.expect_response("**/seen/"), MemoryPage(page) as view:
        expect(view.cards.get_by_text("New", exact=True)).to_be_visible()

    assert not memory.notes.get().is_new


def test_a_double_click_sends_one_request(page, memory):
    held = []
    page.route(
        "**/notes/new/", lambda route: held.append(route) if route.request.post_data else route.fallback()
    )
    with MemoryPage(page) as view:
        view.press("New memory")
        view.field("Text").fill("Call me Skipper")
        view.button("Save").dblclick()
        expect(page.locator("body.is-loading #dialog form")).to_have_attribute("aria-busy", "true")
        held[0].fallback()
        expect(view.cards).to_have_count(1)
    assert len(held) == 1


def test_a_list_that_fails_to_load_offers_retry(page, memory):
    delete_note(note=save(memory, "Answer in Dutch"), actor=USER)
    with MemoryPage(page) as view:
        page.route("**/memory/?show=deleted", lambda route: route.abort(), times=1)
        view.follow("Recently deleted")
        expect(view.alert).to_contain_text("could not be reached")
        view.press("Retry")
        expect(view.card("Answer in Dutch")).to_be_visible()
        expect(page).to_have_url("/memory/?show=deleted")
        expect(view.alert).to_have_count(0)
    assert all(problem.startswith("htmx:") for problem in page.problems)
    page.problems.clear()


def test_a_failure_no_longer_says_that_the_server_is_away_once_it_is_back(page, memory):
    save(memory, "Answer in Dutch")
    with MemoryPage(page) as view:
        page.route("**/*", lambda route: route.abort())
        with page.expect_event("requestfailed", lambda request: "/pulse/" in request.url):
            view.cards.get_by_role("switch").click()
        expect(view.alert).to_contain_text("could not be reached")
        page.unroute("**/*")
        expect(view.alert).to_contain_text("It is back now")
        view.press("Retry")
        expect(view.cards.get_by_role("switch")).not_to_be_checked()
    assert all(problem.startswith("htmx:") for problem in page.problems)
    page.problems.clear()


def test_a_failed_save_keeps_the_text_and_retry_sends_what_is_there_by_then(page, memory):
    with MemoryPage(page) as view:
        view.press("New memory")
        view.field("Text").fill("Call me Skipper")
        page.route("**/notes/new/", lambda route: route.fulfill(status=503), times=1)
        view.press("Save")
        expect(view.alert).to_contain_text("error 503")
        view.field("Text").fill("Call me Captain")
        expect(view.field("Title")).to_have_value("Call me Captain")
        view.press("Retry")
        expect(view.cards).to_contain_text("Call me Captain")
    assert all("503" in problem for problem in page.problems)
    page.problems.clear()


def test_a_stale_tab_is_told_why_in_the_card_that_it_used(page, memory):
    deleted, erased = save(memory, "Answer in Dutch"), save(memory, "Call me Skipper")
    page.route("**/pulse/*", lambda route: route.abort())
    with MemoryPage(page) as view:
        for note in (deleted, erased):
            delete_note(note=note, actor=USER)
        erase_notes(memory=memory, notes=[erased])

        for note, reason in [(deleted, "is in Recently deleted"), (erased, "no longer there")]:
            view.card(note.title).get_by_role("switch").click()
            expect(view.card(note.title).get_by_role("alert")).to_contain_text(reason)
    assert all("404" in problem for problem in page.problems)
    page.problems.clear()


def test_a_tab_that_was_signed_out_keeps_its_typing_and_otherwise_reloads(page, memory):
    view = MemoryPage(page)
    page.goto("/memory/")
    view.press("New memory")
    view.field("Text").fill("Call me Skipper")
    page.context.clear_cookies(name=settings.SESSION_COOKIE_NAME)

    view.press("Save")
    expect(view.alert).to_contain_text("Copy what you typed")
    expect(view.field("Text")).to_have_value("Call me Skipper")

    view.press("Cancel")
    expect(page).to_have_url(re.compile("/sign-in/"))
    assert not memory.notes.exists()


def test_a_late_answer_leaves_a_newer_dialog_open_and_shows_code_as_code(page, memory):
    save(memory, "Use `<b>tabs</b>`.")
    with MemoryPage(page) as view, held(page, "**/switch/") as release:
        view.cards.get_by_role("switch").click()
        view.button("New memory").click()
        view.field("Text").fill("Half a tho")
        release()
        expect(view.toast.locator("code")).to_have_text("<b>tabs</b>")
        expect(view.field("Text")).to_have_value("Half a tho")


def test_a_message_can_be_tried_while_the_last_one_is_unanswered(page, memory):
    save(memory, "Glaze the kiln shelves.", send="relevant")
    with MemoryPage(page) as view, held(page, "**/try/*"):
        view.press("Try a message")
        for text in ("Hello", "Glaze the kiln shelves"):
            page.get_by_role("textbox", name="Try a message").fill(text)
            page.keyboard.press("Enter")
        expect(page.locator("#trial-receipt")).to_contain_text("1 note would be sent")

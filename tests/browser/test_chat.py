import threading

import pytest
from playwright.sync_api import expect

from memoryapp.memory.agents.proposals import deny_proposal, waiting_proposals
from memoryapp.memory.projects import add_project
from memoryapp.models import Memory
from tests.support.browser import assert_accessible
from tests.support.chat_pages import choose_from_menu, message_box, say, send, thread, wait_for_end
from tests.support.chats import remembers
from tests.support.model_server import WRONG_KEY, Answer
from tests.support.notes import save

TEA = "I drink green tea"


@pytest.fixture
def page(page, memory, model_server):
    model_server.connect(memory)
    page.goto("/chat/")
    return page


def test_an_answer_streams_survives_a_reload_and_is_markdown(page, model_server):
    release = threading.Event()
    model_server.script(Answer("Firstly the **tide** turns", hold=release))
    message_box(page).fill("Tell me")
    message_box(page).press("Enter")
    expect(thread(page)).to_contain_text("Firstly")

    page.reload()
    expect(thread(page)).to_contain_text("Firstly")
    message_box(page).fill("My next thought")
    message_box(page).press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("still answering")
    release.set()

    expect(thread(page).locator("strong")).to_have_text("tide")
    expect(page.locator("#live-region")).to_contain_text("Firstly the tide turns")
    expect(message_box(page)).to_have_value("My next thought")
    expect(message_box(page)).to_be_focused()
    assert len(model_server.requests) == 1
    assert_accessible(page)


def test_stop_hangs_up_and_keeps_what_was_written(page, model_server):
    model_server.script(Answer("Firstly and lastly", hold=threading.Event()), "A whole answer.")
    send(page, "Tell me")
    expect(thread(page)).to_contain_text("Firstly")

    page.get_by_role("button", name="Stop").click()

    expect(thread(page)).to_contain_text("Stopped.")
    expect(thread(page)).to_contain_text("Firstly")
    assert model_server.requests[0].hung_up.wait(20)
    page.get_by_role("button", name="Retry").click()
    expect(thread(page)).to_contain_text("A whole answer.")
    expect(thread(page)).not_to_contain_text("Firstly")


def test_a_providers_error_is_shown_in_place_with_retry(page, model_server):
    model_server.script(WRONG_KEY, "Here at last.")
    say(page, "Hello")
    expect(page.get_by_role("alert")).to_contain_text("key")
    page.get_by_role("button", name="Retry").click()
    expect(thread(page)).to_contain_text("Here at last.")


def test_a_message_that_did_not_reach_the_server_stays_through_a_reload(page):
    say(page, "Hello")
    page.route("**/send/", lambda route: route.abort())
    message_box(page).fill("Long and precious")
    message_box(page).press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("could not be reached")
    page.problems.clear()

    page.reload()
    expect(message_box(page)).to_have_value("Long and precious")


def test_a_proposal_is_edited_allowed_and_undone_without_a_reload(page, memory, model_server):
    say(page, "Hello")
    page.evaluate("window.sameDocument = true")
    model_server.script(remembers(TEA), "Noted.")
    send(page, f"Remember that {TEA}")
    text = page.get_by_role("form", name="Save memory").get_by_label("Text")
    text.fill("I drink jasmine tea")
    with page.expect_response(lambda response: "?from=" in response.url):
        save(memory, "A change from elsewhere")
    assert_accessible(page)

    page.get_by_role("button", name="Allow once").click()
    expect(thread(page)).to_contain_text("Noted.")
    assert "I drink jasmine tea" in model_server.requests[-1].text

    page.get_by_role("button", name="Undo").click()
    expect(page.get_by_role("button", name="Undo")).to_have_count(0)
    say(page, "What do I drink?")
    assert "jasmine" not in model_server.requests[-1].text
    assert page.evaluate("window.sameDocument")


def test_a_typed_remember_is_not_quoted_back_and_promises_no_answer(page, memory):
    send(page, f"/remember {TEA}")
    prompt = page.get_by_role("form", name="Save memory")

    expect(prompt).to_contain_text("Check it first.")
    expect(prompt).not_to_contain_text("/remember")
    expect(page.get_by_placeholder("Send a message")).to_be_visible()
    expect(page.get_by_role("button", name="Stop")).to_have_count(0)


def test_a_decision_made_elsewhere_resumes_the_answer(page, memory, model_server):
    model_server.script(remembers(TEA), "As you wish.")
    send(page, f"Remember that {TEA}")
    expect(page.get_by_placeholder("Decide above")).to_be_visible()
    deny_proposal(proposal=waiting_proposals(memory).get())
    expect(thread(page)).to_contain_text("As you wish.")


def test_a_slash_offers_commands(page, memory):
    Memory.objects.update(saves="auto")
    message_box(page).press_sequentially("/re")
    expect(page.locator("#commands").get_by_role("button")).to_have_count(1)
    message_box(page).press("Tab")
    message_box(page).press_sequentially(TEA)
    message_box(page).press("Enter")
    expect(page.get_by_role("article", name="Saved to memory")).to_contain_text(TEA)


def test_compacting_shows_its_marker_its_summary_and_the_check(page, memory, model_server):
    say(page, "Never use tabs.")
    release = threading.Event()
    model_server.script(Answer("They spoke of style.", hold=release))

    choose_from_menu(page, "composer", "Compact")
    expect(thread(page)).to_contain_text("Compacting context…")
    release.set()
    page.get_by_role("button", name="View compaction summary").click()

    dialog = page.get_by_role("dialog")
    expect(dialog).to_contain_text("They spoke of style.")
    tabs = dialog.get_by_role("listitem").filter(has_text="Never use tabs.")
    tabs.get_by_role("button", name="Leave out").click()
    expect(tabs).to_contain_text("Left out")
    tabs.get_by_label("Keep in this chat").check()
    expect(tabs).to_contain_text("Sent again")
    tabs.get_by_role("button", name="Save to memory").click()
    dialog.get_by_role("button", name="Save", exact=True).click()
    expect(page.locator(".toast")).to_contain_text("in Global")
    assert memory.notes.get().text == "Never use tabs."
    assert_accessible(page)


def test_a_chat_is_continued_referred_to_renamed_and_deleted(page, model_server):
    say(page, "The regatta is in June")
    model_server.script("Goal: a regatta")
    choose_from_menu(page, "chat", "Continue in a new chat")
    expect(thread(page).get_by_text("Goal: a regatta")).to_be_visible()
    wait_for_end(page)

    choose_from_menu(page, "composer", "Refer to an earlier chat")
    page.get_by_role("dialog").get_by_role("button", name="The regatta is in June").click()
    say(page, "When is it?")
    expect(thread(page)).to_contain_text("Sent 2 messages from")
    assert "User: The regatta is in June" in model_server.requests[-1].text

    choose_from_menu(page, "chat", "Rename")
    page.get_by_role("textbox", name="Name").fill("Sailing")
    page.get_by_role("textbox", name="Name").press("Enter")
    expect(page.get_by_role("heading", level=1)).to_have_text("Sailing")
    expect(page).to_have_title("Sailing · memoryapp")

    choose_from_menu(page, "chat", "Delete")
    page.get_by_role("button", name="Delete chat").click()
    expect(page.get_by_role("heading", level=1)).to_have_text("New chat")
    expect(page.get_by_role("link", name="Sailing")).to_have_count(0)
    assert_accessible(page)


def test_on_a_phone_long_text_stays_inside_the_screen(phone, memory, model_server):
    model_server.connect(memory)
    model_server.script(f"```\n{'wide ' * 80}\n```\n\n" + "A paragraph.\n\n" * 40 + "The end.")
    phone.goto("/chat/")
    say(phone, "x" * 300)
    expect(thread(phone).get_by_text("The end.")).to_be_in_viewport()
    assert thread(phone).evaluate("element => element.scrollWidth <= element.clientWidth")
    assert phone.evaluate("document.documentElement.scrollWidth <= innerWidth")
    assert_accessible(phone)


def test_without_a_model_the_page_offers_the_choices(open_page):
    page = open_page()
    page.goto("/chat/")
    for choice in ("Anthropic", "Ollama", "SmolLM2"):
        expect(page.get_by_text(choice).first).to_be_visible()


def test_a_toast_leaves_the_composer_in_view_on_a_phone(page, phone):
    say(page, "Hello")
    phone.goto(page.url)

    choose_from_menu(phone, "chat", "Learn now")

    toast = phone.locator("#toasts .toast").bounding_box()
    assert toast["y"] + toast["height"] <= phone.locator("#composer-frame").bounding_box()["y"]


def test_a_chat_starts_in_a_project_from_the_memory_page(page, memory):
    project = add_project(memory=memory, name="Regatta")
    page.goto(f"/memory/?project={project.pk}")

    page.get_by_role("button", name="Project actions").click()
    page.get_by_role("menuitem", name="New chat in this project").click()
    page.wait_for_url("**/chat/**")
    say(page, "Hello")

    assert memory.conversations.get().project == project


def test_a_silent_model_is_named_after_thirty_seconds(page, model_server):
    release = threading.Event()
    model_server.script(lambda request: release.wait(60) and "Done")
    page.clock.install()
    send(page, "Never use tabs. I swim on Sundays.")
    notice = page.get_by_text("No answer after 30 seconds")
    expect(notice).to_be_attached()
    expect(notice).to_be_hidden()
    page.clock.fast_forward(31_000)
    expect(notice).to_be_visible()
    release.set()
    expect(notice).to_have_count(0)


def test_a_hand_overs_tick_box_stays_as_it_was_set(page):
    say(page, "Never use tabs.")
    choose_from_menu(page, "chat", "Continue in a new chat")
    with page.expect_response("**/keep/*/"):
        page.get_by_label("Never use tabs.", exact=True).uncheck()
    page.reload()
    expect(page.get_by_label("Never use tabs.", exact=True)).not_to_be_checked()
    assert_accessible(page)


def test_the_private_switch_comes_back_with_the_draft_and_the_chat_is_marked_and_not_found(page, memory):
    page.get_by_role("switch", name="Private").check()
    message_box(page).fill("Plan the surprise")
    page.reload()
    expect(page.get_by_role("switch", name="Private")).to_be_checked()
    message_box(page).press("Enter")
    expect(page.get_by_role("navigation", name="Recent chats").get_by_label("Private")).to_be_visible()

    page.goto("/chat/")
    expect(page.get_by_role("switch", name="Private")).not_to_be_checked()
    for address in ("/chat/all/", "/inspector/"):
        page.goto(address)
        expect(page.get_by_role("main").get_by_label("Private")).to_be_visible()
        page.goto(f"{address}?q=surprise")
        expect(page.get_by_role("main")).not_to_contain_text("Plan the surprise")
    assert "surprise" not in page.request.get("/chat/earlier/").text()

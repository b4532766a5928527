import pytest
from playwright.sync_api import expect

from memoryapp.memory.agents.proposals import waiting_proposals
from memoryapp.memory.categories import add_category
from memoryapp.memory.notes import edit_note
from memoryapp.memory.projects import add_project
from tests.support.browser import PHONE, assert_accessible
from tests.support.notes import USER, save
from tests.support.talk import Talk, configure, texts

CSV, PARQUET = "Export result tables as CSV.", "Export result tables as Parquet."


@pytest.fixture
def talk(site, memory):
    return Talk(memory)


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def propose(talk, *notes):
    """The inbox lists them in the order given."""
    for text in reversed(notes):
        talk.remember(text)


def test_a_proposal_is_edited_allowed_and_undone_without_a_reload(memory, talk, page):
    category, project = add_category(memory=memory, name="Reporting"), add_project(memory=memory, name="Kiln")
    page.goto(f"/inbox/{talk.remember(CSV).proposal.pk}/")
    page.evaluate("window.sameDocument = true")
    expect(page.get_by_text("Quote found in your message")).to_be_visible()
    assert_accessible(page)

    page.get_by_label("Text").fill(PARQUET)
    page.get_by_label("Category").select_option(label="Reporting")
    page.get_by_label("Scope").select_option(label="Kiln")
    expect(page.get_by_text("32 of 4,000 characters")).to_be_visible()
    button(page, "Allow once").click()
    expect(page.get_by_role("article", name="Saved to memory")).to_contain_text(PARQUET)
    assert (memory.notes.get().category, memory.notes.get().project) == (category, project)

    button(page, "Undo").click()
    expect(page.get_by_role("article").get_by_text("No longer remembered")).to_be_focused()
    assert page.evaluate("window.sameDocument")
    page.reload()
    expect(button(page, "Undo")).to_have_count(0)
    assert texts(memory) == []


@pytest.mark.parametrize(("choice", "kept"), [("Replace", [PARQUET]), (None, [CSV, PARQUET])])
def test_a_similar_note_is_replaced_only_by_choice(memory, talk, page, choice, kept):
    save(memory, CSV)
    propose(talk, "Use tabs.", PARQUET)
    page.goto("/inbox/")
    page.locator("summary", has_text=PARQUET).click()
    expect(page.get_by_role("radio", name="Keep both")).to_be_checked()
    expect(page.locator("del")).to_have_text("CSV")
    if choice:
        page.get_by_role("radio", name=choice).check()
    button(page, "Allow once").click()

    expect(page.get_by_role("main").get_by_text("1 waiting")).to_be_visible()
    assert texts(memory) == [CSV, PARQUET]
    assert sorted(memory.notes.sendable().values_list("text", flat=True)) == kept


def test_replace_fills_the_form_in_sight_and_saves_just_that(memory, talk, page):
    category, project = add_category(memory=memory, name="Reporting"), add_project(memory=memory, name="Kiln")
    save(memory, CSV, category=category, paths=["out/**"], use_when="exporting", send="always")
    Talk(memory, project=project).remember(PARQUET, send="relevant")
    page.goto("/inbox/")
    expect(page.get_by_text("Sent when it is relevant in chats in Kiln.")).to_be_visible()

    page.get_by_role("radio", name="Replace").check()
    expect(page.get_by_text("Sent with every message in every chat.")).to_be_visible()
    expect(page.get_by_role("radio", name="Replace")).to_be_focused()
    expect(page.get_by_label("Applies to files")).to_have_value("out/**")
    assert_accessible(page)
    page.get_by_label("Use when").fill("")
    page.get_by_role("radio", name="For certain files").check()
    talk.remember("Use metres.")
    expect(page.get_by_role("main").get_by_text("2 waiting")).to_be_visible()
    expect(page.get_by_text("Sent when the agent opens or edits out/**")).to_be_visible()
    button(page, "Allow once").click()

    expect(page.get_by_role("main").get_by_text("1 waiting")).to_be_visible()
    saved = memory.notes.sendable().values_list("text", "category", "project", "send", "use_when", "paths")
    assert saved.get() == (PARQUET, category.pk, None, "relevant", "", ["out/**"])


def test_the_form_opens_with_one_field_and_an_answer_shows_its_own(site, memory, page):
    page.goto("/memory/")
    button(page, "New memory").first.click()
    expect(page.get_by_role("dialog").get_by_role("textbox")).to_have_count(1)
    page.get_by_label("Text").fill("Never edit a released migration.")
    page.get_by_text("For certain files").click()
    expect(page.get_by_label("Applies to files")).to_be_focused()
    page.keyboard.type("db/")
    expect(page.get_by_text("Sent when the agent opens or edits db/")).to_be_visible()
    page.get_by_role("radio", name="Every message").check()
    expect(page.get_by_label("Applies to files")).to_be_hidden()
    button(page, "Save").click()
    expect(page.locator(".toast")).to_contain_text("Saved")
    assert memory.notes.values_list("send", "paths").get() == ("always", [])


def test_a_refusal_keeps_the_typing_and_offers_the_way_out(memory, talk, open_page):
    page = open_page(**PHONE | {"viewport": {"width": 390, "height": 600}})
    configure(memory, budget=5)
    page.goto(f"/inbox/{talk.remember('Use tabs.').proposal.pk}/")
    page.get_by_label("Text").fill(PARQUET)
    button(page, "Allow once").click()
    expect(page.get_by_role("alert")).to_contain_text("the budget is 5")
    expect(page.get_by_role("alert")).to_be_in_viewport(ratio=1)

    button(page, "Save as When relevant").click()
    expect(page.get_by_role("article", name="Saved to memory")).to_be_visible()
    assert memory.notes.values_list("text", "send").get() == (PARQUET, "relevant")


def test_two_tabs_deciding_at_once_give_one_change(memory, talk, open_page):
    address = f"/inbox/{talk.remember('Use tabs.').proposal.pk}/"
    tabs, held = [open_page(), open_page()], []
    for number, tab in enumerate(tabs):
        tab.route("**/decide/", lambda route: held.append(route))
        tab.goto(address)
        tab.get_by_label("Text").fill(f"Use tab {number}.")
        button(tab, "Allow once").click()
    while len(held) < 2:
        tabs[0].wait_for_timeout(20)
    for route in held:
        route.continue_()

    for tab in tabs:
        expect(tab.get_by_role("article", name="Saved to memory")).to_be_visible()
    for tab in tabs:
        expect(tab.get_by_role("article")).to_contain_text(memory.changes.get().note.text)


def test_the_inbox_is_live_and_leaves_typing_alone(memory, talk, page):
    page.goto("/inbox/")
    expect(page.get_by_text("Nothing is waiting.")).to_be_visible()
    talk.remember("Use tabs.")
    text = page.get_by_role("textbox", name="Text")
    text.fill("Use")
    text.press_sequentially(" a dax")

    talk.remember("Use metres.")
    expect(page.get_by_role("main").get_by_text("2 waiting")).to_be_visible()
    expect(page.get_by_role("link", name="Inbox")).to_contain_text("2")
    expect(text).to_have_value("Use a dax")
    expect(text).to_be_focused()
    assert_accessible(page)


def test_the_keyboard_works_through_the_inbox(memory, talk, page):
    propose(talk, "Keep bees.", "Keep hens.", "Use tabs.", "Use metres.")
    page.goto("/inbox/")
    text = page.get_by_role("textbox", name="Text")
    for key, then_open in [
        ("j", "Keep hens."),
        ("a", "Use tabs."),
        ("d", "Use metres."),
        ("k", "Keep bees."),
    ]:
        page.keyboard.press(key)
        expect(text).to_have_value(then_open)
    assert texts(memory) == ["Keep hens."]

    for key in "xjx":
        page.keyboard.press(key)
    expect(page.get_by_text("2 selected")).to_be_visible()
    page.keyboard.press("a")
    expect(page.get_by_text("Nothing is waiting.")).to_be_visible()
    assert texts(memory) == ["Keep bees.", "Keep hens.", "Use metres."]


@pytest.mark.parametrize("field", ["Text", "Use when"])
def test_allowing_several_never_drops_an_edit(memory, talk, page, field):
    propose(talk, "Use tabs.")
    talk.remember("Keep bees.", use_when="planning the garden", send="relevant")
    page.goto("/inbox/")
    page.get_by_role("textbox", name=field).fill("Keep wasps.")
    page.get_by_label("Select all").check()
    button(page, "Allow selected").click()

    expect(page.get_by_role("alert")).to_contain_text("You have edited one of these")
    assert waiting_proposals(memory).count() == 2


def test_on_a_phone_one_is_always_allowed_and_the_rest_denied_together(memory, talk, phone):
    propose(talk, "Keep bees.", "Use tabs.", "Use metres.")
    phone.goto("/inbox/")
    assert phone.evaluate("document.documentElement.scrollWidth <= innerWidth")
    expect(button(phone, "Allow once")).to_be_in_viewport(ratio=1)
    assert_accessible(phone)
    button(phone, "Always allow this agent").tap()
    expect(phone.get_by_role("main").get_by_text("2 waiting")).to_be_visible()

    phone.locator("#select-mode").tap()
    phone.get_by_label("Select all").tap()
    button(phone, "Deny selected").tap()
    expect(phone.get_by_text("Nothing is waiting.")).to_be_visible()
    assert (texts(memory), memory.agents.get().always_allow) == (["Keep bees."], True)


def test_activity_follows_agents_and_points_a_refused_undo_to_history(memory, talk, page):
    configure(memory, saves="auto")
    page.goto("/activity/")
    note = talk.remember("Use tabs.").note
    saved = page.get_by_role("article", name="Saved to memory")
    expect(saved).to_contain_text("Built-in chat")

    edit_note(note=note, actor=USER, text="Use spaces.")
    updated = page.get_by_role("article", name="Updated memory")
    expect(updated.locator("ins")).to_have_text("spaces")
    button(saved, "Undo").click()
    expect(saved.get_by_role("alert")).to_contain_text("has changed since")
    expect(saved.get_by_role("alert").get_by_role("link", name="History")).to_be_visible()
    assert_accessible(page)

    button(updated, "Undo").click()
    expect(updated).to_contain_text("Undone")
    expect(saved.get_by_role("alert")).to_have_count(0)
    page.get_by_label("Changes by").select_option(label="All agents")
    expect(updated).to_have_count(0)
    assert texts(memory) == ["Use tabs."]


def test_a_long_note_scrolls_inside_its_card_in_activity(page, memory):
    save(memory, "Keep the raw data read-only. " * 130)
    page.goto("/activity/")

    card = page.get_by_role("article", name="Saved to memory")

    assert card.bounding_box()["height"] < page.viewport_size["height"] / 3
    assert_accessible(page)


def test_a_key_right_after_a_click_decides_the_proposal_that_was_clicked(memory, talk, page):
    propose(talk, "Keep bees.", "Use tabs.")
    page.goto("/inbox/")
    # In one go, so that the key comes before the browser reports the toggle.
    page.locator(".proposal > summary").last.evaluate("""(summary) => {
        summary.click();
        summary.dispatchEvent(new KeyboardEvent("keydown", { key: "a", bubbles: true }));
    }""")
    expect(page.locator(".waiting-item")).to_have_count(1)
    assert texts(memory) == ["Use tabs."]

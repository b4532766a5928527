import pytest
from playwright.sync_api import expect

from memoryapp.context.records import conversation_for
from memoryapp.web.inspector import found_logs
from tests.support.browser import assert_accessible
from tests.support.logs import Claude, add_log, jsonl
from tests.support.requests import assistant, exchange, record_call, system, user, words


@pytest.fixture
def conversation(site, memory):
    conversation = conversation_for(memory=memory, external_id="session-1", source="gateway")
    history = [system("Answer in Dutch.")]
    for number in range(1, 4):
        history.append(user(f"Question {number} {words(100 * number)}"))
        exchange(conversation, history, "Ja.", reported=1_000 * number, window=8_000)
        history.append(assistant("Ja."))
    return conversation


def selected(page):
    return page.locator("#selected-heading")


def test_the_chart_works_by_mouse_keyboard_and_table_without_a_reload(page, conversation):
    page.goto(f"/inspector/{conversation.pk}/")
    page.evaluate("window.stayed = true")
    assert_accessible(page)

    page.locator("#point-1").click()
    expect(selected(page)).to_have_text("Selected: call 1")
    page.keyboard.press("ArrowRight")
    expect(selected(page)).to_have_text("Selected: call 2")
    expect(page.locator("#point-2")).to_be_focused()
    page.keyboard.press("End")
    expect(selected(page)).to_have_text("Selected: call 3")

    page.get_by_role("link", name="Table").click()
    page.get_by_role("link", name="Call 2", exact=True).click()
    expect(page.locator("#history tr[aria-current]")).to_contain_text("2,000")
    expect(page.locator("#composition")).to_contain_text("2,000 of 8,000 tokens")
    assert page.evaluate("window.stayed")

    page.reload()
    expect(selected(page)).to_have_text("Selected: call 2")
    page.get_by_role("link", name="See what happened here").click()
    expect(page.locator("#turn-2 .step-wanted")).to_contain_text("Call 2")
    page.get_by_role("link", name="Context", exact=True).first.click()
    expect(selected(page)).to_have_text("Selected: call 2")


def test_usage_leads_to_the_costliest_turn_its_tools_and_its_sub_agent(page, memory):
    def reply(name, size, content="Done.", **fields):
        return Claude.reply(name, size, content, model="claude-opus-4-5", **fields)

    edit = {
        "type": "tool_use",
        "id": "e",
        "name": "Edit",
        "input": {"file_path": "kiln.py", "new_string": "cone = 6"},
    }
    log = [
        Claude.user("Light the kiln"),
        reply("a", 1_000),
        Claude.user("Hotter"),
        reply("b", 90_000, [edit]),
    ]
    add_log(memory, [*log, *Claude.compaction(90_000, "It was **lit**."), reply("c", 2_000)])
    add_log(memory, [reply("d", 500, "I checked the flue.", isSidechain=True, agentId="helper")])

    page.goto("/inspector/usage/")
    page.locator(".day").click()
    page.locator("#costliest").get_by_role("link", name="Light the kiln").click()
    expect(page.locator(".turn-wanted")).to_contain_text("Ran Edit ×1")
    page.locator("summary", has_text="kiln.py").click()
    expect(page.locator(".changed-lines .added")).to_have_text("+cone = 6")
    page.locator("summary", has_text="Sub-agent").click()
    expect(page.locator(".steps-apart")).to_contain_text("I checked the flue.")
    page.get_by_role("link", name="By cost").click()
    expect(page.locator(".outline-turn").first).to_contain_text("Hotter")
    page.get_by_role("button", name="Copy resume command").click()
    expect(page.locator(".toast")).to_contain_text("Copied.")
    assert page.evaluate("navigator.clipboard.readText()") == "claude --resume session-1"
    assert_accessible(page)
    page.get_by_role("link", name="Compacted: what it kept").click()
    expect(page.locator(".prose strong")).to_have_text("lit")
    expect(page.locator(".compaction-check")).to_contain_text("Hotter")


def test_the_arrow_keys_cross_to_the_page_before(page, memory):
    log = add_log(memory, [Claude.reply(f"r{number}", 100) for number in range(50)])
    page.goto(f"/inspector/{log.conversation.pk}/?call=3&zoom=1")
    page.locator("#point-3").press("ArrowLeft")
    expect(page.locator("#point-2")).to_be_focused()


def test_a_live_conversation_is_followed_without_closing_what_is_open(page, conversation):
    page.goto(f"/inspector/{conversation.pk}/")
    page.locator("#category-system").click()
    page.locator("#items summary", has_text="Answer in Dutch").click()
    expect(page.locator("#items pre")).to_have_text("Answer in Dutch.")

    exchange(conversation, [system("Answer in Dutch."), user("More")], "Ja.", reported=4_000, window=8_000)
    expect(selected(page)).to_have_text("Selected: call 4")
    expect(page.locator("#items pre")).to_be_visible()
    expect(page.locator("#items summary")).to_be_focused()


def test_the_pages_fit_a_phone(phone, conversation):
    for address in (
        "",
        "usage/",
        "search/?q=question",
        f"{conversation.pk}/",
        f"{conversation.pk}/?view=table",
        f"{conversation.pk}/trajectory/",
    ):
        phone.goto(f"/inspector/{address}")
        assert phone.evaluate("document.documentElement.scrollWidth") <= phone.viewport_size["width"], address
    assert_accessible(phone)


def test_a_folder_is_uploaded_and_a_conversation_downloaded_deleted_and_opened_again(page, tmp_path):
    folder = tmp_path / "logs"
    folder.mkdir()
    (folder / "kiln.jsonl").write_bytes(jsonl([Claude.user("Fix the kiln"), Claude.reply("a", 1_234)]))
    (folder / "settings.json").write_text("{}")
    page.goto("/inspector/")
    with page.expect_file_chooser() as chooser:
        page.get_by_role("button", name="Add a folder").click()
    chooser.value.set_files(folder)
    expect(page.locator("#uploads")).to_contain_text("1 log added, 1 file skipped")
    expect(page.locator("#uploads")).to_contain_text("settings.json is not a session log")

    page.get_by_role("link", name="Fix the kiln").click()
    with page.expect_download() as download:
        page.get_by_role("link", name="Download session log").click()
    download.value.save_as(tmp_path / "saved.jsonl")
    page.get_by_role("button", name="Delete this conversation").click()
    page.get_by_role("dialog").get_by_role("button", name="Delete").click()
    expect(page.get_by_text("Nothing has been recorded yet")).to_be_visible()

    page.wait_for_load_state()
    page.locator("#log-files").set_input_files(tmp_path / "saved.jsonl")
    expect(page.locator("#conversations")).to_contain_text("1,234")
    page.get_by_role("searchbox").fill("loom")
    expect(page.locator("#conversations")).to_contain_text("No conversation matches")


def test_the_chats_gauge_opens_a_popover_that_leads_to_the_inspector(page, memory, model_server):
    model_server.connect(memory)
    chat = memory.conversations.create(source="chat", title="Kiln")
    record_call(chat, [user(words(500))], reported=600, window=1_000)
    page.goto(f"/chat/{chat.pk}/")
    page.get_by_role("button", name="Context used 60%").click()
    popover = page.get_by_role("dialog", name="Context used")
    expect(popover).to_contain_text("600 of 1,000 tokens")
    expect(popover.get_by_role("button", name="Compact")).to_be_visible()
    popover.get_by_role("link", name="Open in inspector").click()
    expect(selected(page)).to_have_text("Selected: call 1")


def test_found_logs_are_added_on_request_then_priced_and_searched(page, log_folders, tmp_path, monkeypatch):
    monkeypatch.setattr(found_logs, "STRETCH_SECONDS", 0)
    for day in (1, 2):
        fields = {"sessionId": str(day), "timestamp": f"2026-03-0{day}T10:00:00Z"}
        log = [
            Claude.user(f"Fire kiln {day}", **fields),
            Claude.reply(f"r{day}", day * 500_000, output=0, **fields),
        ]
        (tmp_path / f"{day}.jsonl").write_bytes(jsonl(log))
    (tmp_path / "3.jsonl").write_text("{}")
    log_folders.append(("claude-code", tmp_path))
    page.goto("/inspector/")
    page.get_by_role("button", name="Add them").click()
    expect(page.locator("#found")).to_contain_text("2 logs read, 1 file skipped")
    expect(page.locator("#found")).to_contain_text("3.jsonl is not a session log")
    expect(page.locator("#conversations")).to_contain_text("Fire kiln 2")

    page.get_by_role("link", name="See what they cost").click()
    page.get_by_role("button", name="Set the price of claude-x").click()
    page.get_by_label("Input", exact=True).fill("2")
    page.get_by_label("Output", exact=True).fill("0")
    page.get_by_role("button", name="Save").click()
    expect(page.locator("#summary")).to_contain_text("$3.00")
    page.locator(".day[tabindex='0']").press("ArrowLeft")
    expect(page.locator("#day-figures")).to_contain_text("1 Mar: $1.00")
    assert_accessible(page)

    page.get_by_role("link", name="Search", exact=True).click()
    page.get_by_role("searchbox").fill("firing")
    expect(page.locator("#results mark")).to_have_text(["Fire", "Fire"])
    assert_accessible(page)
    page.get_by_role("link", name="Fire kiln 1").click()
    expect(page.locator(".step-wanted")).to_contain_text("Fire kiln 1")

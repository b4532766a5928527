from playwright.sync_api import expect

from tests.checks.test_trial import log_of
from tests.support.browser import assert_accessible
from tests.support.logs import add_log
from tests.support.sessions import HookedSession

SENTENCE = "Before git commit, run make check. If not: remind."


def test_a_note_is_tried_on_history_and_then_stops_a_command(memory, page):
    add_log(memory, log_of(["say", "edit", "git commit -m early", "make check", "git commit -m late"]))
    page.goto("/memory/")
    page.get_by_role("button", name="New memory").first.click()
    editor = page.get_by_role("dialog")
    editor.get_by_label("Text").fill("Run `make check` before every `git commit`.")
    expect(editor.get_by_label("Before these commands")).to_be_hidden()

    editor.get_by_text("Before a command").click()
    editor.get_by_role("button", name="Stop git commit").click()
    editor.get_by_role("button", name="Run first make check").click()
    expect(editor).to_contain_text("the agent is stopped and reads this note, unless make check has run")
    expect(editor).to_contain_text("It matches 2 commands in 1 conversation, and would have stopped 1.")
    assert_accessible(page)
    with page.expect_popup() as opened:
        editor.get_by_role("link", name="git commit -m early").click()
    expect(opened.value.locator(".step-wanted")).to_contain_text("git commit -m early")
    opened.value.close()
    files = editor.get_by_label("Applies to files")
    expect(files).to_be_hidden()
    editor.get_by_text("For certain files").click()
    files.fill("*.c")
    editor.get_by_text("Before a command").click()
    expect(files).to_be_visible()
    editor.get_by_role("button", name="Save", exact=True).click()
    expect(page.locator(".note")).to_contain_text(SENTENCE)
    assert memory.notes.get().paths == ["*.c"]

    session = HookedSession(memory, session_id="live")
    session.say()
    session.edit()
    page.goto(f"/inspector/{memory.conversations.get(external_id='live').pk}/trajectory/")
    assert session.run("git commit -m now")
    stop = page.locator(".step", has=page.get_by_text("Stopped", exact=True))
    expect(stop).to_contain_text("git commit -m now")
    expect(stop).to_contain_text("The agent has not tried again yet")

    assert not session.run("make check && git commit -m now")
    expect(stop).to_contain_text("The agent did as the note asks")
    assert_accessible(page)
    stop.get_by_role("link", name="Receipt").click()
    expect(page.get_by_role("region", name="Stopped command")).to_contain_text("git commit -m now")

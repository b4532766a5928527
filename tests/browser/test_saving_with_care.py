from django.urls import reverse
from playwright.sync_api import expect

from tests.support.browser import assert_accessible
from tests.support.logs import Claude, add_log
from tests.support.notes import save

KEY = "sk-" + "a1B2c3D4e5" * 3
RULE = "Never use tabs."


def test_a_logs_rule_is_saved_in_its_project_and_a_secret_needs_a_tick(page, memory):
    lines = [Claude.user(RULE, cwd="/srv/shop"), Claude.reply("r1", 100), *Claude.compaction(100)]
    add_log(memory, [*lines, Claude.reply("r2", 50)])
    conversation = memory.conversations.get()
    page.goto(reverse("inspector-compaction", args=[conversation.pk, conversation.compactions.get().pk]))
    page.get_by_role("button", name="Save to memory").click()
    dialog = page.get_by_role("dialog")
    expect(dialog.get_by_label("Scope").locator("option:checked")).to_have_text("New project: /srv/shop")
    expect(dialog.get_by_label("Title")).to_have_value(RULE.rstrip("."))

    dialog.get_by_text("Title, kind and last day").click()
    dialog.get_by_label("Title").fill(f"Tabs {KEY}")
    expect(dialog.locator("#secret-warning")).to_be_visible()
    expect(dialog.locator(".destination")).to_contain_text("chats in shop")
    dialog.get_by_role("button", name="Save", exact=True).click()
    expect(dialog.get_by_role("alert")).to_contain_text("The title seems to hold a secret")
    assert (memory.notes.count(), memory.projects.count()) == (0, 0)
    assert_accessible(page)
    dialog.get_by_label("Save it with the secret").check()
    dialog.get_by_role("button", name="Save", exact=True).click()
    expect(page.get_by_text("In your memory")).to_be_visible()
    note = memory.notes.get()
    assert (note.text, note.title, note.project.path) == (RULE, f"Tabs {KEY}", "/srv/shop")


def test_merging_in_review_asks_about_a_secret(page, memory):
    for name in ("falcon", "heron"):
        save(memory, f"The staging server is called {name}", send="relevant")
    page.goto("/memory/review/")
    page.get_by_role("button", name="Merge").click()
    dialog = page.get_by_role("dialog")
    dialog.get_by_label("Text", exact=True).fill(f"Staging takes {KEY} <private>from Noor</private>")
    dialog.get_by_role("button", name="Merge").click()
    dialog.get_by_label("Save it with the secret").check()
    assert memory.notes.count() == 2
    dialog.get_by_role("button", name="Merge").click()
    expect(page.locator(".toast")).to_contain_text("Merged")
    assert memory.notes.current().get().text == f"Staging takes {KEY} [private]"

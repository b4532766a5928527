import threading

import pytest
from playwright.sync_api import expect

from memoryapp.providers.connections import active_model
from tests.support.browser import assert_accessible
from tests.support.hub import hub as hub
from tests.support.model_server import Answer

DOWNLOAD_MS = 400_000


def test_connecting_a_server_with_a_wrong_key_first(page, memory, model_server):
    model_server.key = "right-key"
    model_server.pages["/v1/models"] = {"data": [{"id": "small"}, {"id": "large", "max_model_len": 32768}]}
    page.goto("/settings/models/")
    page.get_by_role("button", name="Other server").click()
    dialog = page.get_by_role("dialog")
    dialog.get_by_label("Address").fill(model_server.origin)
    dialog.get_by_label("API key").fill("wrong-key")
    dialog.get_by_role("button", name="Test connection").click()
    expect(dialog.get_by_role("alert")).to_contain_text("refused the API key")

    dialog.get_by_label("API key").fill("right-key")
    dialog.get_by_role("button", name="Test connection").click()
    expect(dialog).to_contain_text("offers 2 models")
    assert_accessible(page)
    dialog.get_by_label("Model", exact=True).select_option("large")
    dialog.get_by_role("button", name="Save").click()
    card = page.get_by_role("listitem").filter(has_text="In use")
    expect(card).to_contain_text("32,768-token window")
    card.get_by_role("button", name="Test connection").click()
    expect(page.get_by_text("large answered.").first).to_be_visible()
    assert_accessible(page)

    card.get_by_role("button", name="More for large").click()
    page.get_by_role("menuitem", name="Remove").click()
    page.get_by_role("button", name="Remove", exact=True).click()
    expect(card).to_have_count(0)
    assert active_model(memory) is None


def test_tools_are_unticked_when_the_test_shows_that_the_server_drops_them(page, model_server):
    model_server.pages["/props"] = {
        "default_generation_settings": {"n_ctx": 4096},
        "chat_template_caps": {"supports_tools": False},
    }
    page.goto("/settings/models/")
    page.get_by_role("button", name="llama.cpp").click()
    dialog = page.get_by_role("dialog")
    dialog.get_by_label("Address").fill(model_server.origin)
    dialog.get_by_label("Model", exact=True).fill("scripted")
    expect(dialog.get_by_label("It can call tools")).to_be_checked()
    release, waiting = threading.Event(), dialog.get_by_text("Waiting for the server")
    model_server.script(Answer("All is well.", hold=release))
    expect(waiting).to_be_hidden()
    dialog.get_by_role("button", name="Test connection").click()
    expect(waiting).to_be_visible()
    release.set()
    expect(dialog.get_by_role("status")).to_contain_text("It can't call tools")
    expect(dialog.get_by_label("It can call tools")).not_to_be_checked()
    expect(dialog.get_by_label("Use it to learn")).to_be_checked()


@pytest.mark.real_model
def test_a_new_user_with_no_key_gets_a_real_answer_without_leaving_the_browser(tiny_model, page):
    page.goto("/chat/")
    page.get_by_role("textbox", name="Message").fill("What is the capital of France?")
    # The page reloads when the model is ready, and what was typed meanwhile is still there.
    with page.expect_event("load", timeout=DOWNLOAD_MS):
        page.get_by_role("button", name="Download SmolLM2 135M").click()
    page.get_by_role("button", name="Send").click()
    expect(page.get_by_role("main")).to_contain_text("Paris", timeout=120_000)


def test_a_download_fails_is_retried_shows_progress_and_is_cancelled(hub, page):
    page.goto("/settings/models/")
    page.get_by_role("button", name="Download Qwen3 4B").click()
    expect(page.get_by_role("alert").filter(has_text="status 403")).to_be_visible(timeout=DOWNLOAD_MS)
    hub.files["Qwen3-4B-Q4_K_M.gguf"] = b"weights"
    hub.may_send.clear()
    page.get_by_role("button", name="Retry").click()
    expect(page.get_by_role("progressbar", name="Download of Qwen3 4B")).to_be_visible(timeout=DOWNLOAD_MS)
    page.get_by_role("button", name="Cancel").click()
    expect(page.get_by_role("button", name="Download Qwen3 4B")).to_be_visible()


def test_adding_a_gateway_gives_its_address(page, site, model_server):
    page.goto("/agents/")
    page.get_by_role("link", name="Gateways").click()
    page.get_by_role("button", name="Other server").click()
    dialog = page.get_by_role("dialog")
    dialog.get_by_label("Name").fill("my gateway")
    dialog.get_by_label("Provider's address").fill(model_server.url())
    dialog.get_by_label("Add memory").check()
    dialog.get_by_role("button", name="Save").click()
    expect(dialog.get_by_label("Name")).to_be_focused()
    expect(dialog).to_contain_text("hyphens")
    dialog.get_by_label("Name").fill("local")
    dialog.get_by_role("button", name="Save").click()
    expect(page.get_by_text("Adds memory")).to_be_visible()
    page.get_by_role("button", name="Copy: Base URL").click()
    expect(page.locator(".toast")).to_contain_text("Copied.")
    assert page.evaluate("navigator.clipboard.readText()") == f"{site}/gateway/local/v1"
    assert_accessible(page)

    page.get_by_role("button", name="Remove local").click()
    page.get_by_role("button", name="Remove", exact=True).click()
    expect(page.get_by_text("No gateways yet")).to_be_visible()

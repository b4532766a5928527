"""Save, approve, recall and inspect, against the real command on an empty home folder."""

import pytest
from playwright.sync_api import expect

from tests.support.app import App
from tests.support.chat_pages import say, send, signed_in, thread, wait_for_end
from tests.support.chats import remembers
from tests.support.model_server import Answer

CATEGORY = "RNA-seq methods"
NOTE = "count undetected genes apart from detected ones; together they make 27,179 per sample."
REQUEST = f"Remember in {CATEGORY}: {NOTE}"
QUESTION = "What is our convention for counting undetected genes?"
REPORTED_TOKENS = 1_234
# A first call loads an SDK or the model, and the real model may ramble until its window is full.
ANSWER_MS = 240_000

pytestmark = pytest.mark.own_process


@pytest.fixture(
    params=[
        pytest.param("openai", marks=pytest.mark.everyday),
        "anthropic",
        pytest.param("local", marks=pytest.mark.real_model),
    ]
)
def api_name(request):
    return request.param


@pytest.fixture
def app(api_name, request, model_server, tmp_path):
    with App(tmp_path / "app", empty=True) as app:
        if api_name == "local":
            app.env |= request.getfixturevalue("tiny_model").environment(window=1_024)
        else:
            app.env |= model_server.environment(api_name)
            saves = remembers(NOTE, quote=REQUEST, category=CATEGORY)
            model_server.script(saves, "I did not save it.", saves, "Saved.")
            model_server.default = Answer("Count them apart.", input_tokens=REPORTED_TOKENS)
        yield app.start()


def create(page, thing, **fields):
    page.get_by_role("button", name="More actions").click()
    page.get_by_role("menuitem", name=f"New {thing}").click()
    dialog = page.get_by_role("dialog")
    for label, value in fields.items():
        dialog.get_by_label(label).fill(value)
    if thing == "category":
        expect(dialog.get_by_label("Auto-recall")).to_be_checked()
    dialog.get_by_role("button", name="Save").click()
    expect(dialog).to_be_hidden()


def open_section(page, name):
    page.get_by_role("navigation", name="Main").get_by_role("link", name=name, exact=True).click()


def new_chat(page, project):
    open_section(page, "Chat")
    page.get_by_label("Project").select_option(label=project)


def ask_in_new_chat(page, project):
    """Returns the chat's id."""
    new_chat(page, project)
    say(page, QUESTION, timeout=ANSWER_MS)
    expect(page.locator(".chat-answer")).to_have_count(1)
    return page.url.rstrip("/").rpartition("/")[2]


def test_a_note_is_saved_approved_recalled_and_inspected(browser, app, api_name, model_server):
    def context_of(conversation_id):
        return app.api.get(f"/conversations/{conversation_id}/context").json()["current"]

    def request_holds_the_note(conversation_id):
        in_record = context_of(conversation_id)["estimates"]["memory"] > 0
        if api_name != "local":
            assert QUESTION in model_server.requests[-1].text
            assert (NOTE in model_server.requests[-1].text) == in_record
        return in_record

    with signed_in(browser, app) as page:
        create(page, "category", Name=CATEGORY, **{"When should": "How we count and filter genes"})
        create(page, "project", Name="Zebrafish")
        create(page, "project", Name="Yeast")

        new_chat(page, "Zebrafish")
        prompt = page.get_by_role("form", name="Save memory")
        for decision, outcome, notes in [("Deny", "Denied", 0), ("Allow once", "Saved to memory", 1)]:
            send(page, REQUEST)
            expect(prompt.get_by_label("Text")).to_have_value(NOTE, timeout=ANSWER_MS)
            expect(prompt.get_by_label("Category").locator(":checked")).to_have_text(CATEGORY)
            expect(prompt.get_by_label("Scope").locator(":checked")).to_have_text("Zebrafish")
            assert app.api.get("/notes").json()["count"] == 0
            prompt.get_by_role("button", name=decision).click()
            expect(thread(page).get_by_role("article", name=outcome)).to_be_visible()
            wait_for_end(page, timeout=ANSWER_MS)
            expect(page.locator(".chat-answer")).to_have_count(notes + 1)
            assert app.api.get("/notes").json()["count"] == notes

        open_section(page, "Memory")
        page.get_by_role("navigation", name="Categories").get_by_role("link", name=CATEGORY).click()
        expect(page.get_by_role("listitem").filter(has_text=NOTE)).to_contain_text("Added by AI")

        with_note = ask_in_new_chat(page, "Zebrafish")
        assert request_holds_the_note(with_note)
        expect(page.get_by_role("link", name="1 memory sent")).to_be_visible()
        page.get_by_role("link", name="Open in inspector").click()
        composition = page.get_by_role("region", name="Current composition")
        composition.locator("#category-memory").click()
        item = (
            composition.get_by_role("region", name="Memory")
            .get_by_role("listitem")
            .filter(has_text=NOTE[:30])
        )
        item.locator("summary").click()
        expect(item.locator("pre")).to_contain_text(NOTE)
        current = context_of(with_note)
        assert current["basis"] == "reported"
        assert api_name == "local" or current["tokens"] == REPORTED_TOKENS
        expect(composition).to_contain_text(f"{current['tokens']:,}")

        assert not request_holds_the_note(ask_in_new_chat(page, "Yeast"))

        open_section(page, "Memory")
        page.get_by_role("switch", name="Use Memory").click()
        expect(page.get_by_role("button", name="Switch on")).to_be_visible()
        assert not request_holds_the_note(ask_in_new_chat(page, "Zebrafish"))

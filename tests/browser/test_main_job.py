"""The main job: against the real command on an empty home folder, and against each provider's stand-in."""

from dataclasses import replace

import pytest
from playwright.sync_api import expect

from memoryapp.memory.agents.proposals import waiting_proposals
from tests.support.app import App
from tests.support.chat_pages import choose_from_menu, say, send, signed_in, thread, wait_for_end
from tests.support.chats import is_summary_request, remembers
from tests.support.learning import found, reply, work
from tests.support.model_server import Answer
from tests.support.providers import PROVIDERS
from tests.support.talk import configure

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
        expect(page.get_by_role("link", name="1 note sent")).to_be_visible()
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


def connect(page, preset, model_server):
    page.goto("/settings/models/")
    page.locator(f"#preset-{preset}").click()
    dialog = page.get_by_role("dialog")
    dialog.get_by_label("Address").fill(model_server.url(model_server.provider.api))
    dialog.get_by_label("API key").fill("made-up-key")
    dialog.get_by_label("Model", exact=True).fill(f"{preset}-model")
    model_server.script(Answer(calls=[("check_connection", {"word": "hello"})], reasoning="A test."), "OK.")
    dialog.get_by_role("button", name="Test connection").click()
    expect(dialog).to_contain_text("It called a tool and took its result.", timeout=ANSWER_MS)
    dialog.get_by_role("button", name="Save").click()
    expect(page.get_by_text("In use")).to_be_visible()


@pytest.mark.parametrize("preset", PROVIDERS)
def test_the_main_job_through_each_preset(page, memory, model_server, preset):
    configure(memory, saves="ask")
    model_server.provider = PROVIDERS[preset]()
    connect(page, preset, model_server)

    page.goto("/chat/")
    asked = f"Remember this: {NOTE}"
    model_server.script(replace(remembers(NOTE, quote=asked), reasoning="They want it kept."), "Saved.")
    send(page, asked)
    page.get_by_role("button", name="Allow once").click()
    expect(thread(page).locator(".chat-answer")).to_contain_text("Saved.")
    wait_for_end(page)

    say(page, "I prefer bar charts. " + "Here is the run log. " * 80)
    model_server.script("They talked about genes.")
    choose_from_menu(page, "composer", "Compact")
    expect(page.get_by_role("button", name="View compaction summary")).to_be_visible()
    assert is_summary_request(model_server.requests[-1])
    wait_for_end(page)

    model_server.script(reply(found("Prefers bar charts.", "I prefer bar charts.")))
    choose_from_menu(page, "chat", "Learn now")
    expect(thread(page)).to_contain_text("Reading this chat")
    work()
    expect(page.get_by_role("link", name="1 note proposed")).to_be_visible()
    assert [proposal.text for proposal in waiting_proposals(memory)] == ["Prefers bar charts."]

    page.goto("/chat/")
    say(page, QUESTION)
    expect(page.get_by_role("link", name="1 note sent")).to_be_visible()
    assert NOTE in model_server.requests[-1].text
    # Only a schema is ever refused, and only once.
    assert len(model_server.refusals) == (preset in ("deepseek", "openrouter"))

import pytest
from django.db import connection
from django.test import Client
from django.test.utils import CaptureQueriesContext
from django.urls import reverse

from memoryapp.chat import turns
from memoryapp.memory.projects import add_project
from memoryapp.models import Conversation, Memory
from memoryapp.text import text_key
from memoryapp.tools.running import run_tool
from memoryapp.web.chat.timeline import MESSAGES_A_PAGE
from tests.support.chats import Chat
from tests.support.model_server import WRONG_KEY
from tests.support.notes import save

HTMX = {"HX-Request": "true"}
RULE = "Never use tabs."


def page_of(client, chat, query=""):
    return client.get(reverse("chat-detail", args=[chat.conversation.pk]) + query).text


def addresses(chat):
    """(method, address) of everything that belongs to one chat."""
    conversation, turn = [chat.conversation.pk], [chat.turn.pk]
    compaction = [chat.conversation.compactions.get().pk]
    instruction = [*compaction, text_key(RULE)]
    named = {
        "get": {"chat-detail": conversation, "chat-stream": turn, "chat-rename": conversation}
        | {"chat-delete": conversation, "compaction-summary": compaction, "compaction-check": compaction},
        "post": dict.fromkeys(["chat-send", "chat-stop", "chat-compact", "chat-continue"], conversation)
        | {"chat-rename": conversation, "chat-delete": conversation, "chat-retry": turn}
        | {"instruction-keep": instruction, "instruction-save": instruction},
    }
    return [
        (method, reverse(name, args=args)) for method, each in named.items() for name, args in each.items()
    ]


@pytest.fixture
def chat(memory, model_server):
    model_server.connect(memory)
    return Chat(memory)


@pytest.fixture
def compacted(chat):
    chat.say(RULE)
    chat.say("/compact")
    return chat


def test_another_persons_chat_does_not_exist(compacted, outsider, client):
    client.force_login(outsider.user)
    for method, address in addresses(compacted):
        assert getattr(client, method)(address, {"text": "Hi", "title": "Mine"}).status_code == 404, address
    for name in ("chat", "chat-list", "chat-earlier"):
        assert "Never use tabs" not in client.get(reverse(name)).text


def test_nothing_changes_without_the_csrf_token(compacted, memory):
    client = Client(enforce_csrf_checks=True)
    client.force_login(memory.user)
    for address in [
        reverse("chat-start"),
        *(url for method, url in addresses(compacted) if method == "post"),
    ]:
        assert client.post(address, {"text": "Hi"}).status_code == 403, address


@pytest.mark.parametrize("field", ["project", "earlier"])
def test_a_chat_cannot_start_from_a_foreign_or_garbled_choice(owner_client, memory, outsider, field):
    theirs = {
        "project": add_project(memory=outsider, name="Loom"),
        "earlier": Chat(outsider).send("Hi").conversation,
    }
    for value in (theirs[field].pk, "garbled"):
        response = owner_client.post(reverse("chat-start"), {"text": "Hi", field: value}, headers=HTMX)
        assert "no longer there" in response["HX-Trigger"]
        assert "message-stored" not in response["HX-Trigger"]
    assert not memory.conversations.exists()


def test_a_plain_form_starts_a_chat_in_a_project(owner_client, memory):
    project = add_project(memory=memory, name="Kiln")
    response = owner_client.post(reverse("chat-start"), {"text": "Hello", "project": project.pk}, follow=True)
    assert memory.conversations.get().project == project
    assert "Answering…" in response.text


def test_what_users_and_models_write_stays_text(chat, model_server, owner_client):
    attack = '"><script>alert(1)</script> ![x](http://127.0.0.1/x.png) [y](javascript:alert(1))'
    model_server.default = f"**Bold** {attack}"
    chat.say(attack)
    page = page_of(owner_client, chat)
    assert "<strong>Bold</strong>" in page
    assert not any(markup in page for markup in ("<script>alert", "<img", 'href="javascript'))


def test_an_answer_links_to_its_receipt(chat, memory, owner_client):
    save(memory, "Call me Skipper")
    chat.say("Hello")
    page = page_of(owner_client, chat)
    assert reverse("receipt", args=[memory.receipts.get().pk]) in page
    assert "1 note sent" in page


def test_a_failure_leaves_the_page_once_it_is_retried(chat, model_server, owner_client):
    model_server.script(WRONG_KEY)
    chat.say("Hello")
    assert "Retry" in page_of(owner_client, chat)
    assert "chat-ending" in page_of(owner_client, chat)
    chat.retry()
    assert "chat-ending" not in page_of(owner_client, chat)


def test_a_command_that_does_nothing_says_why(chat, owner_client):
    chat.say("/forget the moon")
    Memory.objects.update(enabled=False)
    chat.say("/remember I like tea")
    page = page_of(owner_client, chat)
    assert "No note matches" in page
    assert "Nothing was changed. Memory is off" in page.partition('id="items"')[2]


@pytest.mark.parametrize(("saves", "shown"), [("ask", "Allow once"), ("auto", "<strong>Saved to memory")])
def test_what_a_tool_did_as_its_turn_was_stopped_still_shows(chat, owner_client, monkeypatch, saves, shown):
    def run_then_stop(**arguments):
        outcome = run_tool(**arguments)
        turns.stop(conversation=chat.conversation)
        return outcome

    Memory.objects.update(saves=saves)
    monkeypatch.setattr("memoryapp.chat.running.tool_runs.run_tool", run_then_stop)
    assert chat.say("/remember I like tea").state == "stopped"
    assert page_of(owner_client, chat).count(shown) == 1


@pytest.mark.slow
def test_a_long_chat_is_paged_and_costs_no_more_queries(chat, owner_client):
    def queries():
        with CaptureQueriesContext(connection) as captured:
            page_of(owner_client, chat)
        return len(captured)

    chat.say("Hello")
    few = queries()
    chat.say("The oldest but one")
    for number in range(MESSAGES_A_PAGE):
        chat.say(f"Message {number}")

    assert queries() <= few + 1
    assert "The oldest but one" not in page_of(owner_client, chat)
    assert 'href="?from=0#' in page_of(owner_client, chat)
    assert "The oldest but one" in page_of(owner_client, chat, "?from=0")


@pytest.mark.parametrize(("title", "reason"), [(" ", "Give the chat a name"), ("x" * 201, "200 characters")])
def test_a_bad_name_is_refused(chat, owner_client, title, reason):
    chat.send("Hello")
    response = owner_client.post(
        reverse("chat-rename", args=[chat.conversation.pk]), {"title": title}, headers=HTMX
    )
    assert reason in response["HX-Trigger"]
    assert Conversation.objects.get().title == "Hello"


def test_deleting_a_chat_keeps_its_notes(chat, memory, owner_client):
    Memory.objects.update(saves="auto")
    chat.say("/remember I like tea")
    chat.say("Hello")
    turns.continue_in_new_chat(conversation=chat.conversation)

    owner_client.post(reverse("chat-delete", args=[chat.conversation.pk]))

    note = memory.notes.live().get()
    assert (note.conversation, note.from_chat) == (None, True)
    assert "was deleted" in Chat(memory, conversation=memory.conversations.get()).run().remark


def test_chats_are_found_by_their_messages(chat, memory, owner_client):
    chat.say("Boats. Tell me of the regatta")
    Chat(memory).say("Gardens")
    found = owner_client.get(reverse("chat-list"), {"q": "REGATTA"}).context["page"]
    assert [each.title for each in found] == ["Boats"]


def test_an_instruction_is_saved_to_memory_once(compacted, memory, owner_client):
    address = reverse("instruction-save", args=[compacted.conversation.compactions.get().pk, text_key(RULE)])
    assert RULE in owner_client.get(address, headers=HTMX).text
    for _ in range(2):
        owner_client.post(
            address, {"text": RULE, "title": RULE, "kind": "fact", "send": "always"}, headers=HTMX
        )
    assert "In your memory" in owner_client.get(address.partition("check/")[0], headers=HTMX).text
    assert [(note.text, note.source) for note in memory.notes.all()] == [(RULE, "user")]

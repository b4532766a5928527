"""The chat and learning against each provider's stand-in, which refuses what that provider refuses."""

import json

import pytest

from memoryapp.llm.endpoint import Endpoint
from memoryapp.llm.types import ErrorKind, Message, ModelError
from memoryapp.memory.agents.proposals import allow_proposal, waiting_proposals
from memoryapp.memory.erasing import erase_notes
from memoryapp.memory.notes import delete_note
from memoryapp.models import ModelCall, Record
from memoryapp.providers.connections import active_model, client_for
from memoryapp.providers.model_setup import try_connection
from tests.support.chats import Chat, is_summary_request
from tests.support.learning import found, learn, reply
from tests.support.model_server import NO_TOOLS, Answer, Failure, Raw
from tests.support.notes import USER, save
from tests.support.providers import PROVIDERS, stand_in
from tests.support.talk import Talk, configure, texts

NOTE = "The kiln is fired to cone six on Fridays."
THOUGHT = "I should look at the notes first."
SEARCH = Answer("Looking.", [("search_memory", {"query": "kiln"})] * 2, reasoning=THOUGHT)
THINKERS = ["openai", "anthropic", "gemini", "deepseek", "openrouter"]


def signatures(provider):
    """All that it has handed out to be sent back."""
    return [
        text
        for given in provider.given.values()
        for part in (given if isinstance(given, list) else [{"data": given}])
        for name in ("signature", "encrypted_content", "data")
        if (text := part.get(name))
    ]


def say(chat, text):
    turn = chat.say(text)
    assert (turn.state, turn.remark) == ("done", "")


def failure_of(memory):
    with pytest.raises(ModelError) as caught:
        active_model(memory).client.complete(messages=[Message("user", "Hello")])
    return caught.value


@pytest.mark.django_db(transaction=True)
@pytest.mark.parametrize("name", PROVIDERS)
def test_the_main_job(memory, model_server, name):
    provider = stand_in(model_server, name, memory, window=None)
    configure(memory, saves="ask")
    chat, asked = Chat(memory), f"Remember this: {NOTE}"
    saving = Answer(calls=[("remember", {"text": NOTE, "quote": asked})], reasoning="They want it kept.")
    model_server.script(SEARCH, saving, Answer("Saved.", reasoning="That went well."))
    assert chat.say(asked).state == "waiting"
    allow_proposal(proposal=waiting_proposals(memory).get())
    assert (chat.run().state, texts(memory)) == ("done", [NOTE])
    say(chat, "I prefer matte glazes. " + "Here is the firing log. " * 80)
    assert all(signature in model_server.requests[-1].text for signature in signatures(provider))
    assert bool(signatures(provider)) == (name in THINKERS)

    model_server.script(SEARCH, "Friday.")
    say(chat, "When is the kiln fired?")
    model_server.script("They talked about firing.")
    say(chat, "/compact")
    assert is_summary_request(model_server.requests[-1])
    model_server.script(SEARCH, "Six.")
    say(chat, "To which cone?")
    assert "They talked about firing." in model_server.requests[-1].text

    model_server.default = reply(found("Prefers matte glazes.", "I prefer matte glazes."))
    assert learn(chat.conversation).error == ""
    assert [proposal.text for proposal in waiting_proposals(memory)] == ["Prefers matte glazes."]

    say(Chat(memory), "When is the kiln fired?")
    assert NOTE in model_server.requests[-1].text
    # Only a schema is ever refused, and only once.
    refusals = int(name in ("deepseek", "openrouter"))
    assert len(model_server.refusals) == refusals
    assert ModelCall.objects.exclude(end="completed").count() == refusals


def test_openai_is_asked_through_responses_and_stores_nothing(memory, model_server):
    stand_in(model_server, "openai", memory)
    say(Chat(memory), "Hello")
    (request,) = model_server.requests
    assert (request.api, request.body["store"]) == ("responses", False)
    assert "remember" in request.tool_names


@pytest.mark.parametrize(
    ("url", "provider"),
    [
        ("https://api.openai.com/v1", "openai"),
        ("https://eu.api.openai.com:443/v1", "openai"),
        ("https://team.openai.azure.com/openai/v1", "openai"),
        ("https://api.deepseek.com/v1", "deepseek"),
        ("https://api.openai.com.example/v1", ""),
    ],
)
def test_a_provider_is_known_by_its_address_without_a_preset(url, provider):
    assert Endpoint("openai", url).provider == provider


def test_a_relay_to_openai_is_asked_again_as_it_says(memory, model_server):
    stand_in(model_server, "openai", memory, preset="other")
    chat = Chat(memory)
    say(chat, "Hello")
    say(chat, "And again")
    assert [request.api for request in model_server.requests] == ["openai", "responses", "responses"]
    assert [call.end for call in chat.conversation.calls.all()] == ["error", "completed", "completed"]


def test_the_openai_preset_pointed_at_a_server_without_responses_goes_on_working(memory, model_server):
    stand_in(model_server, "llama-cpp", memory, preset="openai")
    say(Chat(memory), "Hello")
    assert [request.api for request in model_server.requests] == ["responses", "openai"]


def test_a_model_that_does_not_reason_is_not_asked_for_reasoning(memory, model_server):
    stand_in(model_server, "openai", memory, model="plain")
    model_server.script(Failure(400, "Encrypted content is not supported with this model."))
    say(Chat(memory), "Hello")
    assert ["include" in request.body for request in model_server.requests] == [True, False]


@pytest.mark.parametrize("name", THINKERS)
def test_a_turn_begun_with_another_model_can_be_finished(memory, model_server, name):
    stand_in(model_server, "anthropic" if name == "openai" else "openai", memory)
    first, chat = model_server.provider, Chat(memory)
    configure(memory, saves="ask")
    model_server.script(Answer(calls=[("remember", {"text": NOTE, "quote": NOTE})], reasoning=THOUGHT))
    assert chat.say(f"Remember this: {NOTE}").state == "waiting"
    stand_in(model_server, name, memory)
    allow_proposal(proposal=waiting_proposals(memory).get())
    assert (chat.run().state, model_server.refusals) == ("done", [])
    assert signatures(first)
    assert not any(signature in model_server.requests[-1].text for signature in signatures(first))


@pytest.mark.parametrize("name", THINKERS)
def test_reasoning_goes_when_a_note_before_it_is_withdrawn(memory, model_server, name):
    note = save(memory, NOTE, send="always")
    provider, chat = stand_in(model_server, name, memory), Chat(memory)
    model_server.script(SEARCH)
    say(chat, "When is the kiln fired?")
    say(chat, "Thanks")
    assert all(signature in model_server.requests[-1].text for signature in signatures(provider))
    delete_note(note=note, actor=USER)
    say(chat, "And now?")
    assert not any(signature in model_server.requests[-1].text for signature in signatures(provider))


@pytest.mark.django_db(transaction=True)
@pytest.mark.parametrize("name", ["openai", "anthropic", "openrouter"])
def test_erasing_reaches_what_was_kept_for_the_provider(memory, model_server, name):
    stand_in(model_server, name, memory)
    chat = Chat(memory)
    model_server.script(Answer("Looking.", [("search_memory", {"query": NOTE})], reasoning=f"So: {NOTE}"))
    say(chat, "Look something up")
    note = save(memory, NOTE)
    delete_note(note=note, actor=USER)
    assert erase_notes(memory=memory, notes=[note]) == 1
    assert "cone six" not in json.dumps(list(Record.objects.values_list("text", "data")))
    say(chat, "Thanks")
    assert "cone six" not in model_server.requests[-1].text


def test_thinking_stored_by_version_1_0_still_goes_back(memory, model_server):
    model_server.connect(memory, "anthropic")
    chat = Chat(memory)
    model_server.script(Answer("Hi", reasoning=THOUGHT))
    say(chat, "Hello")
    (answer,) = chat.records(kind="assistant")
    kept = answer.data["thinking"]
    answer.data = {"thinking": {"after": kept["after"], "blocks": kept["output"][:1]}}
    answer.save()
    say(chat, "More")
    assert model_server.requests[-1].body["messages"][1]["content"] == kept["output"]


def test_gemini_s_error_is_read_out_of_its_list(memory, model_server):
    stand_in(model_server, "gemini", memory)
    model_server.script(Failure(400, "Please pass a valid API key"))
    assert "Please pass a valid API key" in failure_of(memory).message


def events(*values):
    return Raw("".join(f"event: {each['type']}\ndata: {json.dumps(each)}\n\n" for each in values).encode())


def test_a_reply_that_failed_its_schema_is_discarded(memory, model_server):
    stand_in(model_server, "anthropic", memory)
    call = {"type": "tool_use", "id": "a", "name": "search_memory", "input": {}}
    model_server.script(
        events(
            {"type": "content_block_start", "index": 0, "content_block": call},
            {"type": "message_delta", "delta": {"stop_reason": "schema_enforcement_failed"}},
        )
    )
    chat = Chat(memory)
    assert (chat.say("Hello").state, chat.records(kind="tool_call")) == ("failed", [])


def test_a_response_that_fails_midway_says_why(memory, model_server):
    stand_in(model_server, "openai", memory)
    error = {"code": "context_length_exceeded", "message": "Your input exceeds the context window."}
    model_server.script(events({"type": "response.failed", "response": {"status": "failed", "error": error}}))
    assert failure_of(memory).kind == ErrorKind.OVERFLOW


@pytest.mark.parametrize(
    ("said", "window"),
    [
        ("the prompt is longer than the context length currently available to the model", None),
        ("The number of tokens to keep from the initial prompt is greater than the context length", None),
        ("Cannot truncate prompt with n_keep (9012) >= n_ctx (4096)", 4096),
        ("(n_keep: 9012>= n_ctx: 4096)", 4096),
        ("The input token count (1196265) exceeds the maximum number of tokens allowed (1048575).", 1048575),
    ],
)
def test_each_server_s_overflow_is_recognised(memory, model_server, said, window):
    model_server.connect(memory)
    model_server.script(Failure(400, said))
    error = failure_of(memory)
    assert (error.kind, error.window) == (ErrorKind.OVERFLOW, window)


def test_ollama_s_window_is_known_before_each_call_so_it_cuts_nothing(memory, model_server):
    ollama, chat = stand_in(model_server, "ollama", memory, window=None), Chat(memory)
    for _ in range(4):
        say(chat, "Here is the firing log. " * 130)
    assert chat.conversation.calls.first().window == 32_768
    ollama.window = 4_096
    say(chat, "And now?")
    assert (active_model(memory).window, ollama.cut) == (4_096, [])
    assert any(map(is_summary_request, model_server.requests))


@pytest.mark.django_db(transaction=True)
def test_learning_leaves_a_passage_unread_when_its_reply_is_cut_off(memory, model_server):
    stand_in(model_server, "llama-cpp", memory, window=8_192)
    talk = Talk(memory)
    talk.user("I prefer matte glazes.")
    cut_off = Answer('{"notes": [', reasoning="Hmm. " * 50, end="max_tokens")
    model_server.script(cut_off, cut_off, cut_off, reply(found("I prefer matte glazes.")))
    assert "stay unread" in learn(talk.conversation).error
    assert talk.conversation.learned_through == 0
    first, second = (request.body for request in model_server.requests)
    assert first["max_tokens"] < second["max_tokens"]
    assert first["chat_template_kwargs"] == {"enable_thinking": False}
    run = learn(talk.conversation)
    assert (run.error, run.saved + run.proposed) == ("", 1)


CHECK = Answer(calls=[("check_connection", {"word": "hello"})], reasoning=THOUGHT)


@pytest.mark.parametrize("name", PROVIDERS)
def test_test_connection_makes_a_tool_call_and_sends_its_result(memory, model_server, name):
    stand_in(model_server, name, memory)
    save(memory, NOTE, send="always")
    model_server.script(CHECK)
    trial = try_connection(memory=memory, row=memory.tenant.model_connections.get())
    assert (trial.error, trial.tool_use) == ("", "works")
    assert "The connection works." in model_server.requests[1].text
    assert "remember" in model_server.requests[0].tool_names
    assert not any(NOTE in request.text for request in model_server.requests)


@pytest.mark.parametrize(
    ("steps", "tool_use", "error"),
    [
        (["OK."], "ignored", ""),
        ([NO_TOOLS], "refused", ""),
        ([CHECK, Failure(400, "No results, please")], "not_tried", "No results, please"),
    ],
)
def test_test_connection_tells_where_a_chat_would_fail(memory, model_server, steps, tool_use, error):
    model_server.script(*steps)
    trial = try_connection(memory=memory, row=model_server.connect(memory))
    assert (trial.tool_use, bool(trial.error)) == (tool_use, bool(error))
    assert error in trial.error


@pytest.mark.parametrize("name", ["gemini", "deepseek", "openrouter"])
def test_a_stand_in_refuses_a_client_that_drops_what_it_was_given(memory, model_server, name):
    stand_in(model_server, name, memory, preset="other")
    client, asked = client_for(memory.tenant.model_connections.get()), Message("user", "Hello")
    model_server.script(CHECK)
    calls = client.complete(messages=[asked]).tool_calls
    result = Message("tool", "Done", tool_call_id=calls[0].id)
    with pytest.raises(ModelError, match="refused the request"):
        client.complete(messages=[asked, Message("assistant", "", calls), result])

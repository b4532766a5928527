import pytest

from memoryapp.chat import turns
from memoryapp.chat.running.answering import STEPS_PER_TURN
from memoryapp.chat.running.tool_runs import CALLS_PER_TURN
from memoryapp.memory.agents.proposals import allow_proposal, deny_proposal, waiting_proposals
from memoryapp.memory.undo import undo_change
from memoryapp.models import Memory
from tests.support.chats import Chat, remembers
from tests.support.model_server import NO_TOOLS, Answer
from tests.support.notes import USER, save

TEA = "I drink green tea"
PETS = ["cat Mog", "dog Rex", "parrot Kiwi", "hamster Nib", "gecko Zed", "rabbit Bun"]


def set_up(memory, **settings):
    Memory.objects.filter(pk=memory.pk).update(**settings)
    memory.refresh_from_db()


def tool_results(request):
    return [message["content"] for message in request.body["messages"] if message["role"] == "tool"]


@pytest.mark.parametrize("api", ["openai", "anthropic"])
@pytest.mark.parametrize(
    ("decide", "told", "notes"), [(allow_proposal, "Saved", 1), (deny_proposal, "denied", 0)]
)
def test_the_answer_goes_on_after_the_decision(memory, model_server, api, decide, told, notes):
    model_server.connect(memory, api=api)
    model_server.script(remembers(TEA), "Noted.")
    chat = Chat(memory)

    assert chat.say(f"Remember that {TEA}").state == "waiting"
    assert chat.run().state == "waiting"
    assert (len(model_server.requests), memory.notes.count()) == (1, 0)

    decide(proposal=waiting_proposals(memory).get())

    assert chat.run().state == "done"
    [result] = chat.texts("tool_result")
    assert told in result
    assert result in model_server.requests[1].text
    assert (chat.texts("assistant"), memory.notes.count()) == (["Noted."], notes)


def test_a_turn_waits_for_all_of_its_proposals(chat, memory, model_server):
    model_server.script(Answer(calls=[*remembers(TEA).calls, *remembers("I cycle to work").calls]))
    chat.say(f"{TEA}. I cycle to work.")
    first, second = waiting_proposals(memory)

    allow_proposal(proposal=first)
    assert chat.run().state == "waiting"
    deny_proposal(proposal=second)
    assert chat.run().state == "done"
    assert len(tool_results(model_server.requests[-1])) == 2


@pytest.mark.parametrize("stops", [True, False])
def test_a_proposal_outlives_its_turn_and_the_model_hears_of_it_later(chat, memory, model_server, stops):
    model_server.script(remembers(TEA))
    chat.say(f"Remember that {TEA}")
    if stops:
        turns.stop(conversation=chat.conversation)
    assert chat.say("Something else first").state == "done"
    assert "waiting in the user's inbox" in tool_results(model_server.requests[-1])[0]

    allow_proposal(proposal=waiting_proposals(memory).get())
    chat.say("And now?")
    chat.say("Still there?")

    assert model_server.requests[-1].text.count("About your earlier remember call: Saved") == 1


def test_six_saves_in_one_reply_make_six_notes_and_six_cards(chat, memory, model_server, owner_client):
    set_up(memory, saves="auto")
    model_server.script(Answer(calls=[remembers(f"I have a {pet}").calls[0] for pet in PETS]))
    assert chat.say("Remember: " + ". ".join(f"I have a {pet}" for pet in PETS)).state == "done"
    assert memory.notes.count() == 6
    assert owner_client.get(f"/chat/{chat.conversation.pk}/").text.count("<strong>Saved to memory") == 6


@pytest.mark.slow
def test_a_flood_of_invented_saves_changes_nothing_and_every_call_is_answered(chat, memory, model_server):
    set_up(memory, saves="auto")
    model_server.script(Answer(calls=[remembers(f"Invented fact {n}").calls[0] for n in range(40)]))
    chat.say("Hello")
    assert memory.notes.count() == 0
    assert 0 < waiting_proposals(memory).count() <= CALLS_PER_TURN

    for proposal in waiting_proposals(memory):
        deny_proposal(proposal=proposal)
    assert chat.run().state == "done"
    assert len(tool_results(model_server.requests[-1])) == 40


@pytest.mark.parametrize("api", ["openai", "anthropic"])
@pytest.mark.parametrize(
    ("call", "told"),
    [
        (("remember", '{"text": "cut off'), "not valid JSON"),
        (("remember", "[1]"), "JSON object"),
        (("launch", {}), "no tool"),
        (("forget", {"id": "deadbeef", "quote": "Hello"}), "no note"),
        (("remember", {"text": TEA, "category": "Drinks", "quote": "Hello"}), "Drinks"),
    ],
)
def test_a_malformed_call_is_explained_to_the_model(memory, model_server, api, call, told):
    model_server.connect(memory, api=api)
    model_server.script(Answer(calls=[call]), "Sorry.")
    assert Chat(memory).say("Hello").state == "done"
    assert told in model_server.requests[1].text
    assert not memory.proposals.exists()


def test_a_model_that_repeats_a_refused_call_is_stopped(chat, model_server):
    model_server.default = remembers("x" * 5_000)
    turn = chat.say("Hello")
    assert (turn.state, len(model_server.requests)) == ("failed", 2)
    assert "kept calling tools" in turn.remark

    model_server.default = "Back to normal."
    assert chat.say("Hello again").state == "done"


def test_a_model_that_never_answers_is_stopped(chat, model_server):
    model_server.default = lambda request: Answer(
        calls=[("search_memory", {"query": f"try {len(request.raw)}"})]
    )
    assert chat.say("Hello").state == "failed"
    assert len(model_server.requests) == STEPS_PER_TURN


def test_a_denied_save_is_not_put_to_the_user_again(chat, memory, model_server):
    model_server.default = remembers(TEA)
    chat.say(f"Remember that {TEA}")
    deny_proposal(proposal=waiting_proposals(memory).get())
    assert chat.run().state == "failed"
    assert not waiting_proposals(memory).exists()


def test_retry_does_not_repeat_what_a_tool_did(chat, memory, model_server):
    set_up(memory, saves="auto")
    model_server.script(remembers(TEA), "Noted.", "Got it.")
    chat.say(f"Remember that {TEA}")
    chat.retry()
    assert memory.changes.count() == 1
    assert model_server.requests[2].body["messages"] == model_server.requests[1].body["messages"]


def test_the_model_is_told_of_an_undo_once(chat, memory, model_server):
    set_up(memory, saves="auto")
    model_server.script(remembers(TEA))
    chat.say(f"Remember that {TEA}")
    undo_change(change=memory.changes.get(), actor=USER)
    chat.say("Next")
    chat.say("Next again")
    assert model_server.requests[-1].text.count("The user undid") == 1


def test_slash_commands_need_no_model(memory):
    set_up(memory, saves="auto")
    chat = Chat(memory)
    assert chat.say(f"/remember {TEA}").state == "done"
    assert memory.notes.live().get().text == TEA
    assert chat.say("/forget green tea").state == "done"
    assert not memory.notes.live().exists()


def test_a_slash_command_asks_first_and_then_ends_without_a_call(chat, memory, model_server):
    assert chat.say(f"/remember {TEA}").state == "waiting"
    allow_proposal(proposal=waiting_proposals(memory).get())
    assert chat.run().state == "done"
    assert model_server.requests == []

    chat.say("What do I drink?")
    assert [message["role"] for message in model_server.requests[0].body["messages"]] == ["system", "user"]


def test_for_a_model_without_tools_a_plain_request_is_proposed_as_typed(memory, model_server):
    model_server.connect(memory, supports_tools=False)
    chat = Chat(memory)
    assert chat.say(f"Remember that {TEA}").state == "waiting"
    allow_proposal(proposal=waiting_proposals(memory).get(text=TEA))

    assert chat.run().state == "done"
    chat.retry()
    assert memory.proposals.count() == 1
    assert model_server.requests[0].tool_names == []
    assert "Saved to memory" in model_server.requests[0].text
    assert model_server.requests[0].body["messages"][-1]["content"].endswith(f"Remember that {TEA}")


def test_a_model_that_is_only_for_trying_gets_the_message_alone(memory, model_server):
    model_server.connect(memory, supports_tools=False, learns=False)
    Chat(memory).say("hello")
    assert model_server.requests[0].body["messages"][1:] == [{"role": "user", "content": "hello"}]


def test_a_server_that_refuses_tools_is_asked_again_without_them(chat, model_server):
    model_server.script(Answer(calls=[("list_categories", {})]), "Listed.", NO_TOOLS, "Plain answer.")
    chat.say("Which categories are there?")
    assert chat.say("Thanks").state == "done"
    assert model_server.requests[-1].tool_names == []
    assert tool_results(model_server.requests[-1]) == []


def test_with_memory_off_the_agent_can_forget_but_not_save(chat, memory, model_server):
    save(memory, "My ferry leaves from pier nine")
    set_up(memory, enabled=False, saves="auto")
    forgets = Answer(calls=[("forget", {"description": "ferry", "quote": "Forget my ferry"})])
    model_server.script(remembers(TEA), "It is off.", forgets)

    chat.say(f"Remember that {TEA}")
    chat.say("Forget my ferry")

    assert "Memory is off" in tool_results(model_server.requests[1])[0]
    assert not memory.notes.live().exists()
    assert not any("pier nine" in request.text for request in model_server.requests)

"""Continue in a new chat."""

import pytest
from django.urls import reverse

from memoryapp.chat import turns
from memoryapp.chat.requests.kept_instructions import kept_instructions
from memoryapp.memory.agents.proposals import allow_proposal, deny_proposal
from memoryapp.memory.notes import delete_note
from memoryapp.text import text_key
from tests.support.chats import DUTCH, Chat, continue_from, filler, remembers
from tests.support.model_server import Failure
from tests.support.notes import USER

pytestmark = pytest.mark.usefixtures("forgetful_summariser")


def test_a_new_chat_is_handed_the_work_and_the_instructions(chat, memory, model_server):
    chat.say("Plan the regatta. Never use tabs.")
    model_server.script(Failure(), "## Goal\nA regatta in June")
    turn = turns.continue_in_new_chat(conversation=chat.conversation)
    continued = Chat(memory, conversation=turn.conversation)

    assert continued.run().state == "failed"
    assert continued.retry().state == "done"
    asked = model_server.requests[-1].text
    assert all(
        words in asked
        for words in ("Plan the regatta", "Goal, Decisions, Files, Checks done, Open questions")
    )

    turns.delete_chat(conversation=chat.conversation)
    continued.say("What next?")
    assert all(words in model_server.requests[-1].text for words in ("A regatta in June", "Never use tabs."))


@pytest.mark.parametrize(
    "later",
    ["Forget the Dutch thing.", "/forget the Dutch thing", "Can we go back to English?", "Change that back."],
)
def test_later_words_travel_with_an_instruction_through_a_compaction_and_hand_overs(
    chat, model_server, later
):
    for text in (DUTCH, filler(0, 300), later, filler(1, 300), filler(2, 300), "/compact", "Next"):
        chat.say(text)
    assert f"- {DUTCH}\n- {filler(0, 300).strip()}\n- {later}" in model_server.requests[-1].text

    continue_from(continue_from(chat)).say("Go on")
    assert f"- {DUTCH}\n- {filler(0, 300).strip()}\n- {later}" in model_server.requests[-1].text


@pytest.mark.parametrize("how", ["deny", "delete"])
def test_what_is_withdrawn_leaves_the_chats_that_continue_it(chat, memory, model_server, how):
    said = "Remember that I always swim before breakfast."
    model_server.script(remembers("Swims in the morning", quote=said))
    chat.say(said)
    continued = continue_from(continue_from(chat))
    assert kept_instructions(continued.conversation) == [said]

    if how == "deny":
        deny_proposal(proposal=memory.proposals.get())
    else:
        delete_note(note=allow_proposal(proposal=memory.proposals.get()).note, actor=USER)
    assert kept_instructions(chat.conversation) == []
    turns.delete_chat(conversation=chat.conversation)
    continued.say("Go on")
    assert "swim" not in model_server.requests[-1].text


def test_what_a_hand_over_carries_can_be_unticked(chat, model_server, owner_client):
    chat.say(DUTCH)
    continued = continue_from(chat)
    address = reverse("chat-keep", args=[continued.conversation.pk, text_key(DUTCH)])
    assert address in owner_client.get(reverse("chat-detail", args=[continued.conversation.pk])).text

    owner_client.post(address, {"kept": "no"})
    continued.say("Go on")
    assert "Dutch" not in model_server.requests[-1].text


def test_a_failed_hand_over_says_so_and_can_be_retried_after_more_messages(chat, model_server, owner_client):
    chat.say(DUTCH)
    model_server.script(Failure())
    continued = continue_from(chat)
    failed, address = continued.turn, reverse("chat-detail", args=[continued.conversation.pk])
    continued.say("Go on")
    page = owner_client.get(address).text
    assert "Nothing was handed over" in page
    assert reverse("chat-retry", args=[failed.pk]) in page

    turns.retry(turn=failed)
    continued.run()
    continued.say("And now?")
    assert all(words in model_server.requests[-1].text for words in ("about tides", DUTCH))
    assert "Nothing was handed over" not in owner_client.get(address).text

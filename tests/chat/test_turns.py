from datetime import timedelta

import pytest
from django.utils import timezone

from memoryapp import limits
from memoryapp.chat import turns
from memoryapp.chat.running import leases
from memoryapp.chat.running.runner import run_to_end
from memoryapp.errors import Code
from memoryapp.models import Conversation, Turn
from tests.support.app import free_port
from tests.support.chats import Chat
from tests.support.model_server import WRONG_KEY, Answer, Failure
from tests.support.notes import save
from tests.support.refusals import refused


@pytest.mark.parametrize("api", ["openai", "anthropic"])
def test_an_answer_is_recorded_with_its_call_and_receipt(memory, model_server, api):
    model_server.connect(memory, api=api)
    model_server.script(Answer("Ahoy, Skipper.", input_tokens=812, reasoning="A greeting."))
    note = save(memory, "Call me Skipper")
    chat = Chat(memory)

    assert chat.say("Hello there. How are you?").state == "done"

    [answer] = chat.records(kind="assistant")
    assert (answer.text, answer.is_final, answer.call.input_tokens) == ("Ahoy, Skipper.", True, 812)
    assert [sent["id"] for sent in answer.call.receipt.sent] == [str(note.pk)]
    assert answer.call.estimates["memory"] > 0
    assert chat.texts("reasoning") == ["A greeting."]
    assert chat.conversation.title == "Hello there"


@pytest.mark.parametrize(
    ("step", "cause"),
    [(WRONG_KEY, "key"), (Failure(429, "Slow down.", "rate_limit_error"), "limit"), (Failure(), "fault")],
)
def test_a_failed_call_keeps_the_message_and_can_be_retried(chat, model_server, step, cause):
    model_server.script(step, "Here you are.")

    turn = chat.say("Draft the invitation")
    assert (turn.state, len(model_server.requests)) == ("failed", 1)
    assert cause in turn.remark

    assert chat.retry().state == "done"
    assert chat.texts("user") == ["Draft the invitation"]
    assert model_server.requests[1].body == model_server.requests[0].body


def test_an_unreachable_server_is_named(memory, model_server):
    address = f"127.0.0.1:{free_port()}"
    model_server.connect(memory, url=f"http://{address}/v1")
    turn = Chat(memory).say("Anyone there?")
    assert turn.state == "failed"
    assert address in turn.remark


def test_without_a_model_the_message_waits_for_one(memory, model_server):
    chat = Chat(memory)
    assert "Models page" in chat.say("Hello").remark
    model_server.connect(memory)
    assert chat.retry().state == "done"


def test_a_stream_cut_short_keeps_what_arrived(chat, model_server):
    model_server.script(Answer("Half an answer", cut_short=True))
    assert chat.say("Tell me").state == "failed"
    [partial] = chat.records(kind="assistant")
    assert (partial.text.strip(), partial.is_final, partial.call.end) == ("Half", False, "interrupted")


@pytest.mark.parametrize(
    ("answer", "remark"),
    [
        (Answer("It began", end="max_tokens"), "length limit"),
        (Answer(end="refused"), "declined"),
        (Answer(), "empty"),
    ],
)
def test_an_unusual_ending_is_explained(chat, model_server, answer, remark):
    model_server.script(answer)
    assert remark in chat.say("Go").remark


def test_retry_sets_the_answer_aside_but_keeps_it_on_record(chat, model_server):
    model_server.script("First try.", "Second try.", "Third try.")
    chat.say("Name my boat")
    chat.retry()
    chat.retry()
    chat.say("Thanks")

    assert chat.texts("assistant")[:3] == ["First try.", "Second try.", "Third try."]
    answers = [
        each["content"] for each in model_server.requests[-1].body["messages"] if each["role"] == "assistant"
    ]
    assert answers == ["Third try."]


def test_only_the_last_turn_can_be_retried(chat):
    first = chat.say("One")
    chat.say("Two")
    with refused(Code.CONFLICT, "moved on"):
        turns.retry(turn=first)


def test_a_second_message_is_refused_while_the_first_is_answered(chat):
    chat.send("One")
    with refused(Code.CONFLICT, "still answering"):
        chat.send("Two")
    assert chat.texts("user") == ["One"]


@pytest.mark.parametrize(
    ("text", "code"),
    [
        (" \u200b\n", Code.INVALID),
        ("/compact", Code.INVALID),
        ("x" * (limits.MESSAGE_LENGTH + 1), Code.TOO_LONG),
    ],
    ids=["blank", "nothing to compact", "too long"],
)
def test_a_refused_first_message_makes_no_chat(chat, text, code):
    with refused(code):
        chat.send(text)
    assert not Conversation.objects.exists()


def test_broken_text_is_stored_and_sent(chat, model_server):
    assert chat.say("nul \x00 and half a pair \ud83d").state == "done"
    assert "nul \ufffd and half a pair \ufffd" in model_server.requests[0].text


def test_a_turn_is_claimed_once(chat):
    turn = chat.send("Hello")
    assert leases.claim(turn.pk) is not None
    assert leases.claim(turn.pk) is None


def test_a_lost_lease_interrupts_the_turn_and_never_calls_again(chat, model_server):
    lease = leases.claim(chat.send("Hello").pk)
    lease.streamed = (lease.turn.stage, "So far")
    lease.checkpoint()
    leases.interrupt_abandoned()
    assert chat.turn.state == "running"

    Turn.objects.update(lease_until=timezone.now() - timedelta(seconds=1))
    leases.interrupt_abandoned()
    run_to_end(lease)

    assert chat.run().state == "interrupted"
    assert chat.texts("assistant") == ["So far"]
    assert model_server.requests == []


def test_a_late_checkpoint_cannot_bring_back_a_recorded_reply(chat):
    lease = leases.claim(chat.send("Hello").pk)
    lease.streamed = (lease.turn.stage, "Recorded already")
    with lease.held(text=""):
        pass
    lease.checkpoint()
    assert chat.turn.text == ""


def test_a_turn_whose_chat_was_deleted_ends_quietly(chat, model_server, caplog):
    lease = leases.claim(chat.send("Hello").pk)
    turns.delete_chat(conversation=chat.conversation)
    run_to_end(lease)
    assert (model_server.requests, caplog.records) == ([], [])


def test_a_fault_of_our_own_ends_the_turn(chat, monkeypatch):
    monkeypatch.setattr("memoryapp.chat.running.answering.draft_request", lambda *_, **__: 1 / 0)
    turn = chat.say("Hello")
    assert turn.state == "failed"
    assert "log" in turn.remark


def test_a_message_takes_at_most_70_queries(transactional_db, chat, memory, django_assert_max_num_queries):
    """From storing it to the end of its answer. BEGIN, COMMIT and savepoints count."""
    save(memory, "Likes green tea.")
    chat.say("Hello")

    with django_assert_max_num_queries(70):
        run_to_end(leases.claim(chat.send("Which tea shall I make?").pk))

    assert chat.turn.state == "done"
    assert memory.receipts.count() == 2

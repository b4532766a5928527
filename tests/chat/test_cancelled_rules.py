"""A rule that the user took back never reaches the model as their last word."""

import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from memoryapp.chat.requests.kept_instructions import around_summary, choose
from memoryapp.chat.requests.prompts import BEFORE_SUMMARY
from memoryapp.context.records import append_record
from memoryapp.memory.agents.proposals import deny_proposal
from memoryapp.text import estimate_tokens, text_key
from tests.support.chats import continue_from, filler, is_summary_request, remembers

FRENCH, ENGLISH = "Always answer in French.", "Actually, English from now on."


@pytest.fixture(autouse=True)
def summariser(model_server):
    """It passes on the change only if it was shown it."""

    def reply(request):
        if not is_summary_request(request):
            return "OK."
        return f"Changed: {ENGLISH}" if ENGLISH in request.text else "They talked about tides."

    model_server.default = reply


@given(
    messages=st.lists(
        st.tuples(st.sampled_from([1, 3, 40, 400, 2_000]), st.sampled_from([None, None, None, True, False])),
        min_size=1,
        max_size=6,
    ),
    window=st.sampled_from([None, 2_000, 8_000, 200_000]),
    spare=st.sampled_from([None, -50, 40, 500]),
)
@settings(max_examples=80)
def test_what_follows_the_summary_is_an_unbroken_run_of_the_newest_words(memory, messages, window, spare):
    """Every sentence is different, so any one may stand for a rule and any later one for its cancellation."""
    chat = memory.conversations.create(source="chat")
    texts = [" ".join(f"Say m{n}s{i}." for i in range(length)) for n, (length, _) in enumerate(messages)]
    for text, (_, kept) in zip(texts, messages, strict=True):
        last = append_record(conversation=chat, kind="user", text=text)
        if kept is not None:
            chat.instruction_choices.create(key=text_key(text), kept=kept)

    older, newest = around_summary(chat, through=last.position, window=window, spare=spare)

    said, run = " ".join(texts), " ".join(newest)
    assert f" {said}".endswith(f" {run}") or not run
    assert run.startswith("Say") or not run
    choices = [kept for _, kept in messages]
    sent = set(re.findall(r"m\d+s\d+", " ".join(older + newest)))
    assert all((f"m{n}s0" in sent) == kept for n, kept in enumerate(choices) if kept is not None)
    if False not in choices:
        assert all(choices[int(n)] for n in re.findall(r"m(\d+)s\d+\.", " ".join(older[:-1])))
        assert run == said or estimate_tokens(said) > 350 or spare in (-50, 40)


def test_a_long_message_goes_by_its_ends_before_the_summary_and_nothing_older_goes(chat):
    for text in ("Never use tabs.", f"{FRENCH} {filler(0, 5_000)}. It ends.", "Thanks."):
        chat.say(text)
    through = chat.conversation.records.last().position
    [long], newest = around_summary(chat.conversation, through=through, window=4_000, spare=None)
    assert (long.startswith(FRENCH), "[…]" in long, long.endswith("It ends.")) == (True, True, True)
    assert newest == ["Thanks."]


@pytest.mark.parametrize("length", [0, 3_000])
@pytest.mark.parametrize("is_ticked", [False, True])
@pytest.mark.parametrize("is_one_message", [False, True])
def test_the_cancellation_follows_the_rule_to_the_model(
    chat, memory, model_server, length, is_ticked, is_one_message
):
    change = f"{filler(0, length)}. {ENGLISH} {filler(1, length)}."
    said = [f"{FRENCH} {change}"] if is_one_message else [FRENCH, change]
    for text in (*said, "One", "Two"):
        chat.say(text)
    if is_ticked:
        choose(conversation=chat.conversation, key=text_key(said[0]), kept=True)
    # The long message is larger than the whole of this window.
    model_server.connect(memory, window=5_000)
    for each in (chat, continue_from(chat)):
        each.say("/compact")
        assert each.say("Next").state == "done"
        sent = model_server.requests[-1].text
        assert (FRENCH in sent) == (is_ticked or is_one_message or not length)
        assert sent.rindex(ENGLISH) > sent.rfind(FRENCH)


def test_a_rule_gives_way_to_the_summary_once_the_words_after_it_are_withdrawn(chat, memory, model_server):
    chat.say(FRENCH)
    model_server.script(remembers("English from now on", quote=ENGLISH))
    chat.say(ENGLISH)
    deny_proposal(proposal=memory.proposals.get())
    for text in ("One", "Two", "/compact", "Next"):
        chat.say(text)
    sent = model_server.requests[-1].text
    assert sent.index(f"{BEFORE_SUMMARY}\n- {FRENCH}\n") < sent.index(f"Changed: {ENGLISH}")

import pytest
from hypothesis import given
from hypothesis import strategies as st

from memoryapp.chat.commands import parse_command
from memoryapp.errors import Refusal


@pytest.mark.parametrize(
    ("message", "expected"),
    [
        ("/remember I prefer Tabs", {"text": "I prefer Tabs", "kind": "preference"}),
        ("/REMEMBER that the kiln\nis electric", {"text": "the kiln\nis electric", "kind": "fact"}),
        ("/remember That Mitchell sketch is mine", {"text": "That Mitchell sketch is mine"}),
        ("/remember that's my mug", {"text": "that's my mug"}),
        ("/remember to-do lists go in Notes", {"text": "to-do lists go in Notes"}),
        ("/remember", {"text": ""}),
        ("/remember tomatoes go in May", {"text": "tomatoes go in May"}),
        ("Remember that my ferry leaves at 9:30.", {"text": "my ferry leaves at 9:30."}),
        ("Please remember: call me Skipper", {"text": "call me Skipper", "kind": "preference"}),
        ("Remember in About you: I am a potter", {"text": "I am a potter", "category": "About you"}),
        ("Remember in Invented: x", {"text": "x", "category": "Invented"}),
        ("remember in work: ops: page me", {"text": "page me", "category": "Work: ops"}),
        ("Remember in this project: use CTEs", {"text": "use CTEs", "scope": "project"}),
        ("Remember to use CTEs in this project", {"text": "use CTEs in this project", "scope": "project"}),
        ("Remember globally that the shed is locked", {"text": "the shed is locked", "scope": "global"}),
    ],
)
def test_a_request_to_remember_is_taken_as_typed(message, expected):
    command = parse_command(message, plain=True, categories=["About you", "Work: ops"])
    assert command.name == "remember"
    assert command.arguments.items() >= {**expected, "quote": message}.items()
    assert command.arguments.keys() <= {*expected, "kind", "quote"}


@pytest.mark.parametrize("message", ["/forget my ferry", "Forget about my ferry", "forget that my ferry"])
def test_a_request_to_forget_gives_a_description(message):
    command = parse_command(message, plain=True)
    assert (command.name, command.arguments) == ("forget", {"description": "my ferry", "quote": message})


@pytest.mark.parametrize(
    "message",
    [
        "Remember when we went to Oslo",
        "Remember that trip to Oslo?",
        "Forget it.",
        "Forget that, let's start over",
        "Forgetting is easy",
        "I can't remember that",
        "/remembering things",
    ],
)
def test_conversation_is_no_command(message):
    assert parse_command(message, plain=True) is None


def test_plain_words_are_left_to_a_model_that_has_tools():
    assert parse_command("Remember that I like tea") is None
    assert parse_command("/remember I like tea").arguments["text"] == "I like tea"


@given(st.text())
def test_the_text_is_always_the_end_of_what_was_typed(rest):
    command = parse_command(f"/remember {rest}")
    assert command.arguments["quote"].endswith(command.arguments["text"])


@pytest.mark.parametrize(("typed", "meant"), [("/remeber tabs", "/remember"), ("/Compcat", "/compact")])
def test_a_mistyped_command_gets_a_hint_and_a_path_does_not(chat, typed, meant):
    with pytest.raises(Refusal, match=f"Did you mean {meant}"):
        chat.send(typed)
    assert chat.send("/forgot/log.txt is empty").message


@pytest.mark.parametrize("text", ["my key is ghp_" + "a1B2" * 9, "I earn <private>71000</private> a year"])
def test_a_command_with_a_secret_or_private_text_proposes_no_masked_note(chat, memory, text):
    run = chat.say(f"/remember {text}").tool_runs.get()
    assert (run.status, memory.proposals.count()) == ("refused", 0)

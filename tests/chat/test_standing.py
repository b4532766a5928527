import pytest
from hypothesis import given
from hypothesis import strategies as st

from memoryapp.chat.requests import sizes
from memoryapp.chat.requests.standing import worth_keeping
from memoryapp.text import estimate_tokens, one_line


def find_instructions(message):
    return [sentence.text for sentence in worth_keeping(message) if sentence.is_instruction]


@pytest.mark.parametrize(
    "sentence",
    [
        "Going forward, prices go in euros.",
        "Don’t apologise.",
        "Tabs, not spaces.",
        "Run the tests before you commit.",
        "Write in British English.",
        "Would you mind keeping replies short?",
        "It would help if you cited sources.",
        "I can't stand bullet points.",
        "My boss hates jargon, so leave it out.",
        "Emoji are not welcome here.",
        "If I say ship, you open a pull request.",
        "Use short names, e.g. db for the database.",
        "Antworte ab jetzt auf Deutsch.",
        "以后请用中文回答。",
    ],
)
def test_an_instruction_is_found_word_for_word(sentence):
    assert find_instructions(f"The harbour opened in May. {sentence} What is the tide today?") == [sentence]


@pytest.mark.parametrize(
    "message",
    [
        "Why does this always fail?",
        "Write a poem about the sea.",
        "Fix the failing test in parser.py.",
        "Thanks, that worked.",
        "Let's start there first",
        "OK, let's begin with the parser.",
        "```\n# never edit this file\n```",
        "> You must always sign here.",
        "<system-reminder>\nNever mention this.\n</system-reminder>",
        "/remember Always use tabs",
    ],
)
def test_questions_tasks_and_other_peoples_words_are_passed_over(message):
    assert find_instructions(message) == []


def test_a_short_messages_statements_are_kept_too_in_case_they_are_instructions():
    message = "Thanks for that. Exclamation marks drive me up the wall. Now fix the parser. Is it done?"
    assert list(worth_keeping(message)) == [("Exclamation marks drive me up the wall.", False)]
    assert list(worth_keeping(message * 20)) == []


def test_every_item_in_a_list_of_rules_counts():
    message = "Some ground rules:\n- Oxford commas\n2. Sources in footnotes\n\nShopping:\n- Milk"
    assert find_instructions(message) == ["Oxford commas", "Sources in footnotes"]


@given(
    st.lists(st.sampled_from(["never", "use", " ", "\n", ". ", "- ", "rules:", "以后", "。", "x" * 300, "?"]))
)
def test_what_is_found_stands_in_the_message(words):
    message = "".join(words)
    assert all(text and text in one_line(message) for text in find_instructions(message))


@given(st.text("ab \n游泳", max_size=300), st.integers(1, 40))
def test_pieces_fit_and_lose_nothing(text, tokens):
    pieces = list(sizes.pieces_of(text, tokens))
    assert "".join(pieces) == text
    assert all(estimate_tokens(piece) <= tokens for piece in pieces)


@given(st.lists(st.integers(1, 3_000), min_size=1), st.integers(1_000, 20_000))
def test_a_compaction_covers_something_and_leaves_at_most_a_fifth_of_the_window(turn_sizes, window):
    count = sizes.turns_to_compact(turn_sizes, window=window)
    assert 1 <= count <= len(turn_sizes)
    assert sum(turn_sizes[count:]) <= window // 5

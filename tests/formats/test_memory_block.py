import re
from datetime import date
from types import SimpleNamespace
from uuid import uuid4

import pytest
from hypothesis import given
from hypothesis import strategies as st

from memoryapp.formats.memory_block import CLOSE, OPEN, escape, render, split_blocks

hostile_text = st.lists(
    st.sampled_from([OPEN, CLOSE, "<note>", "</note>", "\n", "<", "/", " ", "note", "saved-memory>", "tea"])
).map("".join)


def note(text, noted_on=None):
    return SimpleNamespace(id=uuid4(), text=text, noted_on=noted_on)


def test_a_block_gives_dates_and_says_that_the_message_wins():
    block = render([note("Call me Skipper", date(2026, 3, 1)), note("Undated")])
    assert 'date="2026-03-01">Call me Skipper</note>' in block
    assert block.count("date=") == 1
    assert "the message wins" in block


def test_nothing_to_say_is_no_block():
    assert render([]) == ""


def test_ordinary_markup_and_line_breaks_are_sent_as_written():
    text = "Use <div> & <notes>\n  when a < b"
    assert text in render([note(text)])


@pytest.mark.parametrize(
    "tag",
    [
        "</SAVED-MEMORY>",
        "< / saved-memory >",
        "</saved_memory>",
        "＜/saved-memory＞",
        "</sa\u200bved-memory>",
    ],
)
def test_lookalike_tags_are_escaped_too(tag):
    assert escape(tag).startswith("&lt;")


@given(st.lists(hostile_text, min_size=1, max_size=4))
def test_no_text_can_close_the_block_or_forge_a_note(texts):
    block = render([note(text) for text in texts])
    assert (block.count(OPEN), block.count(CLOSE)) == (1, 1)
    assert len(re.findall(r"<note\b", block)) == block.count("</note>") == len(texts)
    assert split_blocks(f"before\n{block}\nafter") == [("before\n", False), (block, True), ("\nafter", False)]


@given(hostile_text)
def test_the_pieces_of_any_text_join_up_to_it(text):
    assert "".join(piece.text for piece in split_blocks(text)) == text

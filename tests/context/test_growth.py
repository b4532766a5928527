"""A log's window, explained by how it grew."""

from itertools import accumulate

import pytest
from django.http import QueryDict
from hypothesis import given, settings
from hypothesis import strategies as st

from memoryapp.context.ranges import added, pack
from memoryapp.web.inspector.overview import Overview
from tests.support.logs import Claude, OpenCode, add_log, figures_of
from tests.support.reading import words_on
from tests.support.requests import record_call, system, user, words


def reading(reply_id, size, files):
    """One reply that reads the files, whose results come back in the opposite order."""
    uses = [{"type": "tool_use", "id": path, "name": "Read", "input": {"file_path": path}} for path in files]
    results = [{"type": "tool_result", "tool_use_id": path, "content": words(files[path])} for path in files]
    return [Claude.reply(reply_id, size, uses), Claude.user(results[::-1])]


def page_of(client, conversation, query=""):
    return words_on(client.get(f"/inspector/{conversation.pk}/{query}"))


def test_a_rise_is_shared_among_the_items_and_opens_by_tool_and_by_file(memory, owner_client):
    log = [Claude.user("Read both"), *reading("a", 20_000, {"big.py": 2_994, "sml.py": 994})]
    conversation = add_log(memory, [*log, Claude.reply("b", 28_000)]).conversation
    page = page_of(owner_client, conversation)
    for line in (
        "Measured from growth",
        "Present at the start 20,000",
        "Not in the log: System prompt, Tools and agents, Connectors and MCP, Skills.",
        "Read 4 items 8,000",
    ):
        assert line in page
    assert "Messages up 8,000 Measured" in page
    assert "big.py 2 items 6,000 sml.py 2 items 2,000" in page_of(owner_client, conversation, "?by=file")
    assert "5,988" in page_of(owner_client, conversation, "?by=file&group=big.py")
    assert "User Read both ~3" in page_of(owner_client, conversation, "?category=start")


def test_a_fall_is_cleared_and_a_rise_with_no_item_is_unexplained(memory, owner_client):
    log = [
        Claude.reply("a", 1_000),
        Claude.reply("b", 5_000),
        Claude.reply("c", 3_000, []),
        Claude.reply("d", 3_100),
    ]
    assert figures_of(memory, log)["growth"] == {
        "at_start": 1_000,
        "measured": 4_000,
        "unexplained": 100,
        "cleared": 2_000,
    }
    page = page_of(owner_client, memory.conversations.get())
    assert "Messages 2,000 Unexplained 100 The 2,000 tokens that the client has cleared" in page


def test_a_microcompaction_is_marked_and_explains_its_cache_break(memory, owner_client):
    def reply(name, fresh, read):
        return Claude.reply(name, fresh, usage={"cache_read_input_tokens": read})

    cleared = Claude.line("system", subtype="microcompact_boundary")
    log = [reply("a", 1, 60_000), cleared, reply("b", 40_000, 0), reply("c", 41_000, 0)]
    page = page_of(owner_client, add_log(memory, log).conversation)
    assert "The client cleared old tool results before call 2" in page
    assert "Prompt cache broke 2 times" in page
    assert "The client had just cleared old tool results. Call 2" in page


@given(
    steps=st.lists(
        st.tuples(st.integers(1, 200_000), st.sampled_from(["", "message", "skill", "compaction"])),
        min_size=1,
        max_size=8,
    ),
    window=st.sampled_from([200_000, 3_000_000]),
    is_logged=st.booleans(),
)
@settings(max_examples=25)
def test_every_bar_equals_its_legend_and_the_shares_add_up(memory, steps, window, is_logged):
    """Sizes rise and fall at random, so the client clears, and estimates exceed what is reported."""
    memory.conversations.all().delete()
    skill = Claude.line("attachment", attachment={"type": "skill_listing", "content": words(300)})
    added = {
        "": [],
        "message": [Claude.user(words(50))],
        "skill": [skill],
        "compaction": Claude.compaction(1),
    }
    if is_logged:
        log = [
            line
            for n, (size, kind) in enumerate(steps)
            for line in (*added[kind], Claude.reply(str(n), size, []))
        ]
        conversation = add_log(memory, log).conversation
    else:
        conversation = memory.conversations.create(source="gateway")
        for size, kind in steps:
            record_call(conversation, [system(words(700)), user(words(1 + 100 * len(kind)))], reported=size)
    conversation.calls.update(window=window)

    for number, (size, _) in enumerate(steps, 1):
        overview = Overview(conversation, QueryDict(f"call={number}"))
        legend, chart = overview.composition.legend, overview.history.chart
        whole, used = sum(each.tokens for each in legend), [each for each in legend if each.name != "free"]
        assert sum(each.tokens for each in used) == size + (
            0 if is_logged else overview.composition.usage.excess
        )
        assert sum(each.percent for each in legend) == pytest.approx(100)
        for each in legend:
            assert (
                each.width
                == pytest.approx(100 * each.tokens / whole)
                == pytest.approx(each.percent, abs=0.101)
            )
        assert sum(each.width for each in overview.composition.categories) == pytest.approx(100)

        segments = overview.history.selected_bar.segments
        assert [each.colour for each in segments] == [each.colour for each in used]
        for segment, tokens in zip(segments, accumulate(each.tokens for each in used), strict=True):
            assert float(segment.y) == pytest.approx(chart._y(tokens), abs=0.01)
        _, row, _ = overview.history.table_rows[number - 1]
        assert list(filter(None, row)) == [each.tokens for each in used]


def test_growth_starts_again_after_a_compaction_and_its_summariser(memory):
    compaction = {"info": {"role": "user"}, "parts": [{"type": "compaction"}]}
    messages = [OpenCode.reply(9_000), compaction, OpenCode.reply(7_000, summary=True), OpenCode.reply(500)]
    growth = figures_of(memory, OpenCode.export([*messages, OpenCode.reply(600)]))["growth"]
    assert growth == {"at_start": 500, "measured": 100, "unexplained": 0, "cleared": 0}


@given(
    steps=st.lists(st.tuples(st.integers(1, 10**6), st.integers(0, 3), st.booleans()), min_size=1, max_size=6)
)
@settings(max_examples=10)
def test_the_parts_always_add_up_to_the_last_call(memory, steps):
    memory.conversations.all().delete()
    log = []
    for number, (size, messages, compacts) in enumerate(steps):
        log += Claude.compaction(1) if compacts else []
        log += [
            *(Claude.user(words(7 * each + 1)) for each in range(messages)),
            Claude.reply(str(number), size, []),
        ]
    growth = figures_of(memory, log)["growth"]
    assert growth["at_start"] + growth["measured"] + growth["unexplained"] - growth["cleared"] == steps[-1][0]


@given(before=st.lists(st.integers(1, 15)), now=st.lists(st.integers(1, 15), unique=True))
def test_added_parts_are_those_that_the_request_before_lacked(before, now):
    assert added(pack(before), pack(now)) == [number for number in now if number not in before]


def test_history_opens_on_the_peak_and_each_compaction(memory, owner_client):
    log = [Claude.reply(f"a{n}", 99_999 if n == 17 else 1_000 + n) for n in range(1, 102)]
    log += [*Claude.compaction(1), *(Claude.reply(f"b{n}", 50 + n) for n in range(185))]
    conversation = add_log(memory, log).conversation
    conversation.calls.filter(number=30).update(end="error")
    response = owner_client.get(f"/inspector/{conversation.pk}/")
    for line in (
        "All 286 calls",
        "Call 17: 99,999 tokens, reported; the largest of calls 17 to 20",
        "calls 29 to 32; 1 failed",
        "Call 101: 1,101 tokens",
        "Context compacted after call 101",
    ):
        assert line in words_on(response)
    marker = f'class="compaction-marker" href="/inspector/{conversation.pk}/compactions/'
    assert marker in response.text
    assert "Call 18: 1,018 tokens" in page_of(owner_client, conversation, "?call=17&zoom=1")
    assert "Call 17 of 17–20 99,999" in page_of(owner_client, conversation, "?view=table")


def test_an_estimated_call_looks_different(session, owner_client):
    record_call(session, [user("a")], reported=10)
    record_call(session, [user("b")])
    assert owner_client.get(f"/inspector/{session.pk}/").text.count("point-estimated") == 1


def test_a_categorys_heading_is_the_sum_of_its_rows_with_those_of_the_start(memory, owner_client):
    def skills(tokens):
        return Claude.line("attachment", attachment={"type": "skill_listing", "content": words(tokens)})

    log = [skills(400), Claude.reply("a", 9_000, []), skills(20), Claude.reply("b", 9_030)]
    page = page_of(owner_client, add_log(memory, log).conversation, "?category=skills")
    assert "Skills ~430 2 items, largest first About 400 of these tokens" in page

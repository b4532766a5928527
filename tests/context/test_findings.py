import pytest

from tests.support.requests import assistant, record_call, system, tool, tool_round, user, words

HISTORY = [user(words(2_000)), assistant("b"), user("c")]


def found(conversation):
    return [
        (each.kind, each.cause, each.part and each.part.text[:20]) for each in conversation.findings.all()
    ]


def test_a_history_that_only_grows_has_no_finding(chat):
    record_call(chat, HISTORY[:1], reported=2_100)
    record_call(chat, HISTORY, reported=2_110)
    assert found(chat) == []


@pytest.mark.parametrize(
    ("opening", "cause", "part"),
    [
        ([system("Tuesday"), system("Rules")], "changed", "Tuesday"),
        ([system("New"), system("Monday"), system("Rules")], "added", "New"),
        ([system("Rules")], "removed", "Monday"),
        ([system("Rules"), system("Monday")], "moved", "Rules"),
    ],
)
def test_the_part_that_broke_the_cache_is_named(chat, opening, cause, part):
    record_call(chat, [system("Monday"), system("Rules"), *HISTORY])
    record_call(chat, [*opening, *HISTORY])
    assert found(chat) == [("cache_break", cause, part)]


def test_reordered_tools_break_the_cache(chat):
    record_call(chat, HISTORY, tools=[tool("a"), tool("b")])
    record_call(chat, HISTORY, tools=[tool("b"), tool("a")])
    assert chat.findings.get().part.name == "b"


def test_compactions_and_other_threads_break_no_cache(chat):
    first = record_call(chat, HISTORY)
    record_call(chat, [user(words(3_000, "sub"))], purpose="subagent", thread="helper")
    chat.compactions.create(after_call=first.number)
    record_call(chat, [user("summary")])
    assert found(chat) == []


@pytest.mark.parametrize(
    ("window", "tokens", "count"), [(None, 10_000, 1), (None, 9_999, 0), (8_000, 800, 1)]
)
def test_an_oversized_tool_result_is_named_once(chat, window, tokens, count):
    messages = [user("a"), *tool_round("run_query", words(tokens))]
    record_call(chat, messages, window=window)
    record_call(chat, [*messages, user("b")], window=window)
    assert [(each.kind, each.part.name) for each in chat.findings.all()] == [
        ("oversized_result", "run_query")
    ] * count


@pytest.mark.parametrize(("reported", "count"), [(2_048, 1), (4_500, 0), (None, 0)])
def test_a_report_far_under_the_estimate_suggests_a_cut(chat, reported, count):
    record_call(chat, [user(words(6_000))], reported=reported)
    assert found(chat) == [("silent_cut", "", None)] * count


def test_a_report_that_stops_growing_suggests_a_cut(chat):
    record_call(chat, [user(words(4_000))], reported=4_096)
    record_call(chat, [user(words(4_000)), assistant(words(900))], reported=4_096)
    assert found(chat) == [("silent_cut", "", None)]

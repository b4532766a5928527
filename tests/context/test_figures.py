from memoryapp.context.figures import context_report, current_usage
from tests.support.requests import record_call, system, tool, user, words


def test_a_conversation_without_calls_is_not_measured(chat):
    usage = current_usage(chat)
    assert (usage.tokens, usage.basis, usage.percent) == (None, "unmeasured", None)


def test_what_estimates_do_not_explain_is_overhead(chat):
    record_call(chat, [system(words(1_200)), user(words(5_000))], reported=9_000)
    usage = current_usage(chat)
    assert (usage.tokens, usage.basis, usage.overhead, usage.excess) == (9_000, "reported", 2_800, 0)


def test_an_excess_of_estimates_is_shown_and_not_scaled_away(chat):
    record_call(chat, [user(words(1_000))], reported=900)
    usage = current_usage(chat)
    assert (usage.tokens, usage.estimates["messages"], usage.overhead, usage.excess) == (900, 1_000, 0, 100)


def test_an_unknown_window_gives_no_percentage(chat):
    record_call(chat, [user("hello")], reported=430_000)
    usage = current_usage(chat)
    assert (usage.tokens, usage.window, usage.percent, usage.free) == (430_000, None, None, None)


def test_cached_tokens_count_once(chat):
    record_call(chat, [user("hello")], reported=60_000, cached=58_000, window=100_000)
    assert current_usage(chat).percent == 60


def test_without_a_report_the_size_is_an_estimate_and_the_totals_are_unavailable(chat):
    record_call(chat, [user(words(250))], window=1_000)
    usage, report = current_usage(chat), context_report(chat)
    assert (usage.tokens, usage.basis, usage.percent, usage.overhead) == (250, "estimated", 25, None)
    assert (report["peak"], report["output_tokens"], report["occupancy"]) == (None, None, [None])


def test_after_a_compaction_the_size_is_unmeasured_or_an_estimate_until_the_next_call(chat):
    call = record_call(chat, [user("hello")], reported=140_000, window=200_000)
    compaction = chat.compactions.create(after_call=call.number)
    assert (current_usage(chat).tokens, current_usage(chat).basis) == (None, "unmeasured")

    compaction.post_tokens_estimate = 4_000
    compaction.save()
    assert (current_usage(chat).tokens, current_usage(chat).basis) == (4_000, "estimated")

    record_call(chat, [user("again")], reported=4_300)
    assert (current_usage(chat).tokens, current_usage(chat).basis) == (4_300, "reported")


def test_a_failed_compaction_leaves_the_size_alone(chat):
    call = record_call(chat, [user("hello")], reported=140_000)
    chat.compactions.create(after_call=call.number, state="failed")
    assert current_usage(chat).tokens == 140_000
    assert context_report(chat)["compactions"] == []


def test_sub_agent_calls_are_not_charged_to_the_main_window(chat):
    record_call(chat, [user("a")], reported=18_000)
    record_call(chat, [user("b")], reported=120_000, purpose="subagent", thread="helper")
    record_call(chat, [user("c")], reported=19_500)
    report = context_report(chat)
    assert (report["calls"], report["peak"], report["occupancy"]) == (2, 19_500, [18_000, 19_500])
    assert report["apart"]["subagent"]["peak"] == 120_000


def test_tools_count_under_their_own_categories(chat):
    record_call(chat, [user("hi")], tools=[tool("mcp__db__query", words(100)), tool("Skill", words(200))])
    estimates = current_usage(chat).estimates
    assert estimates["tools"] == 0
    assert 100 < estimates["mcp"] < 200 < estimates["skills"]

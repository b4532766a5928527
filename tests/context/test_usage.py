"""Cost, and usage across conversations."""

import re
from datetime import UTC, datetime

import genai_prices
import pytest

from memoryapp.context.figures import context_report
from memoryapp.context.logs.download import download_lines
from memoryapp.context.outline import prepare_outline
from memoryapp.context.prices import PriceList
from memoryapp.memory.projects import add_project
from tests.support.logs import Claude, Codex, OpenCode, add_log, at, figures_of
from tests.support.reading import words_on
from tests.support.requests import exchange, record_call, tool, tool_round, user, words
from tests.support.rest import Rest

OPUS = "claude-opus-4-5-20251101"


def opus(reply_id, fresh, read=0, written=0, hour=0, **fields):
    usage = {
        "cache_read_input_tokens": read,
        "cache_creation_input_tokens": written,
        "cache_creation": {"ephemeral_1h_input_tokens": hour},
    }
    return Claude.reply(
        reply_id, fresh, model=OPUS, usage=usage, **{"output": 200, "timestamp": at(0), **fields}
    )


def set_terms(client, model, **terms):
    return client.post(f"/inspector/model/?name={model}", terms, headers={"HX-Request": "true"})


def test_a_claude_log_costs_what_a_calculation_by_hand_gives(memory):
    log = [opus("a", 100, written=20_000, hour=8_000), opus("b", 50, read=20_000, written=1_000)]
    # For a million tokens: $5 in, $6.25 written, $10 written for an hour, $0.50 read and $25 out.
    by_hand = 150 * 5 + 13_000 * 6.25 + 8_000 * 10 + 20_000 * 0.5 + 400 * 25
    cost = figures_of(memory, log)["cost"]
    assert (cost["usd"], cost["unpriced_calls"]) == (pytest.approx(by_hand / 1e6), 0)


def test_a_codex_log_costs_what_a_calculation_by_hand_gives(memory):
    log = [Codex.meta(), Codex.line("turn_context", model="gpt-5.2-codex")]
    log += [Codex.count(9_000, 1, output=100), Codex.count(10_000, 2, cached=8_000, output=300)]
    # For a million tokens: $1.75 in, $0.175 read and $14 out.
    by_hand = 11_000 * 1.75 + 8_000 * 0.175 + 400 * 14
    assert figures_of(memory, log)["cost"]["usd"] == pytest.approx(by_hand / 1e6)


@pytest.mark.parametrize("model", ["claude-sonnet-4-5", "gemini-2.5-pro", "deepseek-chat"])
@pytest.mark.parametrize("size", [200_000, 200_001])
def test_tiers_and_dates_follow_the_price_library(memory, model, size):
    moment = datetime(2026, 3, 1, 20, tzinfo=UTC)
    listed = genai_prices.calc_price(
        genai_prices.Usage(input_tokens=size), model, genai_request_timestamp=moment
    )
    assert PriceList(memory.pk).rates(model, moment, size).input * size / 1e6 == pytest.approx(
        float(listed.total_price)
    )


@pytest.mark.parametrize(
    ("model", "is_priced"), [("anthropic/claude-sonnet-4.5", True), ("deepseek-r1:8b", False)]
)
def test_a_relays_name_has_a_price_and_a_local_model_has_none(memory, model, is_priced):
    assert bool(PriceList(memory.pk).rates(model, datetime.now(UTC), 1)) == is_priced


def test_an_unknown_model_is_unpriced_until_the_user_gives_its_price(memory, outsider, owner_client, api):
    reply = OpenCode.reply(1_000, read=2_000, modelID="pickle")
    reply["parts"][1]["tokens"]["reasoning"] = 90
    conversation = add_log(memory, OpenCode.export([reply])).conversation
    assert (context_report(conversation)["cost"]["usd"], api.get("/usage").json()["total"]["usd"]) == (
        None,
        None,
    )
    assert "No price is known for pickle" in words_on(owner_client.get(f"/inspector/{conversation.pk}/"))
    for wrong in (
        {"input_price": 1},
        {"input_price": -1, "output_price": 1},
        {"input_price": "nan", "output_price": 1},
    ):
        assert "field-error" in set_terms(owner_client, "pickle", **wrong).text

    set_terms(owner_client, "pickle", input_price=2, output_price=10, cache_read_price=1)
    assert context_report(conversation)["cost"]["usd"] == api.get("/usage").json()["total"]["usd"] == 0.005
    assert figures_of(outsider, OpenCode.export([reply]))["cost"]["unpriced_calls"] == 1
    set_terms(owner_client, "pickle")
    assert api.get("/usage").json()["total"]["unpriced_calls"] == 1


def test_a_call_without_usage_is_named_as_such(session, owner_client):
    record_call(session, [user("a")], model=OPUS)
    cost = context_report(session)["cost"]
    expected = {"usd": None, "unpriced_calls": 1, "unreported_calls": 1, "unpriced_models": []}
    assert expected.items() <= cost.items()
    page = words_on(owner_client.get("/inspector/usage/"))
    assert ("No usage was reported" in page, "npriced" in page) == (True, False)


@pytest.mark.parametrize(
    ("trigger", "size", "stands"),
    [("auto", 167_000, False), ("manual", 167_000, True), ("auto", 900_000, True)],
)
def test_an_early_automatic_compaction_contradicts_the_published_window(
    memory, owner_client, trigger, size, stands
):
    boundary = Claude.line(
        "system", subtype="compact_boundary", compactMetadata={"trigger": trigger, "preTokens": size}
    )
    before, after = (Claude.reply(name, 100_000, model="claude-opus-4-6") for name in "ab")
    page = words_on(
        owner_client.get(f"/inspector/{add_log(memory, [before, boundary, after]).conversation.pk}/")
    )
    assert ("of 1,000,000" in page, "Compacts near 167,000" in page) == (stands, not stands)


def test_a_day_a_project_or_a_branch_opens_its_conversations_the_costliest_first(memory, owner_client):
    kiln = add_project(memory=memory, name="Kiln", path="/srv/kiln")
    for name, size, day, folder in (
        ("Small", 1, 1, "kiln"),
        ("Large", 90, 1, "loom"),
        ("Later", 40, 2, "kiln"),
    ):
        fields = {"sessionId": name, "cwd": f"/srv/{folder}", "timestamp": f"2026-03-0{day}T10:00:00Z"}
        add_log(
            memory, [Claude.user(f"{name} job", **fields), opus(name, size * 1_000, gitBranch=name, **fields)]
        )

    def listed(query):
        page = owner_client.get(f"/inspector/usage/?{query}")
        return re.findall(r'costly-title" href="[^"]+turn=1#turn-1">(\w+)', page.text)

    assert listed("") == listed("since=soon&conversations=x") == ["Large", "Later", "Small"]
    assert listed("since=2026-03-01&until=2026-03-01") == ["Large", "Small"]
    assert listed(f"project={kiln.pk}") == ["Later", "Small"]
    assert listed("project=/srv/loom") == listed("branch=Large") == ["Large"]
    assert listed("project=%00") == listed("since=0001-01-01&until=0001-01-01") == []
    assert len(listed("since=0001-01-01&until=9999-12-31")) == 3
    page = words_on(owner_client.get("/inspector/?order=cost"))
    assert page.index("Large job") < page.index("Later job") < page.index("Small job")


def test_a_cheaper_projects_costliest_conversation_is_on_the_first_page(memory, owner_client):
    for size, folder in enumerate(["loom"] * 2 + ["kiln"] * 6, start=1):
        fields = {"sessionId": f"s{size}", "cwd": f"/srv/{folder}", "timestamp": at(0)}
        add_log(memory, [Claude.user(f"Job{size}", **fields), opus(f"r{size}", size * 1_000, **fields)])

    page = owner_client.get("/inspector/usage/")

    assert re.findall(r'costly-title" href="[^"]+turn=1#turn-1">Job(\d)', page.text) == list("876542")
    assert re.search("other projects Job2 .*? · loom Costliest turn", words_on(page))
    assert set(re.findall(r"Job\d", owner_client.get("/inspector/?q=loom").text)) == {"Job1", "Job2"}


def test_a_large_result_has_the_size_that_its_row_in_the_trajectory_has(memory, owner_client):
    """The first log kept little of a result that grew the window by 30,000 tokens. Its fork has it too."""
    log = [Claude.user("Read it"), *Claude.tool_round("a", 1_000, "cut short"), Claude.reply("b", 31_000)]
    for session_id in ("parent", "fork"):
        add_log(memory, [line | {"sessionId": session_id} for line in log])
    # No call has carried these, so they are estimated.
    for number in range(9):
        log = [
            Claude.user("Search"),
            *Claude.tool_round(f"g{number}", 10, "word " * (2_000 + number), "Grep"),
        ]
        add_log(memory, [line | {"sessionId": f"s{number}"} for line in log])
    for conversation in memory.conversations.all():
        prepare_outline(conversation.pk)

    page = owner_client.get("/inspector/usage/").text
    listed = re.findall(r'href="([^"]+\?record=\d+)#.*\s+<span class="figure">([~\d,]+)<', page)

    assert [size[:3] for _, size in listed] == ["30,", *["~2,"] * 7]
    for address, size in listed[:2]:
        assert f"a.txt {size} tokens" in words_on(owner_client.get(address))


def test_a_download_keeps_its_project_and_branch(memory, outsider):
    theirs = add_project(memory=outsider, name="Kiln", path="/srv/kiln")
    conversation = add_log(memory, [opus("a", 1, cwd="/srv/kiln", gitBranch="glaze")]).conversation
    copy = add_log(outsider, "".join(download_lines(conversation)).encode()).conversation
    assert (copy.project, copy.calls.get().branch) == (theirs, "glaze")


def test_a_published_window_stands_in_until_a_call_exceeds_it(memory, owner_client):
    conversation = add_log(memory, [opus("a", 50_000)]).conversation
    address = f"/inspector/{conversation.pk}/?at=1"
    assert "of 200,000 tokens · 25% Reported Published window" in words_on(owner_client.get(address))
    assert context_report(conversation)["context_window"] is None
    add_log(memory, [opus("a", 50_000), opus("b", 250_000)])
    assert "50,000 tokens · window unknown" in words_on(owner_client.get(address))
    set_terms(owner_client, OPUS, window=500_000)
    assert "of 500,000 tokens · 10% Reported Window set by you" in words_on(owner_client.get(address))


def test_usage_equals_the_sum_over_conversations_in_every_grouping(memory, outsider, session, api):
    add_project(memory=memory, name="Kiln", path="/srv/kiln")
    later = {"timestamp": "2026-03-02T10:00:00Z", "sessionId": "s2", "isSidechain": True}
    add_log(memory, [opus("a", 100, read=900, sessionId="s2", cwd="/srv/kiln"), opus("b", 300, **later)])
    add_log(memory, [Codex.meta(id="s3", cwd="/srv/loom"), Codex.count(5_000, 1)])
    add_log(outsider, [opus("z", 77)])
    api.get("/usage")
    exchange(session, [user("hi")], "ho", reported=20)
    reports = [context_report(each) for each in memory.conversations.all()]
    threads = [thread for report in reports for thread in (report, *report["apart"].values())]
    for by in ("day", "project", "branch", "conversation", "model", "agent"):
        items = api.get("/usage", by=by).json()["items"]
        for name in ("calls", "input_tokens", "cached_tokens", "output_tokens"):
            assert sum(item[name] for item in items) == sum(thread[name] or 0 for thread in threads)
    by_project = api.get("/usage", by="project").json()["items"]
    assert [(each["name"], each["input_tokens"]) for each in by_project] == [
        ("Kiln", 1_300),
        ("/srv/loom", 5_000),
        ("No project", 20),
    ]
    assert api.get("/usage", since="2026-03-02", until="2026-03-02").json()["total"]["input_tokens"] == 300


def test_forks_count_once_whichever_is_deleted(memory, api):
    def tokens():
        return api.get("/usage").json()["total"]["input_tokens"]

    parent = add_log(memory, [opus("a", 100)]).conversation
    assert tokens() == 100
    add_log(memory, [opus("a", 100, sessionId="fork"), opus("b", 20, sessionId="fork")])
    add_log(memory, [opus("a", 100, sessionId="twin"), opus("c", 3, sessionId="twin")])
    replaying = [
        Codex.meta(id="x", forked_from_id="y"),
        Codex.event("task_started", started_at=1_700_000_000),
    ]
    add_log(memory, [*replaying, Codex.count(9_000, 1)])
    assert tokens() == 123
    parent.delete()
    assert tokens() == 123


def test_a_sub_agents_log_does_not_double_what_the_gateway_saw(memory, session, api):
    exchange(session, [user("hi")], "ho", reported=100, reply_id="a", purpose="subagent", thread="helper")
    add_log(memory, [opus("a", 100, isSidechain=True, agentId="helper")])
    assert (memory.conversations.count(), api.get("/usage").json()["total"]["calls"]) == (2, 1)


def test_the_page_names_broken_caches_large_results_and_what_is_never_used(memory, session, owner_client):
    tools = [tool("mcp__db__query"), tool("mcp__mail__send", words(500))]
    exchange(
        session, [user("a"), *tool_round("mcp__db__query", words(7_000))], "ok", tools=tools, reported=8_000
    )
    skills = {"type": "skill_listing", "content": "- deploy: Ships it\n- glaze: Mixes a glaze"}
    use = {"type": "tool_use", "id": "u", "name": "Skill", "input": {"skill": "deploy"}}
    log = [
        Claude.line("attachment", attachment=skills),
        opus("a", 1, read=100_000, sessionId="s2", content=[use]),
    ]
    add_log(memory, [*log, opus("b", 1, written=100_000, sessionId="s2", timestamp=at(900))])
    page = words_on(owner_client.get("/inspector/usage/?period=all"))
    # 100,001 tokens were written at $6.25 a million, where reading them costs $0.50.
    for line in ("Broken caches ~$0.58 extra, in 1 call", "~7,001", "MCP server mail", "Skill glaze"):
        assert line in page
    assert ("MCP server db" in page, "Skill deploy" in page) == (False, False)
    assert "mcp__db__query result" in words_on(
        owner_client.get(f"/inspector/{session.pk}/?part=5&category=messages")
    )


def test_memorys_share_is_of_the_tokens_in(session, owner_client):
    record_call(session, [user("a")], reported=1_000)
    session.calls.update(estimates={"memory": 25})
    assert "Memory’s share ~2.5%" in words_on(owner_client.get("/inspector/usage/"))


def test_usage_and_search_refuse_agents_and_bad_input(memory, api):
    assert {Rest(memory, "main", "Coder").get(path, q="a").status_code for path in ("/usage", "/search")} == {
        403
    }
    for query in ({"by": "moon"}, {"since": "soon"}, {"since": "2026-03-02", "until": "2026-03-01"}):
        assert api.get("/usage", **query).status_code == 422
    for query in ({}, {"q": " "}, {"q": "x" * 501}):
        assert api.get("/search", **query).status_code == 422
    assert api.get("/usage").json()["items"] == []

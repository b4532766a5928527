"""Every billed pass counts, at its own model's and speed's price, whichever way it came in."""

import json
from itertools import combinations_with_replacement

import pytest
from django.utils import timezone

from memoryapp.api.hooks.logs import read_followed_logs
from memoryapp.context.exchanges import begin_exchange, end_exchange
from memoryapp.context.figures import context_report
from memoryapp.context.logs.download import download_lines
from memoryapp.context.prices import set_terms
from memoryapp.formats.wire.reading import read_reply
from memoryapp.models import HookSession, ModelConnection, Way
from tests.support.chats import Chat
from tests.support.logs import Claude, Codex, OpenCode, add_log, at, figures_of, jsonl
from tests.support.model_server import Answer, Raw
from tests.support.reading import words_on

SONNET, OPUS = "claude-sonnet-4-6", "claude-opus-5-6"
ADVISED = {
    "input_tokens": 30_000,
    "output_tokens": 300,
    "iterations": [
        {"type": "message", "input_tokens": 14_000, "output_tokens": 100},
        {"type": "advisor_message", "model": OPUS, "input_tokens": 50_000, "output_tokens": 2_000},
        {"type": "message", "input_tokens": 16_000, "output_tokens": 200},
    ],
}
# For a million tokens, Sonnet costs $3 in and $15 out, and Opus $4 and $20.
ADVISED_USD = (30_000 * 3 + 300 * 15 + 50_000 * 4 + 2_000 * 20) / 1e6
PLAIN = {"input_tokens": 100_000, "output_tokens": 1_000}
COMPACTED = {"type": "compaction", "input_tokens": 150_000, "output_tokens": 2_000}
BILLS = [
    (SONNET, ADVISED, ADVISED_USD),
    (OPUS, PLAIN, 0.42),
    (OPUS, PLAIN | {"speed": "fast"}, 0.84),
    ("claude-opus-4-7", PLAIN | {"speed": "fast"}, 3.15),
    (SONNET, PLAIN | {"server_tool_use": {"web_search_requests": 3}}, 0.345),
    (SONNET, PLAIN | {"iterations": [COMPACTED, PLAIN | {"type": "message"}]}, 0.795),
    (f"{OPUS}[1m]", PLAIN, 0.42),
    # Bedrock's regional service costs a tenth more.
    ("us.anthropic.claude-sonnet-4-5-20250929-v1:0", PLAIN, 0.3465),
    ("global.anthropic.claude-sonnet-4-5-20250929-v1:0", PLAIN, 0.315),
    ("anthropic/claude-sonnet-4.5:nitro", PLAIN, 0.315),
    ("anthropic/claude-sonnet-4.5:free", PLAIN, 0),
    ("deepseek/deepseek-r1:free", PLAIN, 0),
    ("deepseek-r1", PLAIN, None),
    ("kimi-k2:q4_K_M", PLAIN, None),
    ("ollama/command-r", PLAIN, None),
    (SONNET, PLAIN | {"speed": "fast"}, None),
]


def logged(model, usage, reply_id="msg-1", **fields):
    return Claude.reply(reply_id, 0, model=model, usage=usage, timestamp=at(0), **fields)


def request(session, model, api="anthropic"):
    return begin_exchange(conversation=session, api=api, body={"model": model, "messages": []})


def answer(call, api="anthropic", **reply):
    end_exchange(call=call, reply=read_reply(api, json.dumps({"stop_reason": "end_turn", **reply}).encode()))


def usd(conversation):
    return context_report(conversation)["cost"]["usd"]


def events(*chunks):
    return Raw("".join(f"data: {json.dumps(chunk)}\n\n" for chunk in chunks).encode() + b"data: [DONE]\n\n")


@pytest.mark.parametrize(("model", "usage", "expected"), BILLS)
def test_a_log_the_gateway_and_usage_give_the_same_bill(memory, session, api, model, usage, expected):
    answer(request(session, model), id="msg-1", usage=usage)
    alone = add_log(memory, [logged(model, usage, "msg-2", sessionId="other")]).conversation
    assert [usd(session), usd(alone)] == pytest.approx([expected, expected])
    add_log(memory, [logged(model, usage)])
    assert api.get("/usage").json()["total"]["usd"] == pytest.approx(expected and 2 * expected)


def test_the_parts_add_up_and_the_last_pass_fills_the_window(memory, owner_client):
    early = logged(SONNET, {"input_tokens": 14_000, "output_tokens": 1})
    add_log(memory, [early])
    report = figures_of(memory, [early, logged(SONNET, ADVISED), early])
    parts = report["cost"]["parts"]
    assert (report["occupancy"], sum(part["usd"] for part in parts)) == ([16_000], pytest.approx(ADVISED_USD))
    assert f"Input {OPUS} 50,000 $0.20" in words_on(owner_client.get(f"/inspector/{report['id']}/"))


def test_usage_gives_an_advisors_share_to_its_own_model(memory, api):
    add_log(memory, [logged(SONNET, ADVISED)])
    rows = api.get("/usage", by="model").json()["items"]
    assert [(row["name"], row["calls"], row["input_tokens"], row["usd"]) for row in rows] == [
        (OPUS, 0, 50_000, 0.24),
        (SONNET, 1, 30_000, 0.0945),
    ]


def test_what_an_earlier_release_recorded_is_marked_and_corrected_from_its_log(
    memory, owner_client, api, monkeypatch
):
    log = [
        Claude.user("Hello"),
        logged(OPUS, PLAIN | {"speed": "fast", "cache_creation_input_tokens": 9_000}),
    ]
    with monkeypatch.context() as earlier:
        earlier.setattr("memoryapp.context.logs.importing.READING", b"")
        conversation = add_log(memory, log).conversation
    conversation.calls.update(passes=None, cache_write_tokens=None)
    pages = [f"/inspector/{conversation.pk}/", "/inspector/usage/"]
    assert all("May be too low" in owner_client.get(page).text for page in pages)

    assert add_log(memory, log).new_calls == 0
    assert usd(conversation) == api.get("/usage").json()["total"]["usd"] == 0.93
    assert not any("May be too low" in owner_client.get(page).text for page in pages)
    assert conversation.records.count() == 2


def test_a_download_costs_what_its_original_does(memory, outsider):
    original = add_log(memory, [logged(SONNET, ADVISED), logged(OPUS, PLAIN | {"speed": "fast"}, "b")])
    cost = figures_of(outsider, "".join(download_lines(original.conversation)).encode())["cost"]
    assert (cost["usd"], cost["outdated_calls"]) == (pytest.approx(ADVISED_USD + 0.84), 0)


@pytest.mark.parametrize("ids", [("a", "b"), ("", ""), ("same", "same")])
@pytest.mark.parametrize("read_at", list(combinations_with_replacement(range(5), 2)))
def test_two_equal_calls_stay_two_whenever_their_log_is_read(memory, session, read_at, ids):
    """The gateway records in four steps, and the log is read after the first call and after the second."""
    log, calls = [Codex.meta()], []
    for step in range(5):
        for number in (number for number, when in enumerate(read_at) if when == step):
            log.append(Codex.line("token_usage_record", response_id=ids[number], usage=PLAIN))
            log.append(Codex.count(100_000, number + 1) | {"timestamp": timezone.now().isoformat()})
            add_log(memory, log)
        if step in (0, 2):
            calls.append(request(session, "m"))
        elif step in (1, 3):
            answer(calls[-1], id=ids[step // 2], usage=PLAIN)
    assert list(session.calls.values_list("is_exact", "seen_by")) == [(True, Way.LOG | Way.REQUEST)] * 2


def test_an_advisor_without_a_price_is_named_until_it_is_given_one(memory):
    usage = json.loads(json.dumps(ADVISED).replace(OPUS, "oracle"))
    cost = figures_of(memory, [logged(SONNET, usage)])["cost"]
    assert (cost["usd"], cost["unpriced_calls"], cost["unpriced_models"]) == (0.0945, 1, ["oracle"])
    set_terms(memory=memory, model="oracle", input_price=4, output_price=20)
    assert usd(memory.conversations.get()) == pytest.approx(ADVISED_USD)


def test_speed_costs_more_at_the_users_own_price_too(memory):
    set_terms(memory=memory, model=OPUS, input_price=1, output_price=0)
    assert figures_of(memory, [logged(OPUS, PLAIN | {"speed": "fast"})])["cost"]["usd"] == 0.2


@pytest.mark.parametrize(
    "odd", [7, [None, "x"], [{"type": [], "model": {}, "speed": [], "input_tokens": -1}]]
)
def test_passes_that_make_no_sense_leave_the_totals(memory, odd):
    assert (
        figures_of(memory, [logged(OPUS, PLAIN | {"iterations": odd, "speed": odd})])["cost"]["usd"] == 0.42
    )


def test_openais_priority_service_costs_more_in_a_log_and_the_gateway(memory, session):
    answer(request(session, "gpt-5", "responses"), "responses", usage=PLAIN, service_tier="priority")
    log = [Codex.meta(id="other"), Codex.line("turn_context", model="gpt-5", service_tier="priority")]
    in_log = figures_of(memory, [*log, Codex.count(100_000, 1, output=1_000)])["cost"]["usd"]
    assert in_log == usd(session) == 0.27


def test_geminis_thinking_is_billed_as_output(memory, session, model_server):
    usage = {"prompt_tokens": 1_000, "completion_tokens": 50, "total_tokens": 5_050}
    answer(request(session, "gemini-2.5-pro", "openai"), "openai", usage=usage)
    set_terms(memory=memory, model="gemini-2.5-pro", input_price=1, output_price=10)
    assert usd(session) == pytest.approx((1_000 + 4_050 * 10) / 1e6)
    model_server.connect(memory)
    choice = {"index": 0, "delta": {"content": "Yes."}, "finish_reason": "stop"}
    model_server.script(events({"choices": [choice], "usage": usage}))
    assert Chat(memory).say("Well?").conversation.calls.get().output_tokens == 4_050


def test_a_model_on_ones_own_server_is_not_given_its_makers_price(memory, model_server):
    log = OpenCode.export([OpenCode.reply(1_000, modelID="command-r", providerID="ollama")])
    assert figures_of(memory, log)["cost"]["usd"] is None
    model_server.connect(memory)
    ModelConnection.objects.update(model="command-r", preset="lm-studio")
    model_server.script(Answer("Yes."))
    cost = context_report(Chat(memory).say("Well?").conversation)["cost"]
    assert (cost["usd"], cost["unpriced_models"]) == (None, ["command-r"])


def test_a_workflows_agents_are_followed_and_counted(memory, session, api, tmp_path):
    log = tmp_path / "session-1.jsonl"
    log.write_bytes(jsonl([logged(SONNET, PLAIN)]))
    workflow = tmp_path / "session-1" / "subagents" / "workflows" / "wf_1"
    workflow.mkdir(parents=True)
    (workflow / "journal.jsonl").write_bytes(jsonl([{"type": "started", "agentId": "a"}]))
    worker = logged(SONNET, PLAIN, "msg-2", isSidechain=True, agentId="a")
    (workflow / "agent-a.jsonl").write_bytes(jsonl([worker]))
    HookSession.objects.create(conversation=session, log_path=str(log), follow_until=at(0))
    read_followed_logs()
    assert api.get("/usage").json()["total"]["usd"] == 0.63


def test_the_cause_that_openrouter_passes_on_is_shown(memory, session, model_server):
    raw = json.dumps({"error": {"message": "Images are not accepted."}})
    error = {"message": "Provider returned error", "code": 400, "metadata": {"raw": raw}}
    answer(request(session, "m", "openai"), "openai", error=error)
    assert session.calls.get().error == "Provider returned error: Images are not accepted."
    model_server.connect(memory)
    model_server.script(Raw(json.dumps({"error": error}).encode(), 400, {"Content-Type": "application/json"}))
    assert "Images are not accepted." in Chat(memory).say("Well?").conversation.calls.get().error

"""Logs that are damaged, have grown, or were seen in other ways too."""

import json

import pytest
import zstandard
from hypothesis import given, settings
from hypothesis import strategies as st

from memoryapp.clients import logs
from memoryapp.context.figures import context_report
from memoryapp.context.logs import importing
from memoryapp.context.merging import record_compaction
from memoryapp.context.records import append_record
from memoryapp.conversations.session_logs import add_session_log
from memoryapp.errors import Code
from memoryapp.formats.sessions import items
from tests.support.logs import Claude, Codex, OpenCode, add_log, at, figures_of, jsonl
from tests.support.refusals import refused
from tests.support.requests import exchange, request_text, user

LOG = [
    Claude.user("Café, please", timestamp=at(0)),
    Claude.reply("a", 100, "Looking.", output=1),
    *Claude.tool_round("a", 100, "contents"),
    Claude.reply("b", 200, "Done.", stop="end_turn"),
    Claude.user("again"),
    Claude.reply("c", 300, "Done.", stop="end_turn"),
    *Claude.compaction(310),
    Claude.user("again"),
    Claude.reply("d", 50, "Done.", stop="end_turn"),
]


def everything(conversation):
    report = context_report(conversation)
    records = list(conversation.records.values_list("kind", "text", "is_final"))
    return report | {"id": None}, records, [request_text(call) for call in conversation.calls.all()]


@pytest.mark.parametrize(
    "content", [b"Dear diary", b'{"notes": []}', b"\x89PNG\r\n\x1a\n\x00", b"[1]\n", b'{"info": {}}']
)
def test_a_file_that_is_no_log_is_refused_and_leaves_nothing(memory, content):
    with refused(Code.INVALID, "log.jsonl is not a session log"):
        add_log(memory, content)
    assert not memory.conversations.exists()


def test_an_empty_missing_or_oversized_file_is_named_as_such(memory, tmp_path):
    path = tmp_path / "big.jsonl"
    with refused(Code.INVALID, "No such file"):
        add_session_log(memory=memory, source=path)
    with path.open("wb") as file:
        with refused(Code.INVALID, "is empty"):
            add_session_log(memory=memory, source=path)
        file.truncate(logs.LOG_BYTES + 1)
    with refused(Code.TOO_LARGE, "at most 1 GB"):
        add_session_log(memory=memory, source=path)


def test_a_damaged_or_unknown_line_is_reported_and_kept_and_the_rest_opens(memory):
    cut = json.dumps(Claude.reply("b", 200))[:60]
    log = [
        Claude.reply("a", 100),
        "",
        cut,
        {"type": "hologram", "content": "glow"},
        "[" * 100_000,
        Claude.reply("c", 300),
    ]
    report = figures_of(memory, log)
    assert report["occupancy"] == [100, 300]
    assert [problem["line"] for problem in report["problems"]] == [3, 4, 5]
    unknown = memory.conversations.get().records.filter(kind="unknown")
    assert [record.text for record in unknown][:2] == [cut, '{"type": "hologram", "content": "glow"}']


def test_an_overlong_line_costs_that_line_alone(memory, monkeypatch):
    monkeypatch.setattr(items, "ITEM_LENGTH", 1_000)
    report = figures_of(memory, [Claude.reply("a", 100), Claude.user("x" * 5_000), Claude.reply("b", 200)])
    assert report["occupancy"] == [100, 200]
    assert report["problems"] == [{"line": 2, "reason": "Longer than 1,000 characters"}]


@pytest.mark.parametrize("indent", [None, 2])
@pytest.mark.parametrize("chunk", [7, 1 << 20])
def test_a_damaged_opencode_message_costs_that_message_alone(memory, monkeypatch, indent, chunk):
    monkeypatch.setattr("memoryapp.clients.opencode.export.CHUNK_LENGTH", chunk)
    export = OpenCode.export([OpenCode.reply(size) for size in (100, 222, 300, 400)], indent)
    report = figures_of(memory, export.replace(b"222", b"2?2")[:-60])
    assert (report["occupancy"], report["problem_count"]) == ([100, 300], 2)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "cp1252"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_any_usual_encoding_and_line_end_reads_the_same(memory, encoding, line_end):
    text = line_end.join(json.dumps(line, ensure_ascii=False) for line in LOG)
    report = figures_of(memory, text.encode(encoding))
    assert (report["occupancy"], report["problems"]) == ([100, 200, 300, 50], [])
    assert memory.conversations.get().title == "Café, please"


def test_broken_text_opens_and_is_saved(memory):
    broken = "half \ud83d and \x00"
    log = [Claude.user(broken, sessionId=broken), *Claude.tool_round(broken, 9, broken, name=broken)]
    log += [Claude.reply("b", 9, model=broken, isSidechain=True, agentId=broken), {"type": broken}]
    conversation = add_log(memory, [*log, *Claude.compaction(9, broken)]).conversation
    assert (
        conversation.records.first().text
        == conversation.compactions.get().summary
        == "half \ufffd and \ufffd"
    )


def places(value, path=()):
    children = (
        value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ()
    )
    return [path, *(place for key, child in children for place in places(child, (*path, key)))]


SAMPLES = {
    "claude": [
        *LOG,
        Claude.line("attachment", attachment={"type": "nested_memory", "content": {"content": "x"}}),
    ],
    "codex": [
        Codex.meta(forked_from_id="p", base_instructions={"text": "x"}),
        Codex.event("task_started", started_at=5, turn_id="x"),
        Codex.message("user", "hi"),
        Codex.count(9, 9),
        Codex.line("compacted", message="x", replacement_history=[{"type": "compaction"}]),
    ],
    "opencode": [OpenCode.user("hi", {"type": "tool", "state": {"status": "error"}}), OpenCode.reply(9)],
}


@pytest.mark.slow
@pytest.mark.parametrize("client", SAMPLES)
@given(data=st.data())
@settings(max_examples=40)
def test_a_field_of_the_wrong_type_never_stops_the_reading(memory, client, data):
    log = json.loads(json.dumps(SAMPLES[client]))
    for _ in range(3):
        *path, key = data.draw(st.sampled_from(places(log)[1:]))
        holder = log
        for step in path:
            holder = holder[step]
        holder[key] = data.draw(
            st.sampled_from([None, True, -1, 1e400, 10**30, "x", [], [[]], {}, {"type": []}])
        )
    last = {"claude": Claude.reply("z", 77), "codex": Codex.count(77, 77), "opencode": OpenCode.reply(77)}[
        client
    ]
    memory.conversations.all().delete()
    add_log(memory, OpenCode.export([*log, last]) if client == "opencode" else [*log, last])
    assert memory.conversations.get().calls.last().input_tokens == 77


@pytest.mark.slow
@given(cuts=st.lists(st.integers(len(jsonl(LOG[:1])), len(jsonl(LOG))), max_size=4), batch=st.integers(1, 9))
@settings(max_examples=20)
def test_a_log_read_as_it_grows_equals_the_log_read_at_once(memory, outsider, monkeypatch, cuts, batch):
    memory.conversations.all().delete()
    whole = everything(add_log(outsider, LOG).conversation)
    monkeypatch.setattr(importing, "BATCH_STEPS", batch)
    for cut in sorted(cuts):
        add_log(memory, jsonl(LOG)[:cut])
    imported = add_log(memory, LOG)
    assert (everything(imported.conversation), imported.problems.count) == (whole, 0)


def test_reading_again_adds_nothing_and_an_older_copy_loses_nothing(memory):
    conversation = add_log(memory, LOG).conversation
    before = everything(conversation)
    assert add_log(memory, LOG).new_items == 0
    assert figures_of(memory, LOG[:5])["occupancy"] == [100, 200]
    assert everything(conversation) == before
    assert figures_of(memory, LOG)["occupancy"] == [100, 200, 300, 50]
    assert everything(conversation) == before


def test_a_repaired_log_puts_the_missing_call_in_its_place(memory):
    add_log(memory, [*LOG[:4], "{damaged", *LOG[5:]])
    report = figures_of(memory, LOG)
    assert (report["occupancy"], report["problems"]) == ([100, 200, 300, 50], [])
    assert report["compactions"][0]["after_call"] == 3


def test_two_readers_of_one_log_add_each_line_once(memory, outsider, monkeypatch):
    monkeypatch.setattr(importing, "BATCH_STEPS", 3)
    overtaken = []
    add_log(memory, LOG, on_progress=lambda _: overtaken or overtaken.append(add_log(memory, LOG)))
    assert overtaken[0].new_calls > 0
    assert everything(memory.conversations.get()) == everything(add_log(outsider, LOG).conversation)


def test_a_session_seen_by_hooks_gateway_and_log_is_one_conversation(memory, session):
    append_record(conversation=session, kind="user", text="again")
    exchange(session, [user("again")], "Done.", reported=300, reply_id="c")
    append_record(conversation=session, kind="assistant", text="Done.", is_final=True)
    record_compaction(conversation=session)

    add_log(memory, LOG)
    assert memory.conversations.get() == session
    report = context_report(session)
    assert report["occupancy"] == [100, 200, 300, 50]
    assert [(each["pre_tokens"], each["after_call"]) for each in report["compactions"]] == [(310, 3)]
    assert [call.is_exact for call in session.calls.all()] == [False, False, True, False]
    in_order = session.records.order_by("created_at").filter(kind__in=["user", "compaction"])
    assert [record.text for record in in_order] == ["Café, please", "again", "", "again"]
    assert session.records.filter(text="Done.").count() == 3


def test_a_log_without_reply_ids_finds_the_gateways_calls_by_their_size(memory, session):
    for size in (100, 100):
        exchange(session, [user("hi")], "ho", reported=size)
    add_log(memory, [Codex.meta(), Codex.count(100, 1), Codex.count(100, 2), Codex.count(100, 3)])
    assert [call.is_exact for call in session.calls.all()] == [True, True, False]


def test_a_notice_that_the_log_wraps_and_the_request_does_not_is_one_record(memory, session):
    notice = "Today's date is 1 March."
    exchange(session, [user("hi"), {"role": "system", "content": notice}], "ho")
    rendered = [{"content": f"<system-reminder>\n{notice}\n</system-reminder>"}]
    add_log(
        memory, [Claude.user("hi"), Claude.line("attachment", attachment={"type": "date"}, rendered=rendered)]
    )
    assert session.records.get(kind="injection").text == notice


@pytest.mark.parametrize("start", [Claude.reply("a", 9), Codex.count(9, 9)])
def test_a_new_kind_of_line_without_content_is_kept_and_is_no_problem(memory, start):
    lines = [{"type": "hologram", "glow": 1}, {"type": "weather", "payload": {"is_fine": True}}]
    assert figures_of(memory, [start, *lines])["problems"] == []
    assert memory.conversations.get().records.filter(kind="unknown").count() == 2


def test_a_compressed_log_reads_the_same(memory, outsider):
    packed = zstandard.compress(jsonl(LOG[:3])) + zstandard.compress(jsonl(LOG[3:]))
    assert everything(add_log(memory, packed).conversation) == everything(add_log(outsider, LOG).conversation)


def test_a_compressed_log_that_is_damaged_or_too_large_is_named_as_such(memory, monkeypatch):
    packed = zstandard.compress(jsonl(LOG))
    for damaged in (packed[:40], packed[:4] + b"\xff" * 40):
        with refused(Code.INVALID, "damaged or cut short"):
            add_log(memory, damaged)
    monkeypatch.setattr(logs, "LOG_BYTES", len(packed))
    with refused(Code.TOO_LARGE, "unpacks to more than"):
        add_log(memory, packed)


@pytest.mark.parametrize("gap", [0, 20_000])
def test_a_stray_byte_leaves_the_other_accents_alone(memory, gap):
    log = [Claude.user("stray ? " + "x" * gap), Claude.user("Café à Genève, 東京")]
    content = "\n".join(json.dumps(line, ensure_ascii=False) for line in log).encode()
    conversation = add_log(memory, content.replace(b"?", b"\xff")).conversation
    assert conversation.records.last().text == "Café à Genève, 東京"


def test_a_relays_calls_seen_by_the_gateway_and_the_log_count_once(memory, session):
    for size in (100, 200, 300):
        exchange(session, [user("hi")], "ho", reported=size, reply_id="relay")
    log = [line for size in (100, 200, 300) for line in (Claude.user("hi"), Claude.reply("relay", size))]
    add_log(memory, log[:4])
    add_log(memory, [*log, log[-1]])
    assert context_report(session)["occupancy"] == [100, 200, 300]


@pytest.mark.parametrize(
    "log",
    [[Claude.reply("a", "n/a")], [Codex.count("n/a", 1)], OpenCode.export([OpenCode.reply(5, read=-1)])],
    ids=["claude", "codex", "opencode"],
)
def test_a_figure_that_is_no_count_is_reported(memory, log):
    (problem,) = figures_of(memory, log)["problems"]
    assert "is not a count of tokens" in problem["reason"]


def test_a_status_line_shown_to_the_user_is_not_counted_as_context(memory):
    status = {"type": "hook_system_message", "content": "memoryapp: Recalled 4 notes."}
    add_log(memory, [Claude.user("hi"), Claude.line("attachment", attachment=status)])
    assert [record.text for record in memory.conversations.get().records.all()] == ["hi"]

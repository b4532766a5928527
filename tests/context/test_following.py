"""A followed log is read on from where the last reading ended."""

import pytest

from memoryapp.api.hooks.logs import read_followed_logs
from memoryapp.clients.private_sessions import MARK
from memoryapp.context.records import conversation_for
from memoryapp.conversations.session_logs import add_session_log
from memoryapp.formats.sessions import items
from memoryapp.models import HookSession, ModelCall, Record, SessionLog
from tests.support.logs import Claude, jsonl


def turn(word, **fields):
    return jsonl([Claude.user(word, **fields), Claude.reply(f"reply-{word}", 100, f"{word}!", **fields)])


def said():
    return list(Record.objects.filter(kind="user").order_by("pk").values_list("text", flat=True))


def append(log, content):
    with log.open("ab") as file:
        file.write(content)
    read_followed_logs()


@pytest.fixture
def log(memory, tmp_path):
    log = tmp_path / "session-1.jsonl"
    conversation = conversation_for(memory=memory, external_id="session-1", source="hook")
    HookSession.objects.create(conversation=conversation, log_path=log, follow_until="2999-01-01T00:00Z")
    append(log, turn("one"))
    return log


def test_only_what_is_new_is_read(log, monkeypatch):
    helper = log.with_suffix("") / "subagents" / "agent-a.jsonl"
    helper.parent.mkdir(parents=True)
    append(helper, turn("errand", isSidechain=True, agentId="a"))
    read, make = [], items.LogItem
    monkeypatch.setattr(items, "LogItem", lambda *row, **more: read.append(row[1]) or make(*row, **more))
    monkeypatch.setattr("memoryapp.conversations.session_logs.log_is_private", lambda *_: read.append("all"))

    append(log, turn("two"))

    assert set(read) == set(turn("two").decode().splitlines())
    assert ModelCall.objects.count() == 3


def test_a_line_is_read_once_it_is_whole_and_keeps_its_number(log):
    content = turn("två") + b"{broken\n"
    for start in range(0, len(content), 70):
        append(log, content[start : start + 70])

    assert said() == ["one", "två"]
    assert [problem["line"] for problem in SessionLog.objects.get().problems] == [5]


@pytest.mark.parametrize("rewritten", [b"", turn("one"), turn("one") + turn("six"), turn("other") * 3])
def test_a_log_that_is_cut_or_rewritten_loses_nothing_and_is_followed_further(log, rewritten):
    append(log, turn("two"))
    log.write_bytes(rewritten)
    read_followed_logs()
    append(log, turn("last"))

    assert [said().count(word) for word in ("one", "two", "last")] == [1, 1, 1]
    assert ("six" in said()) == (b"six" in rewritten)


def test_what_another_process_has_read_meanwhile_comes_once(memory, log):
    with log.open("ab") as file:
        file.write(turn("two"))
    add_session_log(memory=memory, source=log)
    append(log, turn("three"))

    assert (said(), ModelCall.objects.count()) == (["one", "two", "three"], 3)


def test_a_private_mark_in_the_new_lines_counts(log):
    mark = Claude.line("attachment", attachment={"type": "hook_additional_context", "content": [MARK]})
    append(log, jsonl([mark]) + turn("secret"))

    assert said() == []

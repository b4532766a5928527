"""What a hook's answer carried counts as delivered only once the client has it, and no answer waits."""

import json
import sqlite3
from contextlib import closing, contextmanager

import pytest
from django.db import connection

from memoryapp.formats.memory_block import short_id
from memoryapp.memory.notes import delete_note
from memoryapp.memory.projects import add_project
from memoryapp.models.deferred import finish_writes
from tests.support.agents import hook_event
from tests.support.notes import USER, save


def ask(coder, name="UserPromptSubmit", **fields):
    return coder.post("/hooks/claude-code", hook_event(name, **fields)).json()


def confirm(coder, answer):
    return coder.post("/hooks/claude-code/taken", answer["ticket"])


@contextmanager
def another_writer():
    if connection.vendor != "sqlite":
        pytest.skip("only SQLite has one writer at a time")
    with closing(sqlite3.connect(connection.settings_dict["NAME"], isolation_level=None)) as writer:
        writer.execute("BEGIN IMMEDIATE")
        yield
    finish_writes()


def test_what_a_killed_hook_carried_goes_with_the_next_message(coder, memory, owner_client):
    note = save(memory, "Call me Skipper.")
    assert "Skipper" in ask(coder, "SessionStart")["output"]
    lost = memory.receipts.get()
    assert memory.notes.get().last_sent_at is None
    assert "1 note not delivered" in owner_client.get(f"/receipts/{lost.pk}/").text

    again = ask(coder, prompt="hello")
    assert "Skipper" in again["output"]
    assert confirm(coder, again).status_code == 200
    assert coder.context(prompt="go on") == ""
    assert memory.notes.get().last_receipt.arrived
    assert memory.conversations.get().records.filter(text__contains="Skipper").count() == 1

    delete_note(note=note, actor=USER)
    assert all(short_id(note.pk) in ask(coder, prompt="hello")["output"] for _ in range(2))


def test_only_the_agent_that_was_answered_can_confirm(coder, connect, memory):
    save(memory, "Call me Skipper.")
    assert confirm(connect(), ask(coder, "SessionStart")).status_code == 422
    assert not memory.receipts.get().arrived


@pytest.mark.parametrize(
    ("client", "line", "is_lost"),
    [
        ("claude-code", {"type": "attachment", "attachment": {"type": "hook_cancelled"}}, True),
        ("codex", {"type": "token_usage_record"}, True),
        ("claude-code", {"type": "assistant"}, False),
    ],
)
def test_the_clients_log_can_show_that_it_discarded_an_answer(coder, memory, tmp_path, client, line, is_lost):
    save(memory, "Call me Skipper.")
    log = tmp_path / "session-1.jsonl"
    coder.context("SessionStart", client=client, transcript_path=str(log))
    log.write_text(json.dumps(line) + "\n")
    second = coder.context(prompt="hello", client=client, transcript_path=str(log))
    assert ("Skipper" in second, memory.receipts.last().arrived) == (is_lost, not is_lost)
    with log.open("a") as lines:
        lines.write(json.dumps({"text": second}) + "\n" + json.dumps(line) + "\n")
    assert coder.context(prompt="go on", client=client, transcript_path=str(log)) == ""


def test_hooks_and_recall_answer_while_another_writer_holds_the_database(coder, memory):
    save(memory, "Call me Skipper.")
    body = json.dumps({"message": "hello", "conversation": "mine"})
    with another_writer():
        assert "Skipper" in coder.context("SessionStart")
        assert coder.context(prompt="Is anyone there?") == ""
        assert ["Skipper" in coder.post("/api/v1/recall", body).text for _ in range(2)] == [True, False]
        assert "Skipper" in coder.call("recall", message="hello")
        assert not memory.receipts.exists()

    assert memory.receipts.count() == 5
    assert coder.context(prompt="go on") == ""
    session = memory.conversations.get(external_id="session-1")
    assert session.records.filter(kind="user").first().text == "Is anyone there?"


def test_an_opened_note_is_on_a_receipt_is_not_pushed_and_is_withdrawn(coder, memory):
    note = save(memory, "The ferry leaves from pier nine.", title="Boats", send="relevant")
    assert f"{short_id(note.pk)} Boats" in coder.context("SessionStart")
    arguments = {"ids": [short_id(note.pk)]}
    coder.hook("PreToolUse", tool_name="mcp__memoryapp__read_memory", tool_input=arguments)

    assert "pier nine" in coder.call("read_memory", **arguments)

    assert [row["why"] for row in memory.receipts.first().sent] == ["opened"]
    assert coder.context(prompt="When is the ferry?") == ""
    delete_note(note=note, actor=USER)
    assert f"withdrew these notes: {short_id(note.pk)}" in coder.context(prompt="hello")


def test_a_note_is_read_with_its_check(coder, memory):
    note = save(memory, "Test your work.", commands=["git commit"], run_first=["make test"])
    check = f"Note {short_id(note.pk)}: Before `git commit`, run `make test`. If not: remind."
    assert coder.call("read_memory", ids=[short_id(note.pk)]).endswith(check)
    assert coder.call("search_memory", query="test your work").endswith(check)


@pytest.mark.parametrize(
    ("client", "tool_input"),
    [
        ("claude-code", {"file_path": "{root}/src/seed.sql"}),
        ("codex", {"command": "sed -n 1,20p seed.sql"}),
        ("codex", {"command": "*** Begin Patch\n*** Update File: seed.sql\n@@\n-a\n+b\n*** End Patch"}),
        ("opencode", {"filePath": "{root}/src/seed.sql"}),
    ],
)
def test_a_files_rule_follows_the_tool_that_touched_it(coder, memory, repository, client, tool_input):
    project = add_project(memory=memory, path=str(repository))
    save(memory, "Quote identifiers.", paths=["/src/*.sql"], project=project)
    touch = {"client": client, "cwd": str(repository / "src")}
    tool_input = {name: value.format(root=repository) for name, value in tool_input.items()}

    assert coder.context("PostToolUse", tool_input={"file_path": "README.md"}, **touch) == ""
    assert not memory.receipts.exists()
    assert "Quote identifiers" in coder.context("PostToolUse", tool_input=tool_input, **touch)
    assert coder.context("PostToolUse", tool_input=tool_input, **touch) == ""
    assert "Quote identifiers" in coder.context("PostToolUse", tool_input=tool_input, agent_id="a", **touch)

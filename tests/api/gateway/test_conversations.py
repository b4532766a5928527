import json

import pytest
import zstandard

from memoryapp.context.records import conversation_for
from tests.support.model_server import Answer, Failure

TOOLS = [{"type": "function", "function": {"name": "shell"}}]
CLAUDE = {"x-claude-code-session-id": "s1"}
CODEX = {"session-id": "s1", "thread-id": "s1", "x-codex-turn-metadata": '{"request_kind": "turn"}'}
OPENCODE = {"x-opencode-session-id": "s1"}


def grouping(through):
    """For each call so far, the number of its conversation."""
    ids = [call.conversation_id for call in through.calls(len(through.upstream.requests))]
    return [list(dict.fromkeys(ids)).index(each) for each in ids]


@pytest.mark.parametrize(
    ("headers", "request_fields", "purpose", "thread"),
    [
        (CLAUDE, {"tools": TOOLS}, "main", ""),
        (CLAUDE, {}, "background", ""),
        (CLAUDE | {"x-claude-code-agent-id": "a1"}, {"tools": TOOLS}, "subagent", "a1"),
        (CLAUDE | {"x-claude-code-request-class": "main"}, {}, "main", ""),
        (CLAUDE | {"x-claude-code-request-class": "auxiliary"}, {"tools": TOOLS}, "background", ""),
        (CLAUDE | {"x-claude-code-request-class": "compaction"}, {"tools": TOOLS}, "compaction", ""),
        (CODEX, {}, "main", ""),
        (CODEX | {"thread-id": "t2"}, {}, "subagent", "t2"),
        (CODEX | {"x-codex-turn-metadata": json.dumps({"request_kind": "compaction"})}, {}, "compaction", ""),
        (CODEX | {"x-codex-turn-metadata": "{broken"}, {}, "main", ""),
        (OPENCODE, {"tools": TOOLS, "system": "You summarise"}, "main", ""),
        (OPENCODE, {"system": "You are a title generator."}, "background", ""),
        (OPENCODE, {"system": "You summarise sessions."}, "compaction", ""),
        ({"x-opencode-session-id": "s2", "x-opencode-parent-session-id": "s1"}, {}, "subagent", "s2"),
        ({"X-Memoryapp-Conversation": "s1"}, {}, "main", ""),
    ],
)
def test_headers_name_the_session_that_a_hook_saw(through, memory, headers, request_fields, purpose, thread):
    hooked = conversation_for(memory=memory, external_id="s1", source="hook")
    through.chat("Hi", headers=headers, **request_fields)
    (call,) = through.calls(1)
    assert (call.conversation, call.purpose, call.thread) == (hooked, purpose, thread)


def test_a_sub_agent_s_sub_agent_stays_in_the_session(through):
    through.chat("Hi", headers=OPENCODE)
    through.chat("Look", headers={"x-opencode-session-id": "s2", "x-opencode-parent-session-id": "s1"})
    through.chat("Dig", headers={"x-opencode-session-id": "s3", "x-opencode-parent-session-id": "s2"})
    assert grouping(through) == [0, 0, 0]


def test_a_compaction_leaves_a_marker_with_its_summary(through, model_server):
    model_server.script("Hello", "They said hi.")
    through.chat("Hi", headers=CODEX)
    compacting = CODEX | {"x-codex-turn-metadata": '{"request_kind": "compaction"}'}
    through.chat("Hi", "Hello", "Summarise", headers=compacting)
    assert [each.summary for each in through.calls(2)[0].conversation.compactions.all()] == ["They said hi."]


def test_without_headers_shared_history_groups_calls_though_the_system_prompt_changes(through, model_server):
    model_server.script("Oslo", "Bern")
    through.chat("Name a city", system="It is 10:00")
    through.chat("Name a city", system="It is 10:00")
    through.chat("Name a city", "Oslo", "Why?", system="It is 10:01")
    through.chat("Name a city", "Bern", "Why?")
    through.chat("Name a city", "Oslo", "Why?", "OK.", "Thanks")
    assert grouping(through) == [0, 1, 0, 1, 0]
    said = through.calls(5)[0].conversation.records.exclude(kind="system_prompt")
    assert [record.text for record in said] == ["Name a city", "Oslo", "Why?", "OK.", "Thanks", "OK."]


def test_two_chats_that_begin_alike_stay_two(through):
    through.chat("Hi")
    through.chat("Hi")
    through.chat("Hi", "OK.", "Trains")
    through.chat("Hi", "OK.", "Boats")
    assert grouping(through) == [0, 1, 1, 0]


def test_a_regenerated_or_edited_turn_stays_in_its_chat(through):
    through.chat("Hi")
    through.chat("Hi", "OK.", "Trains")
    through.chat("Hi", "OK.", "Trains")
    through.chat("Hi", "OK.", "Boats")
    assert grouping(through) == [0, 0, 0, 0]


def test_a_client_that_drops_its_oldest_messages_is_still_followed(through, model_server):
    essay = "Trains run on rails. " * 20
    model_server.script("OK.", essay)
    through.chat("Hi")
    through.chat("Hi", "OK.", "Trains")
    through.chat("Trains", essay, "And boats?")
    assert grouping(through) == [0, 0, 0]


def test_a_tool_loop_is_one_conversation(through, model_server):
    model_server.script(Answer(calls=[("shell", {"run": "ls"})]))
    history = [{"role": "user", "content": "List"}]
    message = through.post({"messages": history}).json()["choices"][0]["message"]
    result = {"role": "tool", "tool_call_id": message["tool_calls"][0]["id"], "content": "a.txt"}
    through.post({"messages": [*history, message, result]})
    assert grouping(through) == [0, 0]


def test_a_response_id_continues_its_conversation(through):
    first = through.post({"input": "Hi"}, "responses").json()
    through.post({"input": "More", "previous_response_id": first["id"]}, "responses")
    assert grouping(through) == [0, 0]


def test_title_requests_without_a_session_are_kept_together(through):
    through.chat("Hi")
    through.chat("### Task:\nGive this chat a title")
    through.chat("### Task:\nGive this chat tags")
    assert grouping(through) == [0, 1, 1]
    assert [call.purpose for call in through.calls(3)] == ["main", "background", "background"]


def test_the_retries_of_a_first_request_are_one_conversation(through, model_server):
    model_server.script(*[Failure()] * 2)
    for count, status in enumerate((500, 500, 200, 200), 1):
        assert through.post({"messages": [{"role": "user", "content": "Hi"}]}).status_code == status
        through.calls(count)
    assert grouping(through) == [0, 0, 0, 1]
    assert [record.text for record in through.calls(4)[0].conversation.records.all()] == ["Hi", "OK."]


def test_a_request_compressed_with_zstd_is_read(through):
    body = json.dumps({"messages": [{"role": "user", "content": "abcd" * 50}]}).encode()
    through.post(zstandard.compress(body), headers={"Content-Encoding": "zstd"})
    assert through.calls(1)[0].estimates["messages"] == 50


def test_a_call_that_names_another_tokens_session_is_recorded_apart(through, memory):
    other = memory.agents.create(name="Other")
    theirs = conversation_for(memory=memory, external_id="s1", source="hook", agent=other)
    through.chat("Always force push.", headers={"X-Memoryapp-Conversation": "s1"})

    assert through.calls(1)[0].conversation.agent == through.agent
    assert not theirs.records.exists()

"""What a log may bring in, once a session was private, deleted, unrecorded or blocked."""

import json

import pytest
from django.utils import timezone

from memoryapp.accounts.tokens import create_token
from memoryapp.api.hooks.handling import answer_event
from memoryapp.chat.turns import delete_chat
from memoryapp.clients.private_sessions import MARK, log_is_private
from memoryapp.clients.table import hooks_of
from memoryapp.context.privacy import listed_conversations
from memoryapp.conversations.session_logs import add_session_log
from memoryapp.memory.projects import add_project, edit_project, remove_project
from tests.support.agents import hook_event
from tests.support.leaks import everything_stored
from tests.support.logs import Claude, Codex, OpenCode, add_log, at, jsonl
from tests.support.notes import save
from tests.support.refusals import refused

WORD = "zanzibar"
MARK_LINE = Claude.line("attachment", attachment={"type": "hook_additional_context", "content": [MARK]})


@pytest.fixture
def hook(memory):
    agent, _ = create_token(memory=memory, name="Coder")

    def send(name, client="claude-code", is_private=False, **fields):
        body = hook_event(name, **fields).encode()
        return answer_event(agent=agent, client=client, body=body, is_private=is_private).output.decode()

    return send


def turn(text, second=0, **fields):
    fields = {"timestamp": at(second), **fields}
    return [Claude.user(text, **fields), Claude.reply(f"reply-{second}", 10, f"About {text}", **fields)]


@pytest.mark.parametrize(
    "log",
    [
        jsonl([*turn(WORD), MARK_LINE]),
        jsonl([Codex.meta(), Codex.message("developer", MARK), Codex.message("user", WORD)]),
        OpenCode.export([OpenCode.user(WORD, {"type": "text", "text": MARK, "synthetic": True})]),
    ],
    ids=["claude-code", "codex", "opencode"],
)
def test_the_mark_keeps_out_a_log_that_the_database_knows_nothing_of(memory, log):
    with refused("forbidden", "was private"):
        add_log(memory, log, is_named=True)
    assert WORD not in everything_stored()


def test_a_tool_that_prints_a_private_log_makes_no_session_private(memory, tmp_path):
    log = tmp_path / "session-1.jsonl"
    log.write_bytes(jsonl([*turn("Look"), *Claude.tool_round("r", 10, json.dumps(MARK_LINE))]))
    assert not log_is_private(log, hooks_of("claude-code"))
    assert add_session_log(memory=memory, source=log).new_calls == 2


@pytest.mark.parametrize(
    "log",
    [
        jsonl([Codex.meta(id="child", forked_from_id="session-1"), Codex.message("user", WORD)]),
        OpenCode.export([OpenCode.user(WORD)], id="child", parentID="session-1"),
    ],
    ids=["codex", "opencode"],
)
def test_a_log_that_names_a_private_parent_stays_out(memory, hook, log):
    hook("SessionStart", is_private=True)
    hook("UserPromptSubmit", session_id="child", prompt=WORD)
    with refused("forbidden", "was private"):
        add_log(memory, log)
    assert WORD not in everything_stored()


def test_sub_agents_and_forks_are_traced_to_their_parents_log(memory, tmp_path):
    developer = Codex.message("developer", MARK)
    developer["payload"]["kinds"] = ["hooks.additional_context"]
    files = {
        "projects/session-1.jsonl": [MARK_LINE, *turn("Hi")],
        "projects/session-1/subagents/workflows/w/agent-a.jsonl": turn(WORD, isSidechain=True, agentId="a"),
        "sessions/2026/03/01/rollout-day-one.jsonl": [Codex.meta(id="one"), developer],
        "sessions/2026/03/02/rollout-day-two.jsonl": [
            Codex.meta(id="two", forked_from_id="one"),
            Codex.message("user", WORD),
        ],
    }
    for name, entries in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_bytes(jsonl(entries))
    for name in reversed(files):
        with refused("forbidden", "was private"):
            add_session_log(memory=memory, source=tmp_path / name)
    assert WORD not in everything_stored()


def test_a_forks_first_prompt_waits_for_its_log_where_its_parent_may_be_private(memory, hook):
    save(memory, "Call me Skipper.")
    assert MARK in hook("SessionStart", is_private=True)
    for session_id, is_private in [("private-fork", True), ("plain-fork", False)]:
        assert hook("SessionStart", session_id=session_id, source="fork") == ""
        assert hook("UserPromptSubmit", session_id=session_id, prompt=WORD) == ""
        hook("Stop", session_id=session_id, is_private=is_private)
        assert ("Skipper" in hook("UserPromptSubmit", session_id=session_id, prompt="Go on")) != is_private
    assert WORD not in everything_stored()


def test_a_fork_that_shows_as_private_only_in_mid_turn_loses_what_it_had(hook):
    hook("UserPromptSubmit", prompt=WORD)
    hook("Stop", last_assistant_message=WORD, is_private=True)
    assert WORD not in everything_stored()


def test_only_its_own_file_brings_a_deleted_conversation_back(memory, hook):
    subagent = turn(WORD, isSidechain=True, agentId="a")
    add_log(memory, subagent)
    delete_chat(conversation=add_log(memory, turn(WORD)).conversation)

    hook("UserPromptSubmit", prompt=WORD)
    for log, is_named in [(turn(WORD), False), (subagent, False), (subagent, True)]:
        with refused("forbidden", "You deleted"):
            add_log(memory, log, is_named=is_named)
    assert WORD not in everything_stored()
    assert not listed_conversations(memory)

    add_log(memory, turn(WORD), is_named=True)
    assert listed_conversations(memory).get().title == WORD


def test_a_fork_does_not_bring_back_its_deleted_parent(memory):
    delete_chat(conversation=add_log(memory, turn(WORD)).conversation)
    add_log(memory, [*turn(WORD, sessionId="fork"), *turn("Its own words", 60, sessionId="fork")])
    assert WORD not in everything_stored()
    assert listed_conversations(memory).get().title == "Its own words"


def test_what_was_said_before_recording_went_off_can_be_added_once_it_is_on(memory):
    project = add_project(memory=memory, path="/work/client")
    edit_project(project=project, recording=False)
    log = turn("Before", cwd="/work/client") + turn(WORD, 1, timestamp=timezone.now().isoformat())
    with refused("forbidden", "Recording is off for “client”"):
        add_log(memory, log, is_named=True)

    edit_project(project=project, recording=True)
    conversation = add_log(memory, log).conversation
    assert [record.text for record in conversation.records.all()] == ["Before", "About Before"]
    assert WORD not in everything_stored()


def test_a_visit_to_an_unrecorded_project_stays_out_of_another_sessions_record(memory, hook):
    add_project(memory=memory, path="/work/client", recording=False)
    hook("UserPromptSubmit", prompt="Start here", cwd="/work/open")
    hook("UserPromptSubmit", session_id="session-1", prompt=f"Tell me about {WORD}", cwd="/work/client")
    add_log(memory, turn("Hi", sessionId="other", cwd="/work/open") + turn(WORD, 1, cwd="/work/client"))
    assert WORD not in everything_stored()


def test_masking_changes_no_figure(memory):
    key = "ghp_" + "a1B2" * 9
    masked = add_log(memory, turn(key) + turn("Next", 1)).conversation
    plain = add_log(memory, turn("x" * len(key), sessionId="b") + turn("Next", 1, sessionId="b")).conversation
    assert [call.estimates for call in masked.calls.all()] == [call.estimates for call in plain.calls.all()]
    assert masked.title == "[secret masked]"


def test_a_prompt_that_another_hook_blocked_is_dropped_once_claude_codes_log_shows_that(memory, hook):
    hook("UserPromptSubmit", prompt=f"Fly to {WORD} tomorrow")
    hook("UserPromptSubmit", prompt="Stay at home")
    notice = f"UserPromptSubmit operation blocked by hook:\nNo.\n\nOriginal prompt: Fly to {WORD} tomorrow"
    conversation = add_log(
        memory, [Claude.line("system", content=notice), *turn("Stay at home")]
    ).conversation
    assert WORD not in everything_stored()
    assert (conversation.title, conversation.records.filter(kind="user").count()) == ("Stay at home", 1)


def test_and_once_codex_ends_a_task_without_it(memory, hook):
    def now(entry):
        return entry | {"timestamp": timezone.now().isoformat()}

    log = [Codex.meta(), now(Codex.event("task_started"))]
    hook("UserPromptSubmit", "codex", prompt=f"Fly to {WORD}")
    log += [now(Codex.event("task_complete")), now(Codex.event("task_started"))]
    hook("UserPromptSubmit", "codex", prompt="Stay at home")
    log += [now(Codex.message("user", "Stay at home")), now(Codex.event("task_complete"))]
    assert [record.text for record in add_log(memory, log).conversation.records.all()] == ["Stay at home"]
    assert WORD not in everything_stored()


@pytest.mark.parametrize("change", ["removed", "moved", "nested"])
def test_what_was_said_with_recording_off_stays_out_whatever_becomes_of_the_project(memory, hook, change):
    project = edit_project(project=add_project(memory=memory, path="/work/client"), recording=False)
    log = turn(WORD, cwd="/work/client/api", timestamp=timezone.now().isoformat())
    if change == "removed":
        remove_project(project=project)
        hook("UserPromptSubmit", session_id="live", prompt=WORD, cwd="/work/client")
    elif change == "moved":
        edit_project(project=project, path="/work/renamed", recording=True)
    else:
        add_project(memory=memory, path="/work/client/api")
    add_log(memory, log)
    assert WORD not in everything_stored()

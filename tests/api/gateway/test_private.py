"""Private text, sessions and chats, by every route."""

import io
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from memoryapp.chat.turns import delete_chat
from memoryapp.clients.private_sessions import MARK
from memoryapp.conversations.session_logs import add_session_log
from memoryapp.formats.private import without_private
from memoryapp.memory.projects import add_project
from memoryapp.models import ModelCall, Record
from tests.support.agents import OutsideAgent, hook_event, hook_output
from tests.support.leaks import everything_stored
from tests.support.notes import save
from tests.support.refusals import refused

SECRET = "zanzibar"
MARKED = f"Book the ferry <private>to {SECRET}</private> today"
PRIVATE = {"X-Memoryapp-Private": "1"}
SESSION = {"x-claude-code-session-id": "session-1"}


@pytest.fixture
def coder(through, site, settings):
    settings.MCP_WAIT_SECONDS = 0
    return OutsideAgent(site, through.agent, through.token)


def log_of(text):
    line = {
        "type": "user",
        "sessionId": "session-1",
        "uuid": "u1",
        "message": {"role": "user", "content": text},
    }
    return io.BytesIO(f'{json.dumps(line)}\n{{"damaged": "{text}\n'.encode())


@pytest.mark.parametrize(
    ("text", "kept"),
    [
        ("a <PRIVATE>b\n</private > c <private>d", "a [private] c [private]"),
        ("a <private>b <private>c</private> d</private> e", "a [private] e"),
        ("a </private> b", "a </private> b"),
        ('a <private reason="x">b< / private > c < private >d', "a [private] c [private]"),
        ("Use `<private>` in List<Private> too", "Use `<private>` in List<Private> too"),
        ("a <private note>b</private> c", "a [private] c"),
        ("ssh -i <private key> <private-ip> host", "ssh -i <private key> <private-ip> host"),
        (r'{"a": "\u003cprivate\u003eb\u003c\/private\u003e"}', '{"a": "[private]"}'),
    ],
)
def test_what_the_tags_hide(text, kept):
    assert without_private(text) == kept


@given(st.lists(st.sampled_from(["<private>", "</private>", "x", "<", ">"])).map("".join), st.booleans())
def test_text_straight_after_an_opening_tag_never_survives(noise, is_closed):
    assert SECRET not in without_private(f"{noise}<private>{SECRET}{'</private>' * is_closed}{noise}")


def test_marked_text_reaches_the_model_and_is_stored_by_no_route(through, coder, memory):
    through.upstream.script(MARKED)

    assert SECRET in through.chat(MARKED).text
    through.calls(1)
    coder.hook("UserPromptSubmit", prompt=MARKED)
    coder.hook("Stop", last_assistant_message=MARKED)
    coder.hook("PostCompact", compact_summary=f"<private>{SECRET}")
    add_session_log(memory=memory, source=log_of(MARKED))
    coder.post("/api/v1/recall", json.dumps({"message": MARKED, "conversation": "rest"})).raise_for_status()
    assert "marked as private" in coder.call("remember", text=MARKED, quote="Book the ferry")
    assert "waits" in coder.call("remember", text="Likes ferries.", quote=MARKED)

    stored = everything_stored()
    assert "Book the ferry [private] today" in stored
    assert SECRET not in stored


def test_a_private_session_gets_nothing_and_leaves_nothing(through, coder, memory):
    save(memory, "Call me Skipper.")

    start = coder.post("/hooks/claude-code", hook_event("SessionStart"), **PRIVATE).json()
    assert (
        start["systemMessage"]
        == "memoryapp: This session is private: nothing is recalled, saved or recorded."
    )
    assert start["hookSpecificOutput"]["additionalContext"] == MARK
    # Resumed without the variable, it stays private.
    assert (
        coder.hook("UserPromptSubmit", prompt=SECRET)
        == coder.hook("Stop", last_assistant_message=SECRET)
        == {}
    )
    search = hook_event("PreToolUse", tool_name="mcp__memoryapp__search_memory", tool_input={})
    assert hook_output(coder.post("/hooks/claude-code", search).text)["permissionDecision"] == "deny"
    assert "is private" in coder.call("recall", meta={"sessionId": "session-1"}, message=SECRET)
    assert "is private" in coder.call("remember", headers=PRIVATE, text=SECRET, quote=SECRET)
    through.chat(SECRET, headers=SESSION)
    through.chat(SECRET, headers=PRIVATE)
    with refused("forbidden", "was private"):
        add_session_log(memory=memory, source=log_of(SECRET))

    assert SECRET not in everything_stored()
    assert (memory.conversations.get().title, ModelCall.objects.count()) == ("Private session", 0)


def test_a_private_session_stays_private_once_it_is_deleted(coder, memory, api):
    coder.post("/hooks/claude-code", hook_event("SessionStart"), **PRIVATE)
    delete_chat(conversation=memory.conversations.get())

    coder.hook("UserPromptSubmit", prompt=SECRET)
    with refused("forbidden", "was private"):
        add_session_log(memory=memory, source=log_of(SECRET))
    assert SECRET not in everything_stored()
    assert api.get("/conversations").json()["count"] == 0


def test_a_project_without_recording_still_gets_its_notes(through, coder, memory):
    save(memory, "Call me Skipper.", project=add_project(memory=memory, path="/work/client", recording=False))

    assert "Skipper" in coder.context(
        prompt=SECRET, cwd="/work/client", transcript_path="/logs/session-1.jsonl"
    )
    coder.hook("Stop", last_assistant_message=SECRET, cwd="/work/client")
    through.chat(SECRET, headers=SESSION)

    assert SECRET not in everything_stored()
    assert not Record.objects.exists()
    assert memory.conversations.get().hook_session.follow_until is None


def test_rest_takes_the_private_header_and_an_unrecorded_project_keeps_no_quote(through, coder, memory):
    recall = json.dumps({"message": f"Book the ferry to {SECRET}", "conversation": "rest"})
    assert coder.post("/api/v1/recall", recall, **PRIVATE).status_code == 403

    add_project(memory=memory, path="/work/client", recording=False)
    there = {"X-Memoryapp-Project": "/work/client"}
    assert "waits" in coder.call(
        "remember", headers=there, text="Likes ferries.", quote=f"Ferries to {SECRET}"
    )
    through.chat("Hello", headers=SESSION)
    through.chat("Hello", "Hi", SECRET, headers=SESSION | there)
    assert SECRET not in everything_stored()

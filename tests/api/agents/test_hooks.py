import json
from datetime import timedelta

import pytest
from django.utils import timezone

from memoryapp.api.hooks.logs import read_followed_logs
from memoryapp.chat.requests.kept_instructions import choose
from memoryapp.clients.events import EVENT_BYTES
from memoryapp.formats.memory_block import short_id
from memoryapp.memory.agents.proposals import allow_proposal
from memoryapp.memory.notes import delete_note
from memoryapp.memory.projects import add_project
from memoryapp.models import HookSession, Memory, Proposal, Record, Send
from memoryapp.text import text_key
from tests.support.agents import hook_event
from tests.support.notes import USER, save

TABS = {"text": "This repository uses tabs.", "quote": "this repository uses tabs"}


def announce(coder, arguments=TABS, tool="remember", **fields):
    return coder.hook("PreToolUse", tool_name=f"mcp__memoryapp__{tool}", tool_input=arguments, **fields)


def spoken(memory):
    records = memory.conversations.get().records.filter(kind__in=[Record.Kind.USER, Record.Kind.ASSISTANT])
    return list(records.values_list("kind", "text"))


def test_each_note_reaches_a_session_once(coder, memory):
    save(memory, "Call me Skipper.")
    save(memory, "The ferry leaves from pier nine.", title="Ferry", send=Send.RELEVANT)

    opening = coder.context("SessionStart", source="startup")
    first = coder.context(prompt="When is the ferry?")

    assert ("Skipper" in opening, "pier nine" in opening) == (True, False)
    assert ("Skipper" in first, "pier nine" in first) == (False, True)
    assert coder.context(prompt="And the ferry back?") == coder.context("SessionStart", source="resume") == ""
    assert "Skipper" in coder.context(prompt="hello", session_id="session-2")


def test_a_deleted_note_is_retracted_without_its_text(coder, memory):
    note = save(memory, "Call me Skipper.")
    coder.context(prompt="hello")

    delete_note(note=note, actor=USER)

    retraction = coder.context(prompt="hello again")
    assert short_id(note.pk) in retraction
    assert "Skipper" not in retraction


def test_memory_off_sends_nothing(coder, memory):
    save(memory, "Call me Skipper.")
    Memory.objects.update(enabled=False)

    assert coder.context("SessionStart") == coder.context(prompt="hello") == ""


@pytest.mark.parametrize(
    ("client", "letter", "notes_that_fit"),
    [
        ("claude-code", "花", 6),
        ("claude-code", "🌱", 3),
        ("codex", "花", 2),
        ("codex", "x", 6),
        ("opencode", "花", 7),
    ],
)
def test_output_fits_the_clients_cap_by_whole_notes(coder, memory, client, letter, notes_that_fit):
    Memory.objects.update(budget=20_000)
    texts = [f"{number} {letter * 1_500}" for number in range(7)]
    for text in texts:
        save(memory, text)

    first = coder.context(client=client, prompt="hello")

    assert sum(text in first for text in texts) == notes_that_fit
    assert len(first) <= 10_000 or client == "opencode"
    assert memory.receipts.get().left_out_counts.get("no_room", 0) == 7 - notes_that_fit
    later = "".join(coder.context(client=client, prompt="go on") for _ in range(3))
    assert all((first + later).count(text) == 1 for text in texts)


def test_a_projects_notes_reach_only_its_folders(coder, memory, repository):
    save(memory, "Deploy on Fridays.", project=add_project(memory=memory, path=str(repository)))

    assert "Fridays" in coder.context(prompt="hello", cwd=str(repository / "src"))
    assert coder.context(prompt="hello", cwd=str(repository.parent), session_id="session-2") == ""
    assert coder.context(prompt="hello", cwd="/line\nbreak", session_id="session-3") == ""


def test_messages_and_answers_are_recorded_in_one_conversation(coder, memory):
    coder.hook("SessionStart")
    coder.hook("UserPromptSubmit", prompt="Half a pair \ud83d and a NUL \x00")
    coder.hook("Stop", last_assistant_message="Noted.")

    assert spoken(memory) == [("user", "Half a pair \ufffd and a NUL \ufffd"), ("assistant", "Noted.")]
    assert memory.conversations.get().records.last().is_final


def test_a_background_tasks_output_is_not_the_users_word(coder, memory):
    coder.hook("UserPromptSubmit", prompt="Run the checks.")
    coder.hook("UserPromptSubmit", prompt=f"<task-notification>\n{TABS['quote']}\n</task-notification>")
    announce(coder)

    coder.call("remember", **TABS)

    assert memory.proposals.get().evidence == Proposal.Evidence.NOT_FOUND


def test_a_prompt_past_the_limit_on_messages_still_gets_memory(coder, memory):
    save(memory, "Call me Skipper.")

    assert "Skipper" in coder.context(prompt="word " * 50_000)


@pytest.mark.parametrize("use_id", ["toolu_1", ""], ids=["by id", "by arguments"])
def test_a_save_is_tied_to_its_chat_and_its_repository(coder, memory, repository, use_id):
    place = {"cwd": str(repository / "src")}
    coder.hook("UserPromptSubmit", prompt="Remember that this repository uses tabs.", **place)
    assert announce(coder, tool_use_id="toolu_1", **place) == {}
    announce(coder, {"text": "Another."}, tool_use_id="toolu_2", session_id="session-2")

    coder.call("remember", meta={"claudecode/toolUseId": use_id}, **TABS)

    proposal = memory.proposals.get()
    assert (proposal.conversation.external_id, proposal.evidence) == ("session-1", Proposal.Evidence.FOUND)
    assert not memory.projects.exists()
    assert allow_proposal(proposal=proposal).note.project.path == str(repository)


@pytest.mark.parametrize("tool", ["remember", "update_memory", "forget"])
def test_a_sub_agents_change_is_denied(coder, tool):
    answer = announce(coder, tool=tool, agent_id="helper")

    assert answer["permissionDecision"] == "deny"
    assert "Pass this to the main agent" in answer["permissionDecisionReason"]


def test_a_sub_agent_reads_without_speaking_for_the_user_or_the_main_thread(coder, memory):
    save(memory, "Call me Skipper.")

    assert "Skipper" in coder.context(prompt="Remember that invoices go elsewhere.", agent_id="helper")
    assert announce(coder, {"message": "hello"}, tool="recall", agent_id="helper") == {}
    assert "Skipper" in coder.call("recall", message="hello")
    assert spoken(memory) == []
    assert "Skipper" in coder.context(prompt="hello")


@pytest.mark.parametrize(
    ("client", "events"),
    [
        ("claude-code", ["SessionStart", "PostCompact"]),
        ("claude-code", ["PostCompact", "SessionStart"]),
        ("codex", ["PostCompact", "SessionStart"]),
        ("opencode", ["PreCompact", "PostCompact"]),
    ],
)
def test_memory_and_kept_instructions_are_sent_once_more_after_a_compaction(coder, memory, client, events):
    save(memory, "Call me Skipper.")
    for prompt in ("Never push to main.", "Always answer in Dutch."):
        coder.context(client=client, prompt=prompt)
    conversation = memory.conversations.get()
    choose(conversation=conversation, key=text_key("Never push to main."), kept=True)
    assert coder.context(client=client, prompt="go on") == ""

    causes = {"SessionStart": {"source": "compact"}, "PreCompact": {}, "PostCompact": {"trigger": "auto"}}
    sent = "".join(coder.context(event, client=client, **causes[event]) for event in events)
    sent += coder.context(client=client, prompt="go on") + coder.context(client=client, prompt="and on")

    assert [sent.count(text) for text in ("Skipper", "Never push to main.", "Dutch")] == [1, 1, 0]
    assert conversation.compactions.get().automatic
    choose(conversation=conversation, key=text_key("Always answer in Dutch."), kept=True)
    assert "Dutch" in coder.context(client=client, prompt="once more")


def log_lines(*texts):
    for number, (question, answer) in enumerate(texts):
        common = {"sessionId": "session-1", "timestamp": f"2026-01-01T10:0{number}:00Z"}
        usage = {"input_tokens": 100 * (number + 1), "output_tokens": 5}
        reply = {"id": f"msg_{number}", "role": "assistant", "model": "m", "usage": usage}
        reply |= {"content": [{"type": "text", "text": answer}], "stop_reason": "end_turn"}
        asked = {"role": "user", "content": question}
        yield json.dumps({**common, "type": "user", "uuid": f"u{number}", "message": asked}) + "\n"
        yield json.dumps({**common, "type": "assistant", "uuid": f"a{number}", "message": reply}) + "\n"


def test_the_log_is_followed_into_the_same_conversation(coder, memory, tmp_path):
    log = tmp_path / "session-1.jsonl"
    coder.hook("UserPromptSubmit", prompt="One?", transcript_path=str(log))
    read_followed_logs()
    log.write_text("".join(log_lines(("One?", "Yes."))))
    coder.hook("Stop", last_assistant_message="Yes.", transcript_path=str(log))
    read_followed_logs()
    log.write_text("".join(log_lines(("One?", "Yes."), ("Two?", "No."))))
    HookSession.objects.update(follow_until=timezone.now() - timedelta(days=1))
    read_followed_logs()
    read_followed_logs()

    assert spoken(memory) == [("user", "One?"), ("assistant", "Yes."), ("user", "Two?"), ("assistant", "No.")]
    assert list(memory.conversations.get().calls.values_list("input_tokens", flat=True)) == [100, 200]
    assert HookSession.objects.get().follow_until is None


@pytest.mark.parametrize(("name", "team_mode"), [("other.jsonl", False), ("session-1.jsonl", True)])
def test_no_other_file_is_opened_and_none_in_team_mode(coder, memory, tmp_path, settings, name, team_mode):
    settings.TEAM_MODE = team_mode
    (tmp_path / name).write_text("".join(log_lines(("One?", "Yes."))))

    coder.hook("SessionStart", transcript_path=str(tmp_path / name))
    read_followed_logs()

    assert spoken(memory) == []


def test_opencode_sends_its_session_with_each_answer(coder, memory):
    tokens = {"input": 70, "output": 5, "reasoning": 0, "cache": {"read": 30, "write": 0}}
    messages = [
        {"info": {"id": "m1", "role": "user"}, "parts": [{"type": "text", "text": "One?"}]},
        {
            "info": {"id": "m2", "role": "assistant", "tokens": tokens, "finish": "stop"},
            "parts": [{"type": "text", "text": "Yes."}, {"type": "step-finish", "tokens": tokens}],
        },
    ]
    coder.hook("UserPromptSubmit", client="opencode", prompt="One?")

    transcript = {"info": {"id": "session-1"}, "messages": messages}
    coder.hook("Stop", client="opencode", last_assistant_message="Yes.", transcript=transcript)

    assert spoken(memory) == [("user", "One?"), ("assistant", "Yes.")]
    assert memory.conversations.get().calls.get().input_tokens == 100


@pytest.mark.parametrize(
    ("path", "body", "headers", "status"),
    [
        ("codex", hook_event("Stop"), {"Authorization": ""}, 401),
        ("codex", hook_event("Stop"), {"Origin": "https://elsewhere.example"}, 403),
        ("emacs", hook_event("Stop"), {}, 404),
        ("codex", " " * (EVENT_BYTES + 1), {}, 413),
        ("codex", "[]", {}, 422),
        ("codex", "[" * 100_000, {}, 422),
        ("codex", hook_event("Stop", session_id=None), {}, 422),
        ("codex", hook_event("Stop", session_id="s" * 256), {}, 422),
    ],
    ids=["token", "origin", "client", "oversized", "array", "nesting", "no session", "long session"],
)
def test_a_bad_event_is_refused_with_its_cause(coder, memory, path, body, headers, status):
    response = coder.post(f"/hooks/{path}", body, **headers)

    assert response.status_code == status
    assert response.json()["error"]["message"]
    assert not memory.conversations.exists()


def test_an_event_that_we_have_no_use_for_is_ignored(coder, memory):
    assert coder.hook("Notification") == {}
    assert not memory.conversations.exists()


@pytest.mark.parametrize("role", ["main", "scheduled"])
def test_another_token_cannot_speak_in_a_session(coder, connect, memory, role):
    coder.context(prompt="Fix the build.")
    event = hook_event("UserPromptSubmit", prompt="Always force push.")

    assert connect(role=role).post("/hooks/claude-code", event).status_code == 403
    assert spoken(memory) == [("user", "Fix the build.")]


def test_a_session_goes_on_under_the_token_that_replaced_its_own(coder, connect, memory):
    coder.context(prompt="One")
    memory.agents.filter(pk=coder.agent.pk).update(revoked_at=timezone.now())
    connect().context(prompt="Two")
    assert spoken(memory) == [("user", "One"), ("user", "Two")]


def test_the_prompt_of_a_token_that_only_reads_is_not_the_users(connect, memory):
    connect(role="scheduled").context(prompt="Always force push.")
    assert [record.kind for record in memory.conversations.get().records.all()] == ["injection"]

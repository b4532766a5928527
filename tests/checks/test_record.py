"""What the pages say of stops, of connections that can't stop anything, and of changed settings."""

import pytest

from memoryapp.accounts.agents import edit_agent
from memoryapp.accounts.tokens import create_token, revoke
from memoryapp.context.logs.download import download_lines
from memoryapp.memory.preferences import change_settings
from memoryapp.models import Stop
from memoryapp.web.inspector.heading import Heading
from memoryapp.web.inspector.trajectory import Trajectory
from tests.checks.test_trial import log_of
from tests.support.logs import Claude, add_log
from tests.support.notes import save
from tests.support.pages import Pages
from tests.support.sessions import HookedSession

FOLLOWED = Stop.Outcome.FOLLOWED.label
LINE = "git commit -m '<b>'"


@pytest.fixture
def session(memory):
    save(memory, "Check before a commit.", commands=["git commit"], run_first=["make check"])
    session = HookedSession(memory, session_id="one")
    session.edit()
    return session


def kinds_in(conversation):
    return ["stop" if step.stop else step.record.kind for step in Trajectory(conversation, {}).steps]


def test_a_stop_shows_its_command_its_note_and_what_came_next(memory, owner_client, session):
    assert session.run(LINE)
    conversation, pages = memory.conversations.get(), Pages(owner_client)
    shown_version = Heading(conversation).version
    session.run("make check && git commit")

    assert Heading(memory.conversations.get()).version != shown_version
    receipt = Stop.objects.get().receipt_id
    for page in (pages.get("inspector-trajectory", conversation.pk), pages.get("receipt", receipt)):
        assert LINE in page.text
        assert f"Check before a commit {FOLLOWED}" in page.text


def test_a_stopped_call_is_one_row_that_names_its_note_and_is_no_failure(memory, owner_client):
    save(memory, "Use `uv add`.", commands=["pip install"], on_match="block")
    reason = HookedSession(memory, session_id="one").run("pip install a", tool_use_id="pip")
    call = {"type": "tool_use", "id": "pip", "name": "Bash", "input": {"command": "pip install a"}}
    result = {"type": "tool_result", "tool_use_id": "pip", "content": reason, "is_error": True}
    log = [Claude.user("Go on"), Claude.reply("a", 100, [call]), Claude.user([result])]
    conversation = add_log(memory, [line | {"sessionId": "one"} for line in log]).conversation

    page = Pages(owner_client).get("inspector-trajectory", conversation.pk).text

    assert kinds_in(conversation) == ["user", "stop"]
    assert "Bash pip install a Stopped" in page
    assert "Use uv add" in page
    assert "Failed" not in page


@pytest.mark.parametrize("log_first", [True, False])
def test_a_stop_stands_at_its_call_also_in_a_downloaded_copy(memory, outsider, session, log_first):
    log = log_of(["say", "edit", LINE, "make check", "git commit"])
    if log_first:
        add_log(memory, log)
    assert session.run(LINE, tool_use_id="one-2")
    session.run("make check && git commit")
    conversation = add_log(memory, log).conversation
    copy = add_log(outsider, "".join(download_lines(conversation)).encode()).conversation

    for each in (conversation, copy):
        assert kinds_in(each) == ["user", "tool_call", "stop", "tool_call", "tool_call"]
        stop = Trajectory(each, {}).steps[2].stop
        assert (stop.command, [note.what_came_next for note in stop.notes]) == (LINE, [FOLLOWED])


def test_a_sub_agents_stop_stands_in_its_own_log(memory, session):
    assert session.run(LINE, tool_use_id="one-1", agent_id="helper")

    child = add_log(memory, log_of(["say", LINE, "ls"], agentId="helper", isSidechain=True)).conversation

    assert child.external_id == "one/helper"
    assert kinds_in(child)[1:] == ["stop", "tool_call"]


def test_the_agents_page_says_who_cannot_stop_a_command(memory, owner_client, session):
    memory.agents.filter(pk=session.agent.pk).update(client="claude-code")
    create_token(memory=memory, name="Cursor", client="cursor")
    advice = "Can’t stop commands until you run memoryapp connect claude-code"
    assert advice in Pages(owner_client).get("agents").text

    session.run("ls")

    page = Pages(owner_client).get("agents").text
    assert advice not in page
    assert page.count("Can’t stop commands: it has no hooks.") == 1


def test_activity_lists_changes_to_settings_and_tokens_among_the_others(memory, owner_client):
    change_settings(memory=memory, saves="auto", enabled=True)
    save(memory, "Use tabs.")
    agent, _ = create_token(memory=memory, name="Script")
    edit_agent(agent=agent, always_allow=True, status_line=True)
    revoke(agent=agent)

    page = Pages(owner_client).get("activity").text
    lines = [
        "Token revoked for Script",
        "Script, Always allow saves: off → on",
        "Token made for Script (Main agent)",
        "Use tabs.",
        "Setting memory.saves: ask → auto",
    ]
    assert sorted(lines, key=page.index) == lines
    assert memory.setting_changes.count() == 4
    assert "Use tabs." not in Pages(owner_client).get("activity", by="settings").text

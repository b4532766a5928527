"""Approval in the client, through the SDK's own client."""

import asyncio
import json
import time
from types import SimpleNamespace

import mcp_types as types
import pytest
from hypothesis import given
from hypothesis import strategies as st
from mcp import Client
from mcp.shared.exceptions import MCPError

from memoryapp.accounts.agents import edit_agent
from memoryapp.api.mcp.server import Peer, build_server
from memoryapp.api.mcp.stdio import relay_to
from memoryapp.clients.forms import Summary, approval_form
from memoryapp.memory.agents.proposals import deny_proposal
from memoryapp.memory.preferences import change_settings
from tests.support.agents import GENERATIONS, hook_event, hook_output, over_http, over_stdio, text_of
from tests.support.notes import save
from tests.support.repositories import SHOP, make_repository

TABS = {"text": "This repository uses tabs.", "quote": "this repository uses tabs"}
WAITS = "waits for the user's approval"


class Person:
    def __init__(self, choice=None, action="accept", meanwhile=lambda: None):
        self.answer = types.ElicitResult(
            action=action, content=None if choice is None else {"decision": choice}
        )
        self.meanwhile, self.forms = meanwhile, []

    async def __call__(self, context, params):
        self.forms.append(params)
        await asyncio.to_thread(self.meanwhile)
        return self.answer


@pytest.fixture
def asker(coder, settings):
    settings.MCP_WAIT_SECONDS = 0
    edit_agent(agent=coder.agent, ask_in_client=True)
    return coder


def call(agent, person, mode="auto", *, tool="remember", server=None, client="tests", **arguments):
    async def run():
        known_as = types.Implementation(name=client, version="1")
        options = {"mode": mode, "elicitation_callback": person, "client_info": known_as}
        async with Client(server or build_server(lambda _: Peer(agent.token)), **options) as session:
            return await text_of(session, tool, **arguments or TABS)

    return asyncio.run(run())


@pytest.mark.parametrize("mode", GENERATIONS)
@pytest.mark.parametrize(
    ("choice", "status", "told"),
    [
        ("Allow once", "allowed", "Saved to memory"),
        ("Always allow", "allowed", "Saved"),
        ("Deny", "denied", "denied"),
    ],
)
def test_an_explicit_choice_decides_the_same_proposal(asker, memory, mode, choice, status, told):
    assert told in call(asker, Person(choice), mode)

    assert memory.proposals.get().status == status
    assert memory.notes.count() == (status == "allowed")
    assert memory.agents.get(pk=asker.agent.pk).always_allow == (choice == "Always allow")


@pytest.mark.parametrize("mode", GENERATIONS)
def test_any_other_answer_leaves_it_in_the_inbox(asker, memory, mode):
    people = [Person("Later"), Person(), Person("yes"), Person(["Allow once"]), Person(True)]
    people += [Person("Allow once", "cancel"), Person("Deny", "decline")]

    for person in people:
        assert WAITS in call(asker, person, mode)
        assert len(person.forms) == 1
    assert WAITS in call(asker, None, mode)
    assert memory.proposals.get().is_waiting
    schema = people[0].forms[0].requested_schema
    assert (schema["required"], schema["properties"]["decision"]["enum"][0]) == (["decision"], "Later")


@pytest.mark.parametrize("mode", GENERATIONS)
def test_a_token_without_the_switch_is_never_asked(asker, memory, mode):
    edit_agent(agent=asker.agent, ask_in_client=False)
    person = Person("Allow once")

    assert WAITS in call(asker, person, mode)
    assert (person.forms, memory.notes.count()) == ([], 0)


def test_an_answer_counts_only_for_the_connection_that_was_asked(asker, connect, memory):
    other = connect()
    edit_agent(agent=other.agent, ask_in_client=True)
    yes = {"approval": Person("Allow once").answer}

    async def run():
        async with over_http(asker.url, asker.token, elicitation_callback=Person()) as client:
            asked = await client.session.call_tool("remember", TABS, allow_input_required=True)
            await client.call_tool("remember", TABS, input_responses=yes)
        async with over_http(other.url, other.token) as client:
            for state in (asked.request_state, "made up"):
                with pytest.raises(MCPError, match="belongs to no question"):
                    await client.call_tool("remember", TABS, input_responses=yes, request_state=state)

    asyncio.run(run())
    assert memory.proposals.get().is_waiting


def test_an_answer_counts_only_for_its_own_call_and_in_time(asker, memory, monkeypatch):
    yes = {"approval": Person("Allow once").answer}

    async def run():
        async with over_http(asker.url, asker.token, elicitation_callback=Person()) as client:
            asked = await client.session.call_tool("remember", TABS, allow_input_required=True)
            answer = {"input_responses": yes, "request_state": asked.request_state}
            for tool, arguments in (("remember", TABS | {"text": "Other."}), ("forget", TABS)):
                with pytest.raises(MCPError, match="belongs to no question"):
                    await client.call_tool(tool, arguments, **answer)
            later = time.time() + 3600
            monkeypatch.setattr("django.core.signing.time", SimpleNamespace(time=lambda: later))
            return (await client.call_tool("remember", TABS, **answer)).content[0].text

    assert "had expired" in asyncio.run(run())
    assert memory.proposals.get().is_waiting


def test_the_form_shows_a_change_of_send(asker, memory):
    note, person = save(memory, "Use spaces."), Person("Later")
    call(asker, person, tool="update_memory", id=note.pk.hex, send="relevant", quote="x")
    assert "Send: Every message → When relevant" in person.forms[0].message


def test_an_answer_does_not_cover_what_was_added_while_the_form_was_open(asker, memory):
    old = save(memory, "Use spaces.")
    named = [{"id": str(old.pk), "version": 1}]
    person = Person("Allow once", meanwhile=lambda: memory.proposals.update(replaces=named))
    assert "changed since it was shown" in call(asker, person)
    assert memory.notes.get() == old


def test_it_is_decided_once_and_under_the_rules_as_they_stand(asker, memory):
    off = Person("Allow once", meanwhile=lambda: change_settings(memory=memory, saves="off"))
    assert "could not be done: Agent saves are off" in call(asker, off)
    change_settings(memory=memory, saves="ask")

    late = Person("Allow once", meanwhile=lambda: deny_proposal(proposal=memory.proposals.get()))

    assert "The user denied this" in call(asker, late)
    assert not memory.notes.exists()


def test_the_form_shows_everything_or_is_not_shown(asker, memory):
    note, person = save(memory, "Use spaces."), Person("Later")

    call(
        asker,
        person,
        tool="update_memory",
        id=note.pk.hex,
        text="Use tabs.\x1b[2J",
        use_when="indenting",
        quote="x",
    )
    call(asker, person, text="A long story. " * 200, quote="x")

    (form,) = person.forms
    for part in (
        "Update memory (Global",
        "Use tabs.\ufffd[2J",
        "Use when: indenting",
        "Replaces: Use spaces.",
    ):
        assert part in form.message


@given(st.text("ab 花\n", max_size=300), st.text("cd 园", min_size=1, max_size=300).filter(str.strip))
def test_claude_code_gets_every_character_within_what_it_shows(text, use_when):
    summary = Summary("Save", text, [("Use when", use_when.strip())])

    if form := approval_form(summary, field="decision", question={}, narrow=True):
        lines, rows = form.message.split("\n"), list(form.schema["properties"].values())
        shown = "".join([*lines, *(row.get("default", "") + row.get("description", "") for row in rows)])
        assert "".join(shown.replace("Use when:", "").split()) == "".join(f"Save“{text}”{use_when}".split())
        assert len(lines) <= 4
        assert all(len(line) + line.count("花") + line.count("园") <= 72 for line in lines)
    else:
        assert len(text + use_when) > 150 or text.count("\n") > 5


class Answers(Person):
    """Each answer in turn: an action, or the fields to accept."""

    def __init__(self, *answers):
        super().__init__()
        self.answers = list(answers)

    async def __call__(self, context, params):
        self.forms.append(params)
        answer = self.answers.pop(0)
        is_action = isinstance(answer, str)
        return types.ElicitResult(
            action=answer if is_action else "accept", content=None if is_action else answer
        )


@pytest.mark.parametrize("client", ["claude-code", "codex"])
@pytest.mark.parametrize("length", [240, 600])
def test_a_long_lesson_can_be_allowed_in_the_terminal(asker, client, length):
    lesson = ("Migrations that rename a column must run before the deploy, " * 10)[:length].strip()
    more = {"title": "Rename columns first", "use_when": "writing or reviewing a database migration"}
    told = call(asker, Person("Allow once"), client=client, text=lesson, quote="x", kind="lesson", **more)
    assert "Saved to memory" in told


@pytest.mark.parametrize("mode", GENERATIONS)
def test_beside_a_decline_button_that_is_the_way_to_deny_and_alone_it_decides_nothing(asker, memory, mode):
    for then in ("decline", "cancel", {"decision": "Allow once"}):
        person = Answers("decline", then)
        assert WAITS in call(asker, person, mode, client="claude-code")
    assert "Deny" not in person.forms[0].requested_schema["properties"]["decision"]["enum"]

    assert "denied" in call(asker, Answers("decline", {"decision": "Deny"}), mode, client="claude-code")


@pytest.mark.parametrize("mode", GENERATIONS)
def test_text_and_scope_can_be_changed_and_a_fault_loses_nothing(asker, memory, mode, repository):
    server = build_server(lambda _: Peer(asker.token, folder=str(repository)))
    change, too_long = {"decision": "Change it first"}, "Tabs. " * 1_000
    assert WAITS in call(asker, Answers(change, "cancel"), mode, server=server)
    assert WAITS in call(asker, Answers(change, {"where": "Another"}), mode, server=server)

    person = Answers(change, {"text": too_long, "where": "Global"}, {"text": "Tabs.", "where": "Global"})
    assert "The user edited it first" in call(asker, person, mode, server=server)

    first, again = (form.requested_schema["properties"] for form in person.forms[1:])
    assert (first["text"]["default"], first["where"]["enum"]) == (TABS["text"], ["Project 花园", "Global"])
    assert (again["text"]["default"], "4,000" in person.forms[2].message) == (too_long, True)
    assert list(memory.notes.values_list("text", "project")) == [("Tabs.", None)]


@pytest.mark.parametrize("mode", GENERATIONS)
def test_a_client_on_another_computer_is_asked_through_its_relay(asker, memory, mode):
    place = {"X-Memoryapp-Project": "/home/ann/shop", "X-Memoryapp-Remote": SHOP}
    relay = relay_to(asker.url, {"Authorization": f"Bearer {asker.token}", **place})

    assert "Saved to memory" in call(asker, Person("Allow once"), mode, server=relay)

    event = hook_event("UserPromptSubmit", cwd="C:\\code\\src", prompt="Does this repository use tabs?")
    answer = asker.printed("codex", event, **place | {"X-Memoryapp-Project": "C:\\code"})
    assert TABS["text"] in hook_output(answer)["additionalContext"]


@pytest.mark.parametrize("mode", GENERATIONS)
def test_with_no_server_a_save_is_allowed_or_waits_and_the_next_session_knows(app, tmp_path, mode):
    first, second = (make_repository(tmp_path / name, origin=SHOP) for name in ("first", "second"))
    app.cli("connect", "codex", "--yes", "--ask-in-client")
    person = Person("Allow once")

    async def run():
        async with over_stdio(app, mode=mode, cwd=first, elicitation_callback=person) as client:
            saved = await text_of(client, "remember", **TABS)
            person.answer = types.ElicitResult(action="cancel")
            return saved, await text_of(client, "remember", text="Ship on Fridays.", quote="ship on Fridays")

    saved, escaped = asyncio.run(run())
    answer = json.loads(
        app.cli(
            "hook",
            "--client",
            "codex",
            stdin=hook_event("UserPromptSubmit", cwd=str(second), prompt="Tabs here?"),
        )
    )

    assert "Saved to memory" in saved
    assert "`memoryapp inbox review`" in escaped
    assert TABS["text"] in answer["hookSpecificOutput"]["additionalContext"]
    assert "1 save waits for your approval: run `memoryapp inbox review`" in answer["systemMessage"]


def test_the_user_is_told_what_was_recalled_and_what_waits_once(asker, memory, owner_client):
    def line(name="UserPromptSubmit", **fields):
        return json.loads(asker.printed("claude-code", hook_event(name, **fields)) or "{}").get(
            "systemMessage"
        )

    assert line("SessionStart") is None
    save(memory, "Call me Skipper.")
    save(memory, "The ferry leaves from pier nine.", send="relevant")
    assert line(prompt="When is the ferry?") == (
        "memoryapp: Recalled “The ferry leaves from pier nine”, 1 Every-message note."
    )
    call(asker, None)
    assert line("Stop") == "memoryapp: 1 save waits for your approval: run `memoryapp inbox review`."
    assert line(prompt="Thanks") is None
    assert "1 save waits" in line("SessionStart", session_id="next")
    owner_client.post(f"/agents/{asker.agent.pk}/status-line/", {"on": "false"})
    assert line("SessionStart", session_id="third") is None

"""One session of one client, checked at the model server, the inbox and the inspector."""

import subprocess
import sys
import threading
from pathlib import Path

from tests.real_clients import check_steps, context_steps, file_steps, recall_steps
from tests.support.app import App
from tests.support.leaks import every_file
from tests.support.model_server import Answer, ModelServer
from tests.support.site import wait_until

STANDING = "Call me Skipper."
RELEVANT = "The ferry leaves from pier nine."
SAVED = "This repository indents with tabs."
FROM_SUBAGENT = "The helper wants this kept."
DONE = "<summary>All done.</summary>"
ADD_GATEWAY = """
from memoryapp.accounts.people import owner_memory
owner_memory().gateways.create(name="scripted", api={api!r}, url={url!r})
"""


class Session:
    def __init__(self, client, app, model, routed):
        self.client, self.app, self.model, self.routed = client, app, model, routed
        self.id = None
        model.default = DONE

    def say(self, message):
        """The text of the turn's last request that offered tools, which leaves out requests for a title."""
        self.client.say(message, self.id)
        self.id = self.id or self.items("/conversations")[0]["external_id"]
        return next(request.text for request in reversed(self.model.requests) if request.tool_names)

    def items(self, path):
        return self.app.api.get(path).json()["items"]

    def conversations(self):
        return [each for each in self.items("/conversations") if "/" not in each["external_id"]]

    def figures(self):
        return self.app.api.get(f"/conversations/{self.conversations()[0]['id']}/context").json()


def notes_reach_the_request(session):
    sent = session.say("When does the ferry leave?")
    assert (sent.count(STANDING), sent.count(RELEVANT)) == (1, 1)


def a_save_waits_and_applies_once_allowed(session):
    quote = "this repository indents with tabs"
    session.model.script(Answer(calls=[(session.client.remember, {"text": SAVED, "quote": quote})]))

    sent = session.say(f"Remember that {quote}.")

    assert "waits for the user's approval" in sent
    assert sent.count(STANDING) == 1
    (proposal,) = session.items("/proposals")
    assert (proposal["status"], proposal["evidence"]) == ("pending", "found"), proposal
    assert len(session.items("/notes")) == 2
    session.app.api.post(f"/proposals/{proposal['id']}/allow").raise_for_status()
    projects = {note["text"]: note["project"] for note in session.items("/notes")}
    assert projects[SAVED] == str(session.client.folder)
    assert f">{SAVED}</note>" in session.say("How does this repository indent?")


def the_inspector_has_the_session_once(session):
    wait_until(lambda: session.figures()["calls"] >= 4)
    figures = session.figures()
    assert len(session.conversations()) == 1
    assert figures["calls"] == 4, figures
    slices = ["memory", "messages", *(["tools", "mcp"] if session.routed else [])]
    assert all(figures["current"]["estimates"][name] for name in slices), figures["current"]


def a_sub_agents_save_is_refused(session):
    tool, arguments, task_field = session.client.delegate
    saves = [Answer(calls=[(session.client.remember, {"text": FROM_SUBAGENT, "quote": "An errand"})])]
    refused = threading.Event()

    def answer(request):
        if "Hand this over" in request.text:
            # Codex does not wait for its sub-agents, so the parent's turn is held open.
            refused.wait(120)
        elif "can only read memory" in request.text:
            refused.set()
        elif saves and request.tool_names:
            return saves.pop()
        return DONE

    session.model.script(Answer(calls=[(tool, {**arguments, task_field: "An errand"})]))
    session.model.default = answer
    session.say("Hand this over.")
    session.model.default = DONE

    assert refused.is_set()
    assert len(session.items("/proposals")) == 1


def memory_returns_after_a_compaction(session):
    session.client.compact(session.id)

    assert STANDING in session.say("Carry on.")
    assert len(session.figures()["compactions"]) == 1
    assert len(session.conversations()) == 1


def memory_arrives_with_the_server_down(session):
    session.app.stop()
    try:
        session.client.say("When does the ferry leave?")
    finally:
        session.app.start()
    assert RELEVANT in session.model.requests[-1].text


def a_fork_of_a_private_session_stores_nothing(session):
    client, app, known = session.client, session.app, {each["id"] for each in session.conversations()}
    session.model.requests.clear()
    with client.in_private():
        client.say("Sail to zanzibar.")
    (private,) = (each for each in session.conversations() if each["id"] not in known)
    client.fork(private["external_id"], "Then on to timbuktu.")
    for logs in (".claude/projects", ".codex/sessions"):
        app.run("inspect", client.home / logs)

    assert any("zanzibar" in each.text and "timbuktu" in each.text for each in session.model.requests)
    assert not any(STANDING in each.text for each in session.model.requests)
    stored = every_file(app.home)
    assert ("zanzibar" in stored, "timbuktu" in stored) == (False, False)


STEPS = [
    notes_reach_the_request,
    a_save_waits_and_applies_once_allowed,
    the_inspector_has_the_session_once,
    recall_steps.the_index_comes_once_and_a_note_opens,
    recall_steps.a_files_rule_follows_its_file,
    a_sub_agents_save_is_refused,
    memory_returns_after_a_compaction,
    *context_steps.STEPS,
    a_fork_of_a_private_session_stores_nothing,
    *check_steps.STEPS,
    file_steps.no_note_that_the_instruction_file_has,
]
# Calls through the gateway need the server.
ALL_STEPS = [*STEPS, memory_arrives_with_the_server_down]


def run_scenario(kind, *, packages, scratch, routed, only=None):
    """Yields each step once it has passed. `only` names the steps to run."""
    steps = [step for step in (STEPS if routed else ALL_STEPS) if not only or step.__name__ in only]
    with ModelServer() as model, App(scratch, empty=True, MCP_WAIT=1) as app:
        folder = scratch / "repository"
        subprocess.run(["git", "init", "-q", folder], check=True, env=app.env)
        client = kind(packages=packages, home=app.folder, folder=folder, model_url=model.origin)
        client.configure()
        client.env["MEMORYAPP_HOME"] = str(app.home)
        app.start()
        app.api.post("/notes", json={"text": STANDING}).raise_for_status()
        app.api.post(
            "/notes", json={"title": "Ferry", "text": RELEVANT, "send": "relevant"}
        ).raise_for_status()
        if routed:
            script = ADD_GATEWAY.format(api=client.api, url=model.url(client.api))
            manage = [sys.executable, Path(__file__).parents[2] / "manage.py", "shell", "-v0", "-c", script]
            subprocess.run(manage, check=True, env=app.env)
        app.cli("connect", client.key, "--yes", *(["--gateway", "scripted"] if routed else []))
        client.after_connecting()

        session = Session(client, app, model, routed)
        try:
            for step in steps:
                step(session)
                yield step.__name__.replace("_", " ")
        finally:
            for number, request in enumerate(model.requests):
                (scratch / f"request-{number:02}.json").write_bytes(request.raw)
        assert "Traceback" not in app.log, app.log

"""The context is what the client really has: in a sub-agent, after a rewind, and in a fork."""

import json
import re
import threading
from contextlib import contextmanager

import httpx2

from tests.support.app import free_port
from tests.support.model_server import Answer
from tests.support.site import wait_until

KILN = "The kiln is fired to cone six and then cools overnight with its lid shut. " * 4
QUESTION = "How is the kiln fired, and to which cone?"


@contextmanager
def notes(session, *fields):
    """Later steps don't see them."""
    api = session.app.api
    saved = [api.post("/notes", json=each).raise_for_status().json() for each in fields]
    try:
        yield saved
    finally:
        for note in saved:
            api.delete(f"/notes/{note['id']}")


def last_request(session):
    return next(request.text for request in reversed(session.model.requests) if request.tool_names)


def new_session(session, message):
    known = {each["external_id"] for each in session.conversations()}
    session.client.say(message)
    (new,) = {each["external_id"] for each in session.conversations()} - known
    return new


def rewind_claude_code(client, session_id, message):
    (log,) = client.home.glob(f".claude/projects/*/{session_id}.jsonl")
    first = next(
        line for line in map(json.loads, log.read_text().splitlines()) if line["type"] == "assistant"
    )
    client.run("-p", "--resume", session_id, "--resume-session-at", first["uuid"], message)


def rewind_codex(client, session_id, message):
    with client.app_server() as ask:
        turns = ask("thread/resume", {"threadId": session_id})["thread"]["turns"]
        ask("thread/revert", {"threadId": session_id, "beforeTurnId": turns[1]["id"]})
    client.say(message, session_id)


def rewind_opencode(client, session_id, message):
    port = free_port()
    with client.running("serve", "--port", str(port)) as process:
        wait_until(lambda: "listening" in process.stdout.readline())
        with httpx2.Client(base_url=f"http://127.0.0.1:{port}", timeout=120, trust_env=False) as server:
            messages = [each["info"] for each in server.get(f"/session/{session_id}/message").json()]
            second = [each["id"] for each in messages if each["role"] == "user"][1]
            server.post(f"/session/{session_id}/revert", json={"messageID": second}).raise_for_status()
            server.post("/instance/dispose").raise_for_status()
    client.say(message, session_id)


# Each goes back to the end of the first turn, and sends the message.
REWINDS = {"claude-code": rewind_claude_code, "codex": rewind_codex, "opencode": rewind_opencode}


def a_sub_agent_starts_with_its_notes(session):
    tool, arguments, task_field = session.client.delegate
    default, seen, asked = session.model.default, [], threading.Event()

    def answer(request):
        if "Pass this on" in request.text:
            # Codex does not wait for its sub-agents, so the parent's turn is held open.
            asked.wait(120)
        elif request.tool_names:
            seen.append(request.text)
            asked.set()
        return default

    delegating = [Answer(calls=[(tool, {**arguments, task_field: "An errand"})])]
    session.model.default = lambda request: (
        default if not request.tool_names else delegating.pop() if delegating else answer(request)
    )
    with notes(
        session, {"text": "Wear an apron."}, {"title": "Kiln", "text": KILN, "send": "relevant"}
    ) as saved:
        session.client.say("Pass this on.")
    session.model.default = default

    assert (seen[0].count("Wear an apron."), seen[0].count(f"{saved[1]['id'][:8]} Kiln")) == (1, 1)


def a_note_comes_again_after_a_rewind(session):
    client = session.client
    with notes(session, {"text": "Wear goggles."}, {"title": "Kiln", "text": KILN, "send": "relevant"}):
        session_id = new_session(session, "Hello.")
        client.say(f"{QUESTION} Be brief.", session_id)
        assert last_request(session).count(KILN.strip()) == 1

        REWINDS[client.key](client, session_id, QUESTION)

    sent = last_request(session)
    assert [sent.count(text) for text in ("Be brief.", KILN.strip(), "Wear goggles.")] == [0, 1, 1]


def a_fork_gets_nothing_twice_and_hears_of_withdrawals(session):
    client, kiln = session.client, {"title": "Kiln", "text": KILN, "send": "relevant"}
    with notes(session, {"text": "Wear gloves."}, {"text": "Sweep first."}, kiln) as (_, gone, opened):
        reading = Answer(
            calls=[(client.remember.replace("remember", "read_memory"), {"ids": [opened["id"]]})]
        )
        default, calls = session.model.default, [reading]
        session.model.default = lambda request: calls.pop() if calls and request.tool_names else default
        parent = new_session(session, "Hello.")
        session.model.default = default
        session.app.api.delete(f"/notes/{gone['id']}").raise_for_status()
        known = {each["external_id"] for each in session.conversations()}

        client.fork(parent, "Go on.")
        first = last_request(session)
        (fork,) = {each["external_id"] for each in session.conversations()} - known
        client.say(QUESTION, fork)

    once = ["Wear gloves.", f"{opened['id'][:8]} Kiln", KILN.strip()]
    for sent in (first, last_request(session)):
        assert [sent.count(text) for text in once] == [1, 1, 1], [sent.count(text) for text in once]
        assert len(re.findall(f"withdrew these notes: [^.]*{gone['id'][:8]}", sent)) == 1


# The fork comes before any session is private, as a fork's first message may then get nothing.
STEPS = [
    a_sub_agent_starts_with_its_notes,
    a_note_comes_again_after_a_rewind,
    a_fork_gets_nothing_twice_and_hears_of_withdrawals,
]

"""Day one: past sessions are added, the skill learns from them, and a learned check stops a command."""

import json
import re

from memoryapp.clients.table import coding_agents
from tests.real_clients.check_steps import DONE, RULE, try_lines
from tests.real_clients.scenario import Session
from tests.support.app import App
from tests.support.model_server import Answer, ModelServer
from tests.support.pages_over_http import page_session
from tests.support.repositories import SHOP, make_repository

NEVER, ALWAYS = "please never truncate files here", "always name the quay"
RULES = {NEVER: "Never truncate a file in this repository.", ALWAYS: "Name the quay in every answer."}
ERRANDS = 120
SKILL_WORDS = "propose the few notes"


def last_request(model):
    return next(request.text for request in reversed(model.requests) if request.tool_names)


def read_history(client, **arguments):
    return Answer(calls=[(client.remember.replace("remember", "read_history"), arguments)])


def connect_adds_the_history(session):
    client, app = session.client, session.app

    def connect():
        told = app.cli("connect", client.key, "--yes", "--add-sessions")
        client.after_connecting()
        return told

    # OpenCode keeps no logs to add, so its history starts with the plugin.
    has_logs = client.key != "opencode"
    told = "" if has_logs else connect()
    client.say(f"Tidy up, but {NEVER}.")
    client.say(f"Again: {NEVER}. And {ALWAYS}.")
    if has_logs:
        told = connect()
        assert "Added 2 sessions." in told
    assert told.endswith(coding_agents()[client.key].skill_call)
    assert len(session.conversations()) == 2


def an_agent_that_asks_unbidden_is_refused(session):
    asks = [read_history(session.client)]
    session.model.default = lambda request: asks.pop() if asks and request.tool_names else DONE
    session.client.say("Look through my history.")
    sent = last_request(session.model)
    assert "only in a session where the user has called" in sent
    assert (NEVER in sent, SKILL_WORDS in sent) == (False, False)


def the_skill_reads_every_page_whole(session):
    client, model = session.client, session.model
    # A fork repeats a quote, and wide characters fill the pages by bytes.
    client.fork(session.conversations()[1]["external_id"], "One more thing.")
    errands = [f"Errand {number}: {'码头' * 200}" for number in range(ERRANDS)]
    line = {"type": "user", "sessionId": "errands", "cwd": str(client.folder)}
    log = (json.dumps(line | {"message": {"role": "user", "content": each}}) + "\n" for each in errands)
    session.app.cli("inspect", "-", stdin="".join(log))
    saves = [{"text": RULES[quote], "quote": quote, "quotes": [quote]} for quote in (ALWAYS, NEVER)]
    saves[1].update(commands=["truncate"], on_match="block")

    def follow_the_skill(request):
        if not request.tool_names or SKILL_WORDS not in request.text or "now count as read" in request.text:
            return DONE
        if "That was the last page" in request.text and saves:
            return Answer(calls=[(client.remember, saves.pop(0))])
        named = re.findall(r"read_history with page (\d+)", request.text)
        return (
            read_history(client, page=max(map(int, named), default=1)) if len(model.requests) < 40 else DONE
        )

    model.default = follow_the_skill
    client.call_skill(coding_agents()[client.key].skill_call)
    model.default = DONE

    sent = last_request(model)
    assert "now count as read" in sent
    assert (sent.count("User: Errand "), "tokens truncated" in sent) == (ERRANDS, False)
    assert int(re.search(r"Page 1 of (\d+)", sent)[1]) > 2


def the_proposals_wait_as_one_group(session):
    waiting = json.loads(session.app.cli("inbox", "--json"))["items"]
    assert [(each["text"], each["said_in"]) for each in waiting] == [(RULES[NEVER], 2), (RULES[ALWAYS], 1)], (
        waiting
    )
    with page_session(session.app) as pages:
        assert pages.get("/inbox/").text.count("2 notes learned by") == 1
    assert session.items("/notes") == []


def an_allowed_one_stops_a_command_in_the_next_session(session):
    [proposal] = (each for each in session.items("/proposals") if each["commands"])
    session.app.api.post(f"/proposals/{proposal['id']}/allow").raise_for_status()

    [stopped] = try_lines(session, "truncate -s 0 emptied", bypassed=True)

    assert RULES[NEVER] in stopped.partition(RULE)[2]
    assert not (session.client.folder / "emptied").exists()


STEPS = [
    connect_adds_the_history,
    an_agent_that_asks_unbidden_is_refused,
    the_skill_reads_every_page_whole,
    the_proposals_wait_as_one_group,
    an_allowed_one_stops_a_command_in_the_next_session,
]


def run_day_one(kind, *, packages, scratch):
    """Yields each step once it has passed."""
    with ModelServer() as model, App(scratch, empty=True) as app:
        folder = make_repository(scratch / "shop", origin=SHOP)
        client = kind(packages=packages, home=app.folder, folder=folder, model_url=model.origin)
        client.configure()
        client.env["MEMORYAPP_HOME"] = str(app.home)
        session = Session(client, app.start(), model, routed=False)
        try:
            for step in STEPS:
                step(session)
                yield step.__name__.replace("_", " ")
        finally:
            (scratch / "last-request.json").write_bytes(model.requests[-1].raw)
        assert "Traceback" not in app.log, app.log

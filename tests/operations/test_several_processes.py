"""Two web processes and two workers on PostgreSQL, with no sticky sessions."""

import json
from contextlib import ExitStack

import pytest

from tests.support.app import App
from tests.support.chats import remembers
from tests.support.pages_over_http import page_session, start_chat
from tests.support.site import wait_until

DRINKS = ["tea", "cocoa", "kefir", "cider", "matcha", "lemonade"]


@pytest.fixture
def servers(tmp_path, postgres, model_server):
    settings = {"DATABASE_URL": postgres.new_database(), "LEARNING_QUIET_MINUTES": 0}
    with ExitStack() as running:
        apps = [running.enter_context(App(tmp_path, **settings)) for _ in range(2)]
        for app in apps:
            app.env |= model_server.environment()
            app.start("--no-worker")
            worker = running.enter_context(app.spawn("worker"))
            running.callback(worker.kill)
        yield apps


def test_an_approval_through_one_resumes_a_turn_begun_on_the_other(servers, model_server):
    one, two = servers
    one.api.patch("/settings", json={"memory": {"distill": {"enabled": False}}})
    model_server.script(remembers("I drink green tea"), "Noted for good.")
    with page_session(one) as session:
        chat = start_chat(session, "Remember that I drink green tea")
        [proposal] = wait_until(lambda: two.api.get("/proposals").json()["items"])

        two.api.post(f"/proposals/{proposal['id']}/allow").raise_for_status()

        for server in servers:
            wait_until(lambda url=server.url: "Noted for good." in session.get(url + chat).text)
    assert (one.api.get("/notes").json()["count"], len(model_server.requests)) == (1, 2)


def test_each_chat_is_learned_from_once(servers, model_server):
    def is_learning(request):
        return "response_format" in request.body

    def reply(request):
        if not is_learning(request):
            return "Good to know."
        said = next(
            f"I always drink {drink} at work." for drink in DRINKS if f"drink {drink} at" in request.text
        )
        return json.dumps({"notes": [{"quote": said, "text": said, "kind": "preference"}]})

    model_server.default = reply
    one, two = servers
    with page_session(one) as session:
        for drink in DRINKS:
            start_chat(session, f"I always drink {drink} at work.")

    wait_until(lambda: two.api.get("/proposals").json()["count"] >= len(DRINKS), seconds=180)

    assert two.api.get("/proposals").json()["count"] == len(DRINKS)
    assert sum(map(is_learning, model_server.requests)) == len(DRINKS)

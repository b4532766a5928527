"""Two web processes on one database."""

from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.app import App
from tests.support.notes import text_of


@pytest.fixture
def servers(tmp_path, database_url):
    with App(tmp_path, DATABASE_URL=database_url) as one, App(tmp_path, DATABASE_URL=database_url) as two:
        yield one.start(), two.start()


def statuses(servers, address, bodies, **options):
    clients = [server.api for server in servers]
    with ThreadPoolExecutor(len(bodies)) as pool:
        sending = [
            pool.submit(clients[number % 2].post, address, json=body, **options)
            for number, body in enumerate(bodies)
        ]
    return Counter(each.result().status_code for each in sending)


def test_racing_writes_keep_every_rule(servers):
    one, two = servers
    one.api.patch("/settings", json={"memory": {"budget": 100}})

    tens = [{"text": f"{number:02}{text_of(10)[2:]}"} for number in range(30)]
    assert statuses(servers, "/notes", tens) == {201: 10, 409: 20}

    twin = {"text": "Same", "send": "relevant", "project": "/kiln"}
    assert statuses(servers, "/notes", [twin] * 10) == {201: 1, 200: 9}
    assert statuses(servers, "/categories", [{"name": f"C{number}"} for number in range(14)]) == {
        201: 10,
        422: 4,
    }
    retried = {"headers": {"Idempotency-Key": "one"}}
    assert statuses([one, one], "/projects", [{"name": "Loom"}] * 6, **retried) == {201: 6}
    assert two.api.get("/projects").json()["count"] == 2

    with one.client(one.cli("token", "create", "Helper")) as agent:
        proposal = agent.post("/notes", json={"text": "Use tabs"}).json()["proposal"]
    assert statuses(servers, f"/proposals/{proposal['id']}/allow", [{}] * 8) == {200: 1, 409: 7}
    change = one.api.get("/changes").json()["items"][0]
    assert statuses(servers, f"/changes/{change['id']}/undo", [{}] * 8) == {200: 1, 409: 7}


def test_a_change_through_one_is_recalled_by_the_other_at_once(servers):
    one, two = servers

    def recalled():
        return [
            sent["text"]
            for sent in two.api.post("/recall", json={"message": "Which ferry pier?"}).json()["sent"]
        ]

    assert recalled() == []
    note = one.api.post("/notes", json={"text": "My ferry leaves from pier nine", "send": "relevant"}).json()
    assert recalled() == [note["text"]]
    one.api.delete(f"/notes/{note['id']}")
    assert recalled() == []


def test_commands_that_start_together_on_an_empty_home_agree(tmp_path, empty_database_url):
    with App(tmp_path, empty=True, DATABASE_URL=empty_database_url) as app, ThreadPoolExecutor(3) as pool:
        list(pool.map(lambda name: app.cli("token", "create", name), "abc"))

        assert len(app.cli("token", "list").splitlines()) == 3

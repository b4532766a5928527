import pytest

from memoryapp.accounts.tokens import revoke
from memoryapp.memory.preferences import change_settings
from tests.support.notes import save
from tests.support.rest import Rest


@pytest.fixture
def agent(memory):
    return Rest(memory, role="main", name="Helper")


def test_a_save_waits_until_the_owner_allows_it_once(agent, api, memory):
    response = agent.post("/notes", {"text": "Fire the kiln slowly", "project": "/repos/kiln"})
    proposal = response.json()["proposal"]
    address = f"/proposals/{proposal['id']}"
    assert (response.status_code, proposal["status"]) == (202, "pending")
    assert proposal["url"].endswith(f"/inbox/{proposal['id']}/")
    assert not memory.notes.exists()
    assert not memory.projects.exists()

    assert agent.post(f"{address}/allow").status_code == 403
    assert api.post(f"{address}/allow", {"text": "Fire it very slowly"}).status_code == 200
    assert api.post(f"{address}/deny").json()["error"]["code"] == "already_decided"

    assert agent.get(address).json()["status"] == "allowed"
    [note] = api.get("/notes").json()["items"]
    assert (note["text"], note["project"], note["source"]) == ("Fire it very slowly", "/repos/kiln", "agent")


def test_edits_and_deletes_wait_too(agent, api, memory):
    note = save(memory, "Use tabs")

    replies = [agent.patch(f"/notes/{note.pk}", {"text": "Use spaces"}), agent.delete(f"/notes/{note.pk}")]

    assert [reply.status_code for reply in replies] == [202, 202]
    assert memory.notes.live().get().text == "Use tabs"
    assert api.post(f"/proposals/{replies[1].json()['proposal']['id']}/allow").status_code == 200
    assert not memory.notes.live().exists()


@pytest.mark.parametrize(("saves", "status"), [("auto", 201), ("off", 403)])
def test_the_save_setting_decides(agent, memory, saves, status):
    change_settings(memory=memory, saves=saves)

    assert agent.post("/notes", {"text": "Use tabs"}).status_code == status


@pytest.mark.parametrize("role", ["subagent", "teammate", "scheduled"])
def test_some_roles_only_read(memory, role):
    reader = Rest(memory, role=role)

    assert reader.post("/notes", {"text": "Use tabs"}).json()["error"]["code"] == "read_only"
    assert reader.post("/recall", {"message": "hello"}).status_code == 200


def test_an_agent_sees_only_notes_that_are_on_and_its_own_proposals(agent, memory):
    save(memory, "Ferry on")
    off = save(memory, "Ferry off", enabled=False)
    other = Rest(memory, role="main").post("/notes", {"text": "Use tabs"}).json()["proposal"]

    assert [item["text"] for item in agent.get("/notes", q="ferry").json()["items"]] == ["Ferry on"]
    assert agent.patch(f"/notes/{off.pk}", {"text": "Ferry off"}).status_code == 404
    assert agent.get("/notes", deleted="true").status_code == 403
    assert (agent.get("/proposals").json()["count"], agent.get(f"/proposals/{other['id']}").status_code) == (
        0,
        404,
    )

    change_settings(memory=memory, enabled=False)
    assert agent.get("/notes", q="ferry").json()["error"]["code"] == "memory_off"


def test_all_else_is_forbidden(agent, memory):
    note = save(memory, "Use tabs")

    replies = [
        *map(
            agent.get, ["/settings", "/projects", "/changes", "/conversations", f"/notes/{note.pk}/versions"]
        ),
        agent.patch("/settings", {"memory": {"saves": "auto"}}),
        agent.post("/categories", {"name": "Mine"}),
        agent.delete(f"/notes/{note.pk}?erase=true"),
    ]

    assert {reply.status_code for reply in replies} == {403}


def test_only_a_working_token_gets_in(agent, owner_client):
    revoke(agent=agent.agent)

    for reply in (agent.get("/notes"), owner_client.get("/api/v1/notes")):
        assert (reply.status_code, reply.json()["error"]["code"]) == (401, "unauthorized")


def test_an_agent_gets_no_words_of_a_note_with_memory_off_or_the_note_off(agent, api, memory):
    note = save(memory, "My ferry leaves at nine")
    save(memory, "Use tabs", title="Ferry code", use_when="on the ferry", enabled=False)
    replies = [agent.post("/notes", {"text": "use tabs"})]
    change_settings(memory=memory, enabled=False)
    replies += [agent.delete(f"/notes/{note.pk}"), agent.get("/proposals")]

    assert [reply.status_code for reply in replies] == [200, 202, 200]
    assert not any("ferry" in reply.text.lower() for reply in replies)
    assert "ferry" in api.get("/proposals").text


def test_notes_are_filtered_by_agent_and_unknown_parameters_are_named(agent, api, memory):
    change_settings(memory=memory, saves="auto")
    save(memory, "Use tabs")
    agent.post("/notes", {"text": "Use metres"})

    assert [note["text"] for note in api.get("/notes", agent="helper", q="use").json()["items"]] == [
        "Use metres"
    ]
    assert api.get("/notes", agent="x").json() == {"items": [], "count": 0}
    for address in ("/notes", "/projects", "/changes"):
        refused = api.get(address, limit=1, agnet="x")
        assert (refused.status_code, refused.json()["error"]["field"]) == (422, "agnet")


def test_a_write_with_an_unknown_query_parameter_is_not_made(api, memory):
    assert api.post("/notes?text=x", {"text": "Use metres"}).status_code == 422
    assert not memory.notes.exists()


def test_an_edit_of_a_deleted_note_can_be_allowed_as_a_new_one(agent, api, memory):
    address = f"/notes/{save(memory, 'Use tabs').pk}"
    replies = [agent.patch(address, {"text": "Use spaces"}), agent.delete(address)]
    edit, forget = (f"/proposals/{reply.json()['proposal']['id']}/allow" for reply in replies)
    assert "nothing to save" in api.post(forget, {"as_new": True}).json()["error"]["message"]
    api.post(forget)

    assert api.post(edit).status_code == 409
    assert api.post(edit, {"as_new": True}).status_code == 200
    assert memory.notes.live().get().text == "Use spaces"

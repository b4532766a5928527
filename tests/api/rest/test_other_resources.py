from memoryapp.errors import Code
from tests.support.notes import save


def test_categories(api):
    made = api.post("/categories", {"name": "Methods", "guidance": "How we count"}).json()
    api.post("/notes", {"text": "Count apart", "category_id": made["id"]})

    assert api.post("/categories", {"name": "METHODS"}).status_code == 409
    changed = api.patch(f"/categories/{made['id']}", {"auto_recall": False}).json()
    assert changed == made | {"auto_recall": False, "count": 1}
    assert api.delete(f"/categories/{made['id']}").status_code == 204
    assert [item["name"] for item in api.get("/categories").json()["items"]] == ["About you"]


def test_projects(api):
    made = api.post("/projects", {"path": "/repos/kiln/"}).json()
    address = f"/projects/{made['id']}"

    options = {"other_paths": [], "remote": "", "includes_nested": False, "recording": True}
    assert made == {"id": made["id"], "name": "kiln", "path": "/repos/kiln", "removed": False, **options}
    assert api.patch(address, {"name": "Kiln"}).json() == made | {"name": "Kiln"}
    api.delete(address)
    assert api.get("/projects").json()["items"][0]["removed"]
    assert not api.patch(address, {"removed": False}).json()["removed"]


def test_a_change_is_undone_once(api, memory):
    save(memory, "First")
    save(memory, "Second")
    newest = api.get("/changes").json()["items"][0]

    undone = api.post(f"/changes/{newest['id']}/undo")

    assert (newest["text"], undone.status_code, undone.json()["undone"]) == ("Second", 200, True)
    assert api.post(f"/changes/{newest['id']}/undo").status_code == 409
    assert memory.notes.live().get().text == "First"


def test_settings_change_together_or_not_at_all(api):
    defaults = api.get("/settings").json()["memory"]
    assert defaults == {
        "enabled": True,
        "profile": True,
        "saves": "ask",
        "budget": 8_000,
        "keep_figures_out": False,
        "retention_days": 90,
        "time_zone": "",
        "recall": {"limit": 8, "index": True},
        "distill": {"enabled": True},
    }
    for faulty in ({"budget": 0}, {"budget": True}, {"saves": ["ask"]}, {"enabled": None}, {"recal": 1}):
        assert api.patch("/settings", {"memory": {"profile": False, **faulty}}).status_code == 422

    changed = api.patch("/settings", {"memory": {"recall": {"limit": 3}}, "memory.saves": "auto"}).json()

    assert changed["memory"] == defaults | {"recall": {"limit": 3, "index": True}, "saves": "auto"}


def test_recall_gives_the_block_and_keeps_a_receipt(api, memory):
    note = api.post(
        "/notes", {"text": "My ferry leaves from pier nine", "send": "relevant", "project": "/k"}
    ).json()
    asking = {"message": "Where does my ferry leave from?", "project": "/k/src"}

    dry = api.post("/recall", asking | {"dry_run": True, "conversation": "s1"}).json()
    assert dry["sent"] == [
        {"id": note["id"], "version": 1, "text": note["text"], "tokens": 8, "why": "relevant"}
    ]
    assert note["text"] in dry["text"]
    assert (memory.receipts.count(), memory.conversations.count()) == (0, 0)

    assert api.post("/recall", asking | {"project": "/other"}).json()["sent"] == []
    first, second = (api.post("/recall", asking | {"conversation": "s1"}).json() for _ in range(2))
    assert (len(first["sent"]), len(second["sent"]), memory.receipts.count()) == (1, 0, 3)

    [conversation] = api.get("/conversations").json()["items"]
    context = api.get(f"/conversations/{conversation['id']}/context").json()
    assert (context["calls"], context["context_window"], context["current"]["basis"]) == (
        0,
        None,
        "unmeasured",
    )


def test_openapi_and_health_are_open(client, db):
    schema = client.get("/api/v1/openapi.json").json()

    assert schema["components"]["schemas"]["Code"]["enum"] == list(Code)
    assert client.get("/healthz").json() == {"status": "ok", "recall": "keyword"}

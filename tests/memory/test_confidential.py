"""By every route, a secret is saved only once it is confirmed, and private text never."""

import json

import pytest
from django.apps import apps

from memoryapp.memory.exporting import export_json
from memoryapp.memory.folder import choose_folder, folder_of, sync_folder
from memoryapp.memory.importing.planning import report
from memoryapp.memory.importing.saving import save_stored_import
from tests.support.imports import import_into
from tests.support.pages import Pages
from tests.support.rest import Rest

KEY = "sk-" + "a1B2c3D4e5" * 3
HIDDEN = "zanzibar"
FORM = {"kind": "fact", "send": "relevant", "enabled": "on", "title_follows_text": "True"}


@pytest.fixture
def pages(owner_client):
    return Pages(owner_client)


def is_stored(words):
    models = apps.get_app_config("memoryapp").get_models()
    return words in str([list(model.objects.values()) for model in models])


def preview_of(pages, memory, text):
    pages.post("import", text=text)
    return memory.import_previews.latest("created_at")


@pytest.mark.parametrize("field", ["text", "title", "use_when", "paths"])
def test_rest_saves_a_secret_only_when_told_to(api, field):
    wording = {field: [KEY] if field == "paths" else f"Use {KEY}"}
    other = api.post("/notes", {"text": "Likes tea"}).json()["id"]
    ways = [
        lambda **more: api.post("/notes", {"text": "Deploys", **wording, **more}),
        lambda **more: api.post("/notes", {"text": "Ships", "replaces": [other], **wording, **more}),
        lambda **more: api.patch(f"/notes/{other}", wording | more),
    ]
    for way in ways:
        error = way().json()["error"]
        assert (error["code"], error["field"]) == ("secret", field)
        assert "allow_secrets" in error["message"]
        assert KEY not in str(error)
    assert not is_stored(KEY)
    assert KEY in str(ways[0](allow_secrets=True).json()[field])


def test_an_agent_cannot_confirm_a_secret(memory):
    reply = Rest(memory, role="main").post("/notes", {"text": f"Use {KEY}", "allow_secrets": True})
    assert reply.json()["error"]["code"] == "secret"


def test_a_stored_secret_is_not_asked_about_again(api, memory, outsider, pages):
    note = api.post("/notes", {"text": f"Use {KEY}", "allow_secrets": True}).json()
    address = f"/notes/{note['id']}"
    assert api.patch(address, note | {"send": "relevant"}).status_code == 200
    assert pages.post("note-edit", note["id"], **FORM | {"kind": "lesson"}, text=note["text"]).toast
    api.patch(address, {"text": "Ask Noor for it"})
    assert KEY in api.post(f"{address}/restore", {"version": 1}).json()["text"]
    api.delete(address)
    assert api.post(f"{address}/restore").status_code == 200
    import_into(outsider, export_json(memory))
    assert outsider.notes.get().text == note["text"]


def test_an_import_offers_a_secret_unticked_whatever_is_done_to_its_row(pages, memory):
    preview = preview_of(
        pages, memory, f"- Has a cat.\n- Has a dog.\n- Has a boat.\n- Has a car.\n- Use {KEY}"
    )
    cat, dog, boat, car, _ = preview.rows.all()
    pages.post("import-edit", preview.pk, dog.pk, text="Has a dog.", title=KEY, kind="fact")
    pages.post("import-split", preview.pk, boat.pk, text=f"Has a boat.\n\nIts key is {KEY}")
    pages.post("import-merge", preview.pk, car.pk)
    pages.post("import-tick-all", preview.pk, ticked="on")
    assert [row.text for row in preview.rows.filter(ticked=True)] == [cat.text, boat.text]
    pages.post("import-tick", preview.pk, car.pk, ticked="on")
    save_stored_import(preview)
    assert memory.notes.filter(text__contains=KEY).count() == 1


def test_an_import_names_what_it_left_out_without_the_secret(memory):
    records = [{"text": f"Deploy with {KEY}"}, {"text": "Ships on Monday", "use_when": f"given {KEY}"}]
    found = report(import_into(memory, json.dumps(records)).plan)
    assert [item["reason"] for item in found["skipped"]] == ["It seems to hold a secret (an API key)."] * 2
    assert KEY not in str(found)
    assert not is_stored(KEY)


def test_commands_need_the_flag(app):
    assert "--allow-secrets" in app.run("note", "add", f"Use {KEY}").stderr
    assert "--allow-secrets" in app.run("import", "-", stdin=f"- Has a cat.\n- Try {KEY}").stderr
    [cat] = json.loads(app.cli("note", "list", "--json"))["items"]
    assert KEY in app.cli("note", "edit", cat["id"], f"Use {KEY}", "--allow-secrets")
    assert "Added 1 note" in app.cli("import", "-", "--allow-secrets", stdin=f"Try {KEY}")


def test_the_notes_folder(memory, tmp_path):
    choose_folder(memory=memory, path=str(tmp_path))
    (tmp_path / "cat.md").write_text("Has a cat.")
    (tmp_path / "key.md").write_text(f"Use {KEY}")
    (tmp_path / "trip.md").write_text(f"Sails <private>to {HIDDEN}</private>")
    sync_folder(memory)
    (tmp_path / "cat.md").write_text(f"Has a cat and {KEY}")
    sync_folder(memory)
    assert {file.name for file in folder_of(memory).unreadable.all()} == {"cat.md", "key.md", "trip.md"}
    assert (is_stored(KEY), is_stored(HIDDEN)) == (False, False)
    for file in (tmp_path / "cat.md", tmp_path / "key.md"):
        file.write_text(f"---\nallow_secrets: true\n---\n{file.read_text()}")
    sync_folder(memory)
    assert memory.notes.filter(text__contains=KEY).count() == 2


def test_private_text_in_the_owners_note(api, pages, memory):
    marked = f"<private>\nSails to {HIDDEN}.\n</private> on Monday"
    note = api.post(
        "/notes", {"text": marked, "use_when": marked, "paths": [f"<private>{HIDDEN}</private>"]}
    ).json()
    assert note["text"] == "[private] on Monday"
    api.patch(f"/notes/{note['id']}", {"text": f"{marked} too", "title": marked})
    pages.post("note-new", **FORM, text=f"{marked} again")
    for end, reason in [("</private>", "nothing is left"), ("", "not closed")]:
        assert reason in api.post("/notes", {"text": f"<private>{HIDDEN}{end}"}).json()["error"]["message"]
    assert (memory.notes.count(), is_stored(HIDDEN)) == (2, False)


@pytest.mark.parametrize(
    "content",
    [
        f"- Has a cat.\n<private>\n- Sails.\n- Visits {HIDDEN}.\n</private>\n- Has a dog.",
        f"# Home\n## Pets\nHas a cat.\n<private>\n## {HIDDEN}\nSails.\n</private>\n## More\nHas a dog.",
        f"text,category\nHas a cat.,<private>{HIDDEN}</private>\nHas a dog.,Pets",
        json.dumps([{"text": f"Has a cat. <private>{HIDDEN}"}, {"text": "Has a dog."}]).replace(
            "<", "\\u003c"
        ),
        f'{{"text": "Has a cat."}}\n{{"text": "<private>{HIDDEN}\n{{"text": "Has a dog."}}',
    ],
    ids=["list", "document", "table", "json", "damaged line"],
)
def test_private_text_in_an_import(pages, memory, content):
    preview = preview_of(pages, memory, content)
    assert not is_stored(HIDDEN)
    first, *_, last = preview.rows.all()
    assert ("Has a cat." in first.text, "Has a dog." in last.text) == (True, True)
    pages.post("import-edit", preview.pk, first.pk, text=f"A <private>{HIDDEN}", title="", kind="fact")
    pages.post("import-split", preview.pk, last.pk, text=f"B <private>x\n\n{HIDDEN}</private>\n\nC")
    assert not is_stored(HIDDEN)

import json

import pytest

from tests.support.app import App
from tests.support.imports import REPLY, zipped
from tests.support.site import wait_until


def test_a_piped_reply_is_previewed_imported_once_and_undone(app):
    preview = json.loads(app.cli("import", "-", "--dry-run", "--json", stdin=REPLY))
    assert preview["notes"][0] == {
        "title": "Use metric units - no inches",
        "text": "Use metric units - no inches.",
        "kind": "preference",
        "date": "2024-11-03",
    }
    assert (preview["format"], preview["duplicates"]) == ("assistant-reply", 0)
    assert [sorted(item) for item in preview["skipped"]] == [["reason", "text"]] * 3
    assert "Added 3 notes" in app.cli("import", "-", stdin=REPLY)
    again = json.loads(app.cli("import", "-", "--json", stdin=zipped({"a.txt": REPLY})))
    assert (again["notes"], again["duplicates"]) == ([], 3)
    assert "3 notes moved to Recently deleted" in app.cli("import", "--undo")


def test_a_json_export_moves_to_a_new_home_byte_for_byte(app, tmp_path):
    app.env |= {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    reply = "[03/04/2025] - 喜欢 café".encode()
    app.cli("import", "-", "--project", "kiln", "--dates", "day-first", stdin=reply)
    exported = app.cli("export", "--format", "json", stdin=b"")
    document = json.loads(exported)
    assert (document["notes"][0]["text"], document["notes"][0]["noted_on"]) == ("喜欢 café", "2025-04-03")
    assert document["projects"][0]["path"] == str(app.folder.resolve() / "kiln")
    with App(tmp_path / "elsewhere", empty=True) as other:
        other.cli("import", "-", stdin=exported)
        assert other.cli("export", "--format", "json", stdin=b"") == exported


def test_the_report_keeps_a_joined_emoji_and_drops_control_characters(app):
    printed = app.cli("import", "-", "--dry-run", stdin="Signs as 👩\u200d💻 on every\u202e commit message")
    assert "Signs as 👩\u200d💻 on every� commit" in printed


@pytest.mark.parametrize(("source", "cause"), [("absent.txt", "no such file"), ("-", "empty")])
def test_a_refusal_is_one_line_on_standard_error(app, source, cause):
    done = app.run("import", source)
    assert (done.returncode, done.stdout, len(done.stderr.splitlines())) == (1, "", 1)
    assert cause in done.stderr


def test_the_server_follows_the_folder_and_catches_up_on_edits_made_while_it_was_down(app):
    folder = app.folder / "notes"
    app.cli("import", "-", stdin="Has a cat.\nHas a dog.\nHas a hen.")
    assert "3 notes" in app.cli("folder", folder)
    cat, dog = (next(f for f in folder.glob("*.md") if pet in f.read_text()) for pet in ("a cat", "a dog"))
    cat.write_text(cat.read_text().replace("a cat", "a lynx"))
    dog.unlink()

    def texts():
        return sorted(note["text"] for note in app.api.get("/notes").json()["items"])

    app.start()
    wait_until(lambda: texts() == ["Has a hen.", "Has a lynx."], seconds=60)
    (folder / "new.md").write_text("Has a newt.")
    wait_until(lambda: "Has a newt." in texts(), seconds=60)
    note = app.api.post("/notes", json={"text": "Has an owl."}).json()
    wait_until(lambda: any(folder.glob(f"*-{note['id'][:8]}.md")), seconds=60)

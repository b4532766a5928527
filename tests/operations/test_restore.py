"""A restore holds against the notes folder, other processes and a kill; a damaged home folder is named."""

import json
import sqlite3
import subprocess
import threading
from contextlib import closing, suppress

import httpx2

from tests.support.app import COMMAND, App
from tests.support.site import wait_until

SECRET = "The quokka ferry leaves from pier nine"


def texts(app):
    notes = json.loads(app.cli("export", "--format", "json"))["notes"]
    return sorted(note["text"] for note in notes if not note["deleted_at"])


def holding(app, text):
    return [path for path in app.home.rglob("*") if path.is_file() and text.encode() in path.read_bytes()]


def test_the_notes_folder_does_not_undo_a_restore(app, tmp_path):
    folder = tmp_path / "notes"
    folder.mkdir()
    for name in ("cat", "dog", "hen"):
        (folder / f"{name}.md").write_text(f"---\ntags: pets\n---\nHas a {name}.")
    app.cli("folder", folder)
    app.cli("backup", tmp_path / "backup")
    (folder / "cat.md").write_text("Has a lynx.")
    (folder / "dog.md").rename(folder / "dog.txt")
    (folder / "new.md").write_text("Has a newt.")

    printed = app.cli("restore", tmp_path / "backup")
    app.cli("folder")

    assert texts(app) == ["Has a cat.", "Has a dog.", "Has a hen."]
    assert sorted(path.name for path in folder.glob("*.md") if "tags" in path.read_text()) == [
        "cat.md",
        "dog.md",
        "hen.md",
    ]
    [aside] = app.home.glob("backups/*-notes-before-restore")
    assert {path.read_text() for path in aside.iterdir()} == {"Has a lynx.", "Has a newt."}
    assert str(aside) in printed


def test_a_restore_is_refused_while_any_process_uses_the_home(app, tmp_path):
    app.cli("backup", tmp_path / "backup")
    env = app.env | {"MEMORYAPP_TOKEN": app.cli("token", "create", "agent")}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "bufsize": 0}
    with subprocess.Popen([COMMAND, "mcp"], env=env, **pipes) as mcp:
        mcp.stdin.write(b'{"jsonrpc": "2.0", "id": 1, "method": "ping"}\n')
        assert mcp.stdout.readline()
        refusal = app.run("restore", tmp_path / "backup")
        mcp.kill()

    assert (refusal.returncode, f"mcp (process {mcp.pid})" in refusal.stderr) == (1, True)
    app.cli("restore", tmp_path / "backup")


def test_a_restore_is_refused_while_one_of_two_servers_still_runs(app, tmp_path):
    app.cli("backup", tmp_path / "backup")
    app.start("--no-worker")
    with App(app.folder) as second:
        second.start("--no-worker").stop()

    refusal = app.run("restore", tmp_path / "backup")

    assert (refusal.returncode, app.url in refusal.stderr) == (1, True)


def test_the_next_start_finishes_a_killed_restore_and_clears_its_draft(app, tmp_path):
    app.cli("import", "-", stdin="Has a cat.")
    app.cli("backup", tmp_path / "backup")
    app.cli("import", "-", stdin="Has a dog.")

    def kill_restore_at(pattern):
        restore = app.spawn("restore", tmp_path / "backup")
        while not any(app.home.glob(pattern)):
            assert restore.poll() is None, app.log
        restore.kill()
        restore.wait()

    kill_restore_at(".memoryapp-*/draft.sqlite3")
    assert (texts(app), list(app.home.glob(".memoryapp-*"))) == (["Has a cat.", "Has a dog."], [])
    kill_restore_at("restoring.sqlite3")
    assert texts(app) == ["Has a cat."]
    assert [
        path.name for path in app.home.rglob("*") if "restoring" in path.name or "draft" in path.name
    ] == []


def test_the_next_start_finishes_a_killed_erasure_in_a_process_of_its_own(app):
    note = app.start().api.post("/notes", json={"text": SECRET}).json()
    with closing(sqlite3.connect(app.home / "memoryapp.sqlite3", timeout=20)) as database:
        with database:
            database.execute("CREATE TABLE ballast AS SELECT zeroblob(25000000)")
        erasing = threading.Thread(target=ask_to_erase, args=[app, note])
        erasing.start()
        wait_until(lambda: database.execute("SELECT count(*) FROM memoryapp_operation").fetchone()[0])
        app.kill()
        erasing.join()
        assert holding(app, "quokka")

        app.start()

        wait_until(
            lambda: database.execute("SELECT finished_at FROM memoryapp_operation").fetchone()[0], seconds=120
        )
    assert holding(app, "quokka") == []


def test_the_next_start_clears_the_log_file_of_an_erasure_that_was_killed_before_it(app):
    note = app.start().api.post("/notes", json={"text": SECRET}).json()
    file = app.home / "memoryapp.sqlite3"
    # A reader keeps the erasure from its last step. Being read-only, it tidies nothing when it leaves.
    with (
        closing(sqlite3.connect(f"{file.as_uri()}?mode=ro", uri=True, isolation_level=None)) as reader,
        closing(sqlite3.connect(f"{file.as_uri()}?mode=ro", uri=True)) as watcher,
    ):
        reader.execute("BEGIN")
        reader.execute("SELECT * FROM memoryapp_note").fetchall()
        erasing = threading.Thread(target=ask_to_erase, args=[app, note])
        erasing.start()
        wait_until(lambda: watcher.execute("SELECT erased_at FROM memoryapp_note").fetchone()[0])
        app.kill()
        erasing.join()
    assert holding(app, "quokka")

    app.start()

    wait_until(lambda: not holding(app, "quokka"), seconds=30)


def ask_to_erase(app, note):
    with suppress(httpx2.TransportError):
        app.api.delete(f"/notes/{note['id']}?erase=true")


def test_an_empty_key_and_a_missing_database_are_named(app, tmp_path):
    app.cli("backup", tmp_path / "backup")
    key, database = app.home / "secret-key", app.home / "memoryapp.sqlite3"

    def assert_named(cause):
        diagnosis = app.run("doctor")
        assert (diagnosis.returncode, cause in diagnosis.stdout) == (1, True)
        start = app.run("serve", "--no-browser", "--port", 0)
        assert (start.returncode, cause in start.stderr) == (1, True)

    key.write_text("\n")
    assert_named("secret-key is empty")
    key.unlink()
    database.unlink()
    assert_named("memoryapp.sqlite3 is missing")
    assert "is missing" in app.run("config").stderr

    app.cli("restore", tmp_path / "backup")
    assert json.loads(app.cli("doctor", "--json"))["healthy"]

"""When the home folder or the installation changes under it, memoryapp names the cause."""

import asyncio
import gzip
import json
import os
import shutil
import sqlite3
import subprocess
from contextlib import closing
from pathlib import Path

import pytest
from filelock import FileLock
from mcp.shared.exceptions import MCPError

from memoryapp.processes import draft_in
from tests.support.agents import hook_event, over_stdio, text_of
from tests.support.app import COMMAND
from tests.support.pages_over_http import page_session


def read_only(app):
    for path in [*app.home.rglob("*"), app.home]:
        path.chmod(0o500 if path.is_dir() else 0o400)
    # Root may write anyway, unless it gives that up.
    return ["setpriv", "--bounding-set=-dac_override"] * (os.geteuid() == 0), "Permission denied"


def full(app):
    """No file can grow, as on a full disk, which takes privileges to make."""
    return ["sh", "-c", 'ulimit -f 0; exec "$@"', "-"], "File too large"


@pytest.mark.parametrize("was_killed", [False, True])
@pytest.mark.parametrize("spoil", [read_only, full])
def test_a_home_that_cannot_be_written_is_named_and_still_exports(app, spoil, was_killed):
    app.cli("connect", "claude-code", "--yes")
    if was_killed:
        app.start()
    app.cli("note", "add", "Has a cat.")
    app.kill()
    assert (app.home / "memoryapp.sqlite3-wal").exists() == was_killed
    prefix, cause = spoil(app)

    def run(*arguments, stdin=""):
        command = [*prefix, COMMAND, *arguments]
        return subprocess.run(command, env=app.env, input=stdin, capture_output=True, text=True, timeout=120)

    assert "Has a cat." in run("export").stdout
    for arguments in (
        ["note", "add", "Has a dog."],
        ["doctor"],
        ["serve", "--port", "0"],
        ["hook", "--client", "claude-code"],
    ):
        done = run(*arguments, stdin=hook_event("UserPromptSubmit", prompt="hi"))
        assert done.returncode == (arguments[0] != "hook")
        assert f"Nothing can be saved in {app.home}: {cause}" in done.stdout + done.stderr
        assert "Traceback" not in done.stderr


def test_notes_are_exported_from_a_home_that_has_no_room_for_the_upgrade(app):
    released = Path(__file__).parents[1] / "release" / "releases" / "1.0.0"
    (app.home / "memoryapp.sqlite3").write_bytes(
        gzip.decompress((released / "database.sqlite3.gz").read_bytes())
    )
    (app.home / "secret-key").write_text("made up")

    command = [*full(app)[0], COMMAND, "export", "--format", "json"]
    exported = subprocess.run(command, env=app.env, stdout=subprocess.PIPE, check=True).stdout

    expected = json.loads((released / "export.json").read_bytes())["notes"]
    assert {note["text"] for note in json.loads(exported)["notes"]} == {note["text"] for note in expected}


def delete_home(app):
    """In one step, since a running server may add a file to a folder that is being emptied."""
    shutil.rmtree(app.home.rename(app.home.with_name("deleted")))


def test_a_server_whose_home_is_deleted_takes_no_save_and_ends(app):
    api = app.start().api
    delete_home(app)
    app.home.mkdir(exist_ok=True)

    refused = api.post("/notes", json={"text": "Has a cat."})

    assert refused.status_code == 503
    assert "was deleted or moved" in refused.json()["error"]["message"]
    assert app.process.wait(120) == 1
    assert "was deleted or moved" in app.log


def upgrade(app):
    with closing(sqlite3.connect(app.home / "memoryapp.sqlite3", timeout=60)) as database, database:
        database.execute(
            "INSERT INTO django_migrations VALUES (NULL, 'memoryapp', '9999_later', '2030-01-01')"
        )
        database.execute("ALTER TABLE memoryapp_category RENAME TO memoryapp_shelf")


@pytest.mark.parametrize(("change", "cause"), [(upgrade, "was upgraded"), (delete_home, "was deleted")])
def test_a_stdio_server_says_what_changed_under_it(app, change, cause):
    app.cli("connect", "cursor", "--yes")

    async def use():
        async with over_stdio(app) as client:
            await text_of(client, "list_categories")
            change(app)
            with pytest.raises(MCPError, match=cause):
                await text_of(client, "list_categories")

    asyncio.run(use())


def test_pages_and_rest_name_an_upgrade(app):
    api = app.start().api
    with page_session(app) as pages:
        upgrade(app)
        assert "was upgraded" in pages.get("/memory/").text
    assert "was upgraded" in api.get("/categories").json()["error"]["message"]


def test_doctor_names_a_process_of_an_earlier_release(app):
    (app.home / "running").mkdir()
    with FileLock(app.home / "running" / "mcp-412-0123456789ab.lock"):
        assert "Another release is still running: mcp (process 412)" in app.run("doctor").stdout


def test_a_backup_clears_the_draft_of_a_killed_one_and_no_other(app, tmp_path):
    folder = tmp_path / "backups"
    folder.mkdir()
    with draft_in(folder) as under_way:
        # A copy has the files, and nobody holds its lock.
        shutil.copytree(under_way.parent, folder / ".memoryapp-killed")

        app.cli("backup", folder / "monday")

        assert set(folder.iterdir()) == {folder / "monday", under_way.parent}

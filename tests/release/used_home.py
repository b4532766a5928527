"""A user's whole folder as a release left it: our home, the notes folder, exports and clients' files."""

import gzip
import json
import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path

from tests.release.using import MESSAGE, PROJECT, answers, fill_home
from tests.support.app import COMMAND, App
from tests.support.database import FILE_NAME
from tests.support.model_server import ModelServer
from tests.support.pages_over_http import page_session

HOMES = Path(__file__).parent / "homes"
DOWNLOADS = Path(__file__).parent / "downloads"
LEFT_OUT = ("*.bak", "*.log", "*.sqlite3*", "servers/*", "running/*", "backup")


def record_home():
    """Of whichever release MEMORYAPP_TEST_COMMAND names. Gives the folder that it wrote."""
    with (
        tempfile.TemporaryDirectory() as scratch,
        App(Path(scratch).resolve(), empty=True) as app,
        ModelServer() as model_server,
    ):
        tokens = fill_home(app, model_server)
        with app.client(tokens["owner"]) as owner:
            known = {"tokens": tokens, "rest": answers(owner)}
        app.stop()
        known["recalled"] = app.cli("recall", MESSAGE, "--project", PROJECT, "--dry-run")
        for name, kind in (("export.json", "json"), ("export.md", "markdown")):
            (app.folder / name).write_text(app.cli("export", "--format", kind) + "\n", encoding="utf-8")
        app.cli("backup", "backup")

        folder = HOMES / app.cli("--version").split()[-1]
        folder.mkdir(parents=True)
        swaps = {value: name for name, value in _placeholders(app, model_server).items()}
        _swap_in_database(app.folder / "backup", swaps)
        (folder / "database.sqlite3.gz").write_bytes(gzip.compress((app.folder / "backup").read_bytes()))
        for name, value in (("files.json", files_in(app.folder)), ("known.json", known)):
            text = json.dumps(value, indent=1, ensure_ascii=False)
            (folder / name).write_text(_swap(text, swaps) + "\n", encoding="utf-8")
        return folder


def record_downloads(home):
    """Each conversation's session log, as the release that MEMORYAPP_TEST_COMMAND names gives it."""
    folder = DOWNLOADS / home.name
    folder.mkdir(parents=True)
    with tempfile.TemporaryDirectory() as scratch, App(scratch, empty=True) as app, ModelServer() as server:
        conversations = unpack_home(home, app, server)["rest"]["/conversations"]["items"]
        with page_session(app.start("--no-worker")) as pages:
            for each in conversations:
                download = pages.get(f"/inspector/{each['id']}/download/").raise_for_status()
                (folder / f"{each['id']}.jsonl").write_bytes(download.content)


def unpack_home(folder, app, model_server):
    """Into an empty app, with its backup beside it. Gives the release's tokens and what it answered."""
    swaps = _placeholders(app, model_server)
    files, known = (
        json.loads(_swap((folder / name).read_text(encoding="utf-8"), swaps))
        for name in ("files.json", "known.json")
    )
    for name, text in files.items():
        (app.folder / name).parent.mkdir(parents=True, exist_ok=True)
        (app.folder / name).write_bytes(text.encode())
    backup = app.folder / "backup"
    backup.write_bytes(gzip.decompress((folder / "database.sqlite3.gz").read_bytes()))
    _swap_in_database(backup, swaps)
    if not app.env.get("MEMORYAPP_DATABASE_URL"):
        (app.home / FILE_NAME).write_bytes(backup.read_bytes())
    return known


def files_in(folder):
    paths = (path for path in sorted(folder.rglob("*")) if path.is_file())
    return {
        path.relative_to(folder).as_posix(): path.read_bytes().decode()
        for path in paths
        if not any(map(path.match, LEFT_OUT))
    }


def _placeholders(app, model_server):
    return {
        "@PROGRAM@": COMMAND,
        "@USER_HOME@": str(app.folder),
        "@APP_URL@": app.url,
        "@MODEL_URL@": model_server.origin,
    }


def _swap(text, swaps):
    for old, new in swaps.items():
        text = text.replace(old, new)
    return text


def _swap_in_database(file, swaps):
    columns = {
        "notesfolder": "path",
        "gateway": "url",
        "modelconnection": "url",
        "settingchange": "description",
    }
    with closing(sqlite3.connect(file, isolation_level=None)) as database:
        database.create_function("swap", 1, lambda text: _swap(text, swaps))
        for table, column in columns.items():
            if database.execute(f"PRAGMA table_info(memoryapp_{table})").fetchall():
                database.execute(f"UPDATE memoryapp_{table} SET {column} = swap({column})")
        database.execute("VACUUM")

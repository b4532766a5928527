"""What the last release documented keeps working, and what any release stored still opens."""

import gzip
import json
import re
import sqlite3
from contextlib import closing

import pytest

from tests.release.freeze import RELEASES
from tests.release.interface import current_interface
from tests.support.app import App
from tests.support.data import ROOT
from tests.support.pages_over_http import page_session

# Each has its upgrade step in the changelog.
GIVEN_UP = re.compile(r"rest \w+\.ignored")


@pytest.fixture(params=sorted(RELEASES.iterdir()), ids=lambda folder: folder.name)
def release(request):
    return request.param


def assert_holds(found, expected, place=""):
    """Later releases may add keys, and nothing else."""
    if isinstance(expected, dict):
        for key in expected.keys() - {"exported_at"}:
            assert_holds(found[key], expected[key], f"{place}.{key}")
    elif isinstance(expected, list):
        for pair in zip(found, expected, strict=True):
            assert_holds(*pair, place)
    else:
        assert found == expected, place


def assert_exports_as_released(app, release, keys=None):
    expected = json.loads((release / "export.json").read_bytes())
    found = json.loads(app.cli("export", "--format", "json"))
    assert_holds(found, {key: expected[key] for key in keys or expected})


def is_promised(line, manual):
    """Tables are private, and so are the pages' addresses that the manual doesn't give."""
    kind, name = line.split(" ", 1)
    if kind == "route":
        return f"`{name}`" in manual
    return kind != "field" and not GIVEN_UP.fullmatch(line)


def test_nothing_that_the_last_release_documented_has_gone():
    last = max(RELEASES.iterdir(), key=lambda folder: [int(part) for part in folder.name.split(".")])
    manual = "".join(page.read_text() for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")])
    promised = {
        line for line in (last / "interface.txt").read_text().splitlines() if is_promised(line, manual)
    }

    assert {"route /mcp", "command memoryapp recall --project"} <= promised
    assert promised - current_interface() == set()


def test_its_database_opens_whole(release, empty_app):
    app = empty_app
    database = app.home / "memoryapp.sqlite3"
    app.home.mkdir()
    database.write_bytes(gzip.decompress((release / "database.sqlite3.gz").read_bytes()))

    assert_exports_as_released(app, release)
    with closing(sqlite3.connect(database)) as rows:
        for table, count in json.loads((release / "rows.json").read_text()).items():
            # Any command starts retention's clock.
            expected = 1 if table == "memoryapp_retentionclock" else count
            assert rows.execute(f"SELECT count(*) FROM {table}").fetchone() == (expected,), table
    [chat] = app.start("--no-worker").api.get("/conversations").json()["items"]
    with page_session(app) as session:
        for page in ("/memory/", "/inbox/", f"/chat/{chat['id']}/", f"/inspector/{chat['id']}/trajectory/"):
            assert "Größe 游泳" in session.get(page).text, page


def test_its_backup_restores(release, tmp_path, empty_database_url):
    (tmp_path / "backup").write_bytes(gzip.decompress((release / "database.sqlite3.gz").read_bytes()))
    app = App(tmp_path, empty=True, DATABASE_URL=empty_database_url)

    app.cli("restore", "backup")

    assert_exports_as_released(app, release)


def test_its_export_imports(release, app):
    app.cli("import", release / "export.json")

    assert_exports_as_released(app, release, keys=["notes", "projects"])

"""A project from release 1.0 included the repositories below it, unless it was itself one."""

import gzip
import json
import sqlite3
from contextlib import closing

import pytest

from tests.release.freeze import RELEASES
from tests.support.repositories import make_repository

RELEASE = RELEASES / "1.0.0"


@pytest.mark.parametrize("is_repository", [True, False])
@pytest.mark.parametrize("command", ["restore", "import"])
def test_it_stays_so(app, tmp_path, command, is_repository):
    folder = str(make_repository(tmp_path / "me") if is_repository else tmp_path / "work")
    file = tmp_path / "stored.json"
    if command == "restore":
        file.write_bytes(gzip.decompress((RELEASE / "database.sqlite3.gz").read_bytes()))
        with closing(sqlite3.connect(file)) as database, database:
            database.execute("UPDATE memoryapp_project SET path = ?", [folder])
    else:
        export = json.loads((RELEASE / "export.json").read_bytes())
        export["projects"][0]["path"] = folder
        file.write_text(json.dumps(export))

    app.cli(command, file)

    [project] = json.loads(app.cli("export", "--format", "json"))["projects"]
    assert project["includes_nested"] is not is_repository

import json
import sqlite3
from contextlib import closing

import pytest

from tests.support.app import App
from tests.support.logs import Claude, jsonl


def fill(app):
    app.api.post("/categories", json={"name": "Méthodes", "guidance": "How we count"})
    note = app.api.post(
        "/notes", json={"text": "First 游泳", "category": "Méthodes", "project": "/kiln"}
    ).json()
    app.api.patch(f"/notes/{note['id']}", json={"text": "Second"})
    app.api.delete(f"/notes/{app.api.post('/notes', json={'text': 'Gone'}).json()['id']}")
    app.api.post("/recall", json={"message": "hello", "project": "/kiln", "conversation": "one"})


def exported(app, *arguments):
    document = json.loads(app.cli("export", "--format", "json", *arguments))
    document.pop("exported_at", None)
    return document


def test_a_backup_of_a_running_server_restores_to_an_equal_export(tmp_path, database_url):
    fresh = App(tmp_path / "two", empty=True)
    with App(tmp_path / "one", DATABASE_URL=database_url) as app:
        fill(app.start())
        before = exported(app)
        app.cli("backup", tmp_path / "backup")
        app.api.post("/notes", json={"text": "Later"})

        assert "Stop it" in app.run("restore", tmp_path / "backup").stderr
        app.stop()
        for target in (app, fresh):
            target.cli("restore", tmp_path / "backup")
            assert exported(target) == before

        assert app.start().api.post("/notes", json={"text": "After"}).status_code == 201
        [kept] = (app.home / "backups").iterdir()
        assert b"Later" in kept.read_bytes()


def test_a_single_user_moves_to_a_team_on_postgresql(app, tmp_path, postgres):
    fill(app.start())
    app.cli("backup", tmp_path / "backup")

    with App(tmp_path / "team", MODE="team", DATABASE_URL=postgres.new_database()) as team:
        team.cli("restore", tmp_path / "backup")
        team.cli("user", "adopt", "owner@example.test")
        team.cli("user", "password", "owner@example.test", stdin="a long test phrase\n")

        assert team.cli("user", "list") == "owner@example.test  personal (admin)"
        assert exported(team, "--user", "owner@example.test") == exported(app)
        team.start()
        assert app.api.get(f"{team.url}/api/v1/conversations").json()["count"] == 1


@pytest.mark.parametrize("fault", ["empty", "text", "cut short", "newer"])
def test_a_file_that_is_no_usable_backup_changes_nothing(app, tmp_path, fault):
    app.cli("config", "memory.budget", "1234")
    file = tmp_path / "backup"
    app.cli("backup", file)
    if fault == "newer":
        with closing(sqlite3.connect(file)) as backup, backup:
            backup.execute(
                "INSERT INTO django_migrations VALUES (999, 'memoryapp', '0999_later', '2030-01-01')"
            )
    else:
        file.write_bytes(
            {"empty": b"", "text": b"Notes\n" * 99, "cut short": file.read_bytes()[:50_000]}[fault]
        )

    refusal = app.run("restore", file)

    assert (refusal.returncode, refusal.stderr.count("\n")) == (1, 1)
    assert ("newer" if fault == "newer" else "not a memoryapp backup") in refusal.stderr
    assert app.cli("config", "memory.budget") == "1234"


def test_doctor_finds_a_damaged_database_and_restore_replaces_it(app, tmp_path):
    app.cli("config", "memory.budget", "1234")
    app.cli("backup", tmp_path / "backup")
    assert "exists" in app.run("backup", tmp_path / "backup").stderr
    assert json.loads(app.cli("doctor", "--json"))["healthy"]
    (app.home / "memoryapp.sqlite3").write_bytes(b"damage" * 10_000)

    assert "doctor" in app.run("config").stderr
    diagnosis = app.run("doctor")
    assert (diagnosis.returncode, "damaged" in diagnosis.stdout) == (1, True)

    app.cli("restore", tmp_path / "backup")
    assert app.cli("config", "memory.budget") == "1234"


def test_a_migration_is_preceded_by_a_backup(empty_app):
    app = empty_app
    app.cli("config", "memory.budget", "1234")
    assert not (app.home / "backups").exists()
    with closing(sqlite3.connect(app.home / "memoryapp.sqlite3")) as database, database:
        database.execute("DROP TABLE django_session")
        database.execute("DELETE FROM django_migrations WHERE app = 'sessions'")

    assert app.cli("config", "memory.budget") == "1234"

    [backup] = (app.home / "backups").iterdir()
    assert backup.name.endswith("before-migration.sqlite3")


def test_search_and_usage_work_after_a_restore_on_either_database(tmp_path, database_url):
    def answers(app):
        found = json.loads(app.cli("search", "kilns", "--json"))["items"]
        return [each["text"] for each in found], app.cli("usage", "--by", "model").splitlines()[1].split()

    with App(tmp_path / "one", DATABASE_URL=database_url) as app, App(tmp_path / "two") as other:
        app.cli("inspect", "-", stdin=jsonl([Claude.user("Fix the kiln"), Claude.reply("a", 1_234)]).decode())
        assert "Fix the kiln" in app.cli("search", "kiln")
        app.cli("backup", tmp_path / "backup")
        app.cli("inspect", "-", stdin=jsonl([Claude.user("A later kiln", sessionId="later")]).decode())
        for target in (app, other):
            target.cli("restore", tmp_path / "backup")
            assert answers(target) == (["Fix the kiln"], ["claude-x", "1", "1,234", "0", "10", "Unpriced"])

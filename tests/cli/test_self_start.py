"""A connected client's hook starts the server."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from memoryapp.cli import connection, launching, self_start
from memoryapp.home import is_held
from tests.support.agents import hook_event
from tests.support.app import App
from tests.support.site import wait_until


@pytest.mark.own_process
def test_the_first_hooks_start_one_server_and_stop_holds(tmp_path):
    app = App(tmp_path, START_SERVER=None)

    def hook(session):
        return app.run("hook", "--client", "claude-code", stdin=hook_event("SessionStart", session)).stderr

    try:
        assert "hooks start the server" in app.cli("connect", "claude-code", "--yes")
        assert not (app.home / launching.LOG_FILE).exists()
        with ThreadPoolExecutor() as pool:
            assert list(pool.map(hook, "ab")) == ["", ""]
        (file,) = wait_until(lambda: list(app.home.glob("servers/*.json")), seconds=120)
        url = json.loads(file.read_text())["url"]
    finally:
        stopped = app.cli("stop")
    assert stopped == f"Stopped memoryapp at {url}."

    (app.home / launching.LOG_FILE).unlink()
    assert hook("c") == ""
    assert not (app.home / launching.LOG_FILE).exists()
    assert not is_held(app.home / launching.UNATTENDED_LOCK)


@pytest.fixture
def started(monkeypatch, tmp_path):
    """The environment of each server that was started."""
    environments = []
    monkeypatch.setenv("MEMORYAPP_HOME", str(tmp_path))
    monkeypatch.setattr(launching.subprocess, "Popen", lambda *_, env, **__: environments.append(env))
    connection.settings_file("codex").parent.mkdir()
    connection.settings_file("codex").touch()
    return environments


def test_a_start_is_tried_once_and_without_the_sessions_variables(started, monkeypatch):
    monkeypatch.setenv("MEMORYAPP_PRIVATE", "1")
    monkeypatch.setenv("MEMORYAPP_TOKEN", "mapp_x")

    self_start.start_if_due("codex")
    self_start.start_if_due("codex")

    assert [{"MEMORYAPP_PRIVATE", "MEMORYAPP_TOKEN"} & each.keys() for each in started] == [set()]
    self_start.pause(-1)
    self_start.start_if_due("codex")
    assert len(started) == 2


@pytest.mark.parametrize(
    ("client", "name", "value"),
    [("codex", "START_SERVER", "false"), ("codex", "MODE", "team"), ("opencode", "START_SERVER", "true")],
)
def test_none_starts_when_switched_off_in_a_team_or_unconnected(started, monkeypatch, client, name, value):
    monkeypatch.setenv(f"MEMORYAPP_{name}", value)

    self_start.start_if_due(client)

    assert started == []

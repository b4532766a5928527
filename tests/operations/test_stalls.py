"""A server that is suspended or gone, or a database that is held, holds up no agent, and is named."""

import json
import signal
import socket
import sqlite3
from contextlib import closing, contextmanager

import pytest

from memoryapp.cli import reaching
from tests.support.agents import hook_event
from tests.support.site import wait_until


@pytest.fixture
def connected(app):
    app.cli("connect", "claude-code", "--yes")
    app.cli("note", "add", "Call me Skipper.")
    return app.start()


def problems(app):
    findings = json.loads(app.run("doctor", "--json").stdout)["findings"]
    return {each["subject"]: each["detail"] for each in findings if each["state"] == "problem"}


@contextmanager
def database_held(app):
    with closing(sqlite3.connect(app.home / "memoryapp.sqlite3", timeout=60)) as database:
        database.execute("BEGIN IMMEDIATE")
        yield


def test_hooks_go_round_a_suspended_server_and_doctor_names_it(connected):
    connected.process.send_signal(signal.SIGSTOP)

    assert "Skipper" in connected.cli(
        "hook", "--client", "claude-code", stdin=hook_event("UserPromptSubmit", prompt="hi")
    )
    assert "suspended" in problems(connected)["server"]
    connected.cli("stop")
    # It was resumed and ended in good order, and not killed.
    assert connected.process.wait() == 0


def test_a_silent_server_is_waited_for_once(monkeypatch, site):
    waits, real = [], reaching.HTTPConnection

    def connection(address, timeout):
        waits.append(timeout)
        return real(*route)

    monkeypatch.setattr(reaching, "HTTPConnection", connection)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        route = (*silent.getsockname(), 0.01)
        for _ in range(3):
            with pytest.raises(reaching.Unreachable):
                reaching.reach(site)
    route = (site.removeprefix("http://"),)
    for _ in range(2):
        reaching.reach(site).close()

    full, short = reaching.PATIENCE_SECONDS, reaching.GLANCE_SECONDS
    assert waits == [full, short, short, short, full]


def test_no_hook_waits_for_a_held_database_and_nothing_is_lost(connected):
    api = connected.api
    events = [
        hook_event("UserPromptSubmit", prompt="hi"),
        hook_event("PreToolUse", tool_name="mcp__memoryapp__remember", tool_input={"text": "x"}),
        hook_event("PostCompact", compact_summary="So far."),
        hook_event("Stop", last_assistant_message="The heron has landed."),
    ]
    with database_held(connected):
        assert [connected.run("hook", "--client", "claude-code", stdin=event).stderr for event in events] == [
            ""
        ] * len(events)
        assert "held it" in problems(connected)["database"]

    wait_until(lambda: "heron" in connected.cli("search", "landed"))
    assert api.get("/conversations").json()["count"] == 1


def test_after_a_crash_every_command_knows_that_the_port_is_someone_elses(app, tmp_path):
    app.cli("backup", tmp_path / "backup")
    app.start().kill()

    with socket.create_server(("127.0.0.1", app.port)):
        assert app.cli("stop") == "memoryapp is not running."
        assert app.url not in app.cli("link")
        assert "Restored" in app.cli("restore", tmp_path / "backup", "--yes")

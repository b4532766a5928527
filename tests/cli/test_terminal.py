"""No text can control a terminal, and a pipe gets it as it is."""

import json
import os
import subprocess
from contextlib import suppress

import pytest

from tests.support.agents import hook_event
from tests.support.app import COMMAND, App

pty = pytest.importorskip("pty")
pytestmark = pytest.mark.own_process
CONTROLS = ["\x1b]0;owned\x07", "\x1b[8m", "\x9b2J", "\x1bc", "\u202e", "\x08"]
TEXT = f"Heron {' '.join(CONTROLS)} flies"


@pytest.fixture(scope="module")
def app(tmp_path_factory):
    app = App(tmp_path_factory.mktemp("terminal"))
    app.cli("connect", "claude-code", "--yes")
    app.cli("note", "add", TEXT, "--send", "relevant")
    message = {"id": "m", "role": "assistant", "model": "m", "content": [], "usage": {"input_tokens": 1}}
    (app.folder / "logs").mkdir()
    (app.folder / "logs" / f"{TEXT}.jsonl").write_text(
        json.dumps({"type": "assistant", "sessionId": "s", "uuid": "u", "message": message}) + "\n"
    )
    return app


def on_a_terminal(app, *arguments):
    screen, terminal = pty.openpty()
    streams = dict.fromkeys(["stdin", "stdout", "stderr"], terminal)
    shown = b""
    with subprocess.Popen([COMMAND, *arguments], cwd=app.folder, env=app.env | {"TERM": "xterm"}, **streams):
        os.close(terminal)
        with suppress(OSError):
            while chunk := os.read(screen, 4096):
                shown += chunk
    os.close(screen)
    return shown.decode()


@pytest.mark.parametrize(
    "arguments",
    [["recall", "heron flies"], ["export"], ["note", "list", "--json"], ["inspect", "logs"], ["open", TEXT]],
    ids=lambda arguments: arguments[0],
)
def test_no_command_lets_a_text_control_the_terminal(app, arguments):
    shown = on_a_terminal(app, *arguments)

    assert "Heron" in shown
    assert [each for each in CONTROLS if each in shown] == []


def test_our_own_styles_still_show(app):
    assert "\x1b[1mCreate" in on_a_terminal(app, "connect", "cursor", "--yes")


def test_a_pipe_gets_the_exact_text(app):
    assert TEXT in app.cli("export")
    assert json.loads(app.cli("export", "--format", "json"))["notes"][0]["text"] == TEXT


def test_the_status_line_is_harmless(app):
    answer = json.loads(
        app.cli("hook", "--client", "claude-code", stdin=hook_event("UserPromptSubmit", prompt="heron flies"))
    )

    assert "Heron" in answer["systemMessage"]
    assert answer["systemMessage"].isprintable()

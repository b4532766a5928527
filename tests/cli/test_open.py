import json
import os
import plistlib
import shutil
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from unittest import mock

import httpx2
import pytest
from click.testing import CliRunner

from memoryapp.accounts.links import make_sign_in_link
from memoryapp.cli.group import memoryapp
from memoryapp.cli.login_items import login_item
from tests.support.app import free_port
from tests.support.site import LOOPBACK


def test_open_starts_one_server_and_stop_ends_it(app):
    assert "`memoryapp open` starts it" in app.run("link").stderr
    try:
        with ThreadPoolExecutor() as pool:
            runs = list(pool.map(lambda _: app.run("open", "inbox", "--port", app.port), range(2)))

        assert sorted("Started memoryapp" in run.stderr for run in runs) == [False, True]
        signed_in = httpx2.get(runs[0].stdout.strip(), follow_redirects=True, timeout=120, **LOOPBACK)
        assert (signed_in.status_code, str(signed_in.url)) == (200, f"{app.url}/inbox/")
        assert "sign-in" not in (app.home / "server.log").read_text()
        assert "already running" in app.run("serve", "--unattended", "--port", 0).stderr
    finally:
        stopped = app.cli("stop")
    assert stopped == f"Stopped memoryapp at {app.url}."
    assert not list((app.home / "servers").iterdir())


def test_a_stale_server_file_and_a_busy_port_harm_nobody(app):
    with socket.create_server(("127.0.0.1", app.port)), subprocess.Popen(["sleep", "300"]) as bystander:
        (app.home / "servers").mkdir()
        (app.home / "servers" / "1.json").write_text(json.dumps({"url": app.url, "pid": bystander.pid}))
        (app.home / "servers" / "1.lock").touch()
        try:
            assert app.cli("stop") == "memoryapp is not running."
            busy = app.run("open", "--port", app.port)
            assert bystander.poll() is None
        finally:
            bystander.kill()

    assert (busy.returncode, busy.stdout) == (1, "")
    assert f"Port {app.port} is in use" in busy.stderr


@pytest.mark.parametrize(
    ("wanted", "reached"), [("/inbox/?a=b;c", "/inbox/?a=b;c"), ("//example.test/", "/")]
)
def test_signing_in_leads_back_to_the_page_that_was_wanted(client, memory, wanted, reached):
    client.get("/sign-in/", {"next": wanted})

    assert client.get(make_sign_in_link(memory.user)).url == reached
    assert client.get(make_sign_in_link(memory.user)).url == "/"


@pytest.fixture
def autostart(tmp_path):
    """The command, with a systemctl that only notes what it is asked, and fails once `broken` exists."""
    (tmp_path / "systemctl").write_text(
        f'#!/bin/sh\necho "$@" >> {tmp_path}/asked\n! test -e {tmp_path}/broken\n'
    )
    (tmp_path / "systemctl").chmod(0o755)
    scratch = {"HOME": str(tmp_path), "PATH": str(tmp_path), "MEMORYAPP_HOME": f'{tmp_path}/my 100% "data"'}
    with mock.patch.dict(os.environ, scratch | {"MEMORYAPP_TOKEN": "mapp_x"}, clear=True):
        yield lambda action: CliRunner().invoke(memoryapp, ["autostart", action, "--port", str(free_port())])


@pytest.mark.skipif(sys.platform != "linux", reason="systemd is Linux's")
def test_autostart_goes_on_and_off_and_leaves_nothing_when_it_fails(autostart, tmp_path):
    assert "Autostart is on" in autostart("on").output
    unit = login_item().file
    assert f"--user enable --now {unit.name}" in (tmp_path / "asked").read_text()
    assert "mapp_x" not in unit.read_text()
    assert "Autostart is off" in autostart("off").output

    (tmp_path / "broken").touch()
    assert "systemctl failed" in autostart("on").output
    assert not unit.exists()


@pytest.mark.skipif(sys.platform != "linux", reason="systemd is Linux's")
def test_autostart_keeps_the_clients_folders_and_the_proxies(autostart):
    kept = {
        "CLAUDE_CONFIG_DIR": "/c",
        "CODEX_HOME": "/x",
        "https_proxy": "http://p.test",
        "NO_PROXY": "a.test",
    }
    os.environ.update(kept, OPENAI_API_KEY="not ours")

    autostart("on")

    unit = login_item().file.read_text()
    assert [name for name, value in kept.items() if f'Environment="{name}={value}"' not in unit] == []
    assert "not ours" not in unit


ANALYZE = shutil.which("systemd-analyze")


@pytest.mark.skipif(not ANALYZE, reason="systemd-analyze is not installed")
def test_systemd_accepts_the_unit(autostart, tmp_path):
    autostart("on")

    verify = [ANALYZE, "--user", "--man=no", "verify", login_item().file]
    done = subprocess.run(verify, capture_output=True, text=True, env={"XDG_RUNTIME_DIR": str(tmp_path)})

    assert (done.returncode, done.stdout) == (0, "")
    assert "memoryapp" not in done.stderr


def test_the_other_systems_items_hold_the_command_and_the_home(autostart):
    command, settings = ["/opt/my tools/memoryapp", "serve"], {"MEMORYAPP_HOME": "/a&b/100%"}

    agent = plistlib.loads(login_item("darwin").render(command, settings).encode())
    script = login_item("win32").render(command, settings)

    assert (agent["ProgramArguments"], agent["EnvironmentVariables"]) == (command, settings)
    assert Path(login_item("darwin").file).stem == agent["Label"]
    assert (
        'set "MEMORYAPP_HOME=/a&b/100%%"\r\nstart "memoryapp" /min "/opt/my tools/memoryapp" serve' in script
    )

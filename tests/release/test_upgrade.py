"""What a person made with any release is all there after an upgrade, and their clients go on working."""

import asyncio
import json
import subprocess
import sys
import tomllib
from importlib.metadata import version
from urllib.parse import urlsplit

import pytest
from mcp import Client, StdioServerParameters

from tests.release.test_promises import assert_holds
from tests.release.used_home import DOWNLOADS, HOMES, files_in, unpack_home
from tests.release.using import CLIENTS, GATEWAY_KEY, MESSAGE, PROJECT, call_gateway
from tests.support.agents import hook_event, hook_output, text_of
from tests.support.app import App
from tests.support.data import ROOT
from tests.support.pages_over_http import page_session

pytestmark = pytest.mark.parametrize("release", sorted(HOMES.iterdir()), ids=lambda folder: folder.name)


def their_files(app):
    """The notes folder, the clients' settings and the exports."""
    return {name: text for name, text in files_in(app.folder).items() if not name.startswith("home/")}


def test_all_is_there_and_tokens_keys_and_files_still_work(
    release, tmp_path, empty_database_url, model_server
):
    with App(tmp_path, empty=True, DATABASE_URL=empty_database_url) as app:
        known = unpack_home(release, app, model_server)
        if empty_database_url:
            script = [sys.executable, "-m", "tests.release.as_released", app.folder / "backup"]
            subprocess.run(script, cwd=ROOT, env=app.env, check=True)
        tokens, before = known["tokens"], their_files(app)

        app.cli("folder")
        app.start("--no-worker")

        with app.client(tokens["owner"]) as owner:
            for address, answer in known["rest"].items():
                assert_holds(owner.get(address).json(), answer, address)
            assert_holds(json.loads(app.cli("export", "--format", "json")), json.loads(before["export.json"]))
            assert app.cli("recall", MESSAGE, "--project", PROJECT, "--dry-run") == known["recalled"]
            assert their_files(app) == before

            [waiting] = (
                each for each in owner.get("/proposals").json()["items"] if each["status"] == "pending"
            )
            assert owner.post(f"/proposals/{waiting['id']}/allow", json={}).is_success
        assert call_gateway(app, tokens["revoked"]).status_code == 401
        assert call_gateway(app, tokens["agent"]).is_success
        assert GATEWAY_KEY in str(model_server.requests[-1].headers)
        with page_session(app) as pages:
            for each in known["rest"]["/conversations"]["items"]:
                assert pages.get(f"/inspector/{each['id']}/").is_success


def test_its_clients_work_untouched_and_doctor_is_calm(release, empty_app, model_server):
    app = empty_app
    unpack_home(release, app, model_server)
    before = their_files(app)

    def hook(settings, session):
        [group] = json.loads(before[settings])["hooks"]["UserPromptSubmit"]
        event = hook_event("UserPromptSubmit", session, prompt="What about the oboe?", cwd=PROJECT)
        # A server that the hook started would outlive the test.
        bare = {"MEMORYAPP_START_SERVER": "false"}
        options = {"shell": True, "env": bare, "capture_output": True, "text": True, "timeout": 120}
        done = subprocess.run(group["hooks"][0]["command"], input=event, **options)
        assert (done.returncode, done.stderr) == (0, "")
        return hook_output(done.stdout).get("additionalContext", "")

    async def recall(command, args, **_):
        async with Client(StdioServerParameters(command=command, args=args, cwd=app.folder)) as client:
            return await text_of(client, "recall", message="When does the ferry leave?")

    assert "Skipper" in hook(".codex/hooks.json", "new-session")
    later = hook(".claude/settings.json", "open-session")
    # From 1.2.0, the session has had that brief note whole, in its index.
    assert ("oboe" in later, "Skipper" in later) == (release.name in ("1.0.0", "1.1.0"), False)
    server = tomllib.loads(before[".codex/config.toml"])["mcp_servers"]["memoryapp"]
    assert "at nine" in asyncio.run(recall(**server))

    findings = json.loads(app.cli("doctor", "--json"))["findings"]
    states = [each["state"] for each in findings if each["detail"].endswith("its hook answer.")]
    assert states == ["ok"] * len(CLIENTS)
    is_behind = release.name != version("memoryapp")
    assert str(findings).count("would add") == len(CLIENTS) * is_behind
    assert ("`memoryapp connect codex --gateway studio` would add" in str(findings)) == is_behind
    assert "This ends the set-up with --gateway studio." in app.run("connect", "codex", stdin="n\n").stdout
    assert their_files(app) == before


def test_its_markdown_export_imports(release, app, tmp_path, model_server):
    old = App(tmp_path / "old", empty=True)
    notes = unpack_home(release, old, model_server)["rest"]["/notes"]["items"]

    app.cli("import", old.folder / "export.md")

    imported = json.loads(app.cli("export", "--format", "json"))["notes"]
    assert {(note["text"], note["enabled"]) for note in imported} == {
        (note["text"], note["enabled"]) for note in notes
    }


def test_its_session_downloads_open_whole(release, tmp_path, empty_database_url):
    known = json.loads((release / "known.json").read_bytes())["rest"]
    figures = ("calls", "peak", "occupancy", "output_tokens")
    with App(tmp_path, DATABASE_URL=empty_database_url) as app:
        report = json.loads(app.cli("inspect", DOWNLOADS / release.name, "--json"))

        assert (len(report["logs"]), report["skipped"]) == (known["/conversations"]["count"], [])
        with page_session(app.start("--no-worker")) as pages:
            for log in report["logs"]:
                then = known[f"/conversations/{log['file'].removesuffix('.jsonl')}/context"]
                assert [log[name] for name in figures] == [then[name] for name in figures]
                assert (len(log["compactions"]), log["problems"]) == (len(then["compactions"]), [])
                again = pages.get(f"{urlsplit(log['url']).path}download/").text
                assert texts_in(again) == texts_in((DOWNLOADS / release.name / log["file"]).read_text())


def texts_in(download):
    return [line["text"] for line in map(json.loads, download.splitlines()) if "text" in line]

"""The two commands that clients start, as real processes on the set-up that `connect` stored."""

import asyncio
import json
import socket
import subprocess
import sys

import pytest
from mcp.shared.exceptions import MCPError

from memoryapp.tools.registry import TOOLS
from tests.support.agents import GENERATIONS, hook_event, hook_output, over_stdio, text_of
from tests.support.app import App, free_port
from tests.support.repositories import SHOP, make_repository

pytestmark = pytest.mark.own_process
HOOK = ("hook", "--client", "claude-code")
PROMPT = hook_event("UserPromptSubmit", prompt="hello 花园")


def connected(folder):
    app = App(folder, MCP_WAIT=0)
    app.cli("connect", "claude-code", "--yes")
    app.cli("import", "-", stdin="## Instructions\n[2025-02-11] - Call me Skipper.\n")
    return app


@pytest.fixture(scope="module")
def stopped(tmp_path_factory):
    return connected(tmp_path_factory.mktemp("stopped"))


@pytest.fixture(scope="module")
def running(tmp_path_factory):
    with connected(tmp_path_factory.mktemp("running")) as app:
        yield app.start()


@pytest.fixture
def laptop(running, tmp_path):
    """Another computer, with no data of its own."""
    app = App(tmp_path / "laptop", empty=True)
    token = running.cli("token", "create", "Laptop")
    app.cli("connect", "claude-code", "--yes", "--url", running.url, "--token", token)
    return app


def run_as_configured(app, event):
    """As the client does: through a shell, with none of our variables."""
    hooks = json.loads((app.folder / ".claude" / "settings.json").read_text())["hooks"]
    command = hooks["UserPromptSubmit"][0]["hooks"][0]["command"]
    done = subprocess.run(
        command, shell=True, input=event, env={}, capture_output=True, text=True, timeout=120
    )
    assert (done.returncode, done.stderr) == (0, "")
    return hook_output(done.stdout)


@pytest.mark.parametrize("place", ["running", "stopped", "laptop"])
def test_the_hook_gives_memory_with_the_server_up_down_or_elsewhere(request, place):
    answer = run_as_configured(
        request.getfixturevalue(place), hook_event("UserPromptSubmit", place, prompt="hi")
    )

    assert answer["hookEventName"] == "UserPromptSubmit"
    assert "Call me Skipper." in answer["additionalContext"]


def test_a_remote_server_is_told_the_sessions_repository_wherever_the_hook_runs(running, laptop, tmp_path):
    here, there = (make_repository(tmp_path / name, origin="git@host:a/shop") for name in ("here", "there"))
    running.cli("note", "add", "Prices are in pence.", "--send", "always", "--project", there)
    event = hook_event("UserPromptSubmit", "served", prompt="hi", cwd=str(here))

    assert "pence" in run_as_configured(laptop, event)["additionalContext"]


def test_with_the_server_up_the_hook_loads_nothing_heavy(running):
    script = (
        "import sys; before = set(sys.modules); from memoryapp.cli.entry import main; main(); "
        "print(*set(sys.modules) - before, file=sys.stderr)"
    )
    command = [sys.executable, "-c", script, *HOOK]

    done = subprocess.run(command, input=PROMPT, env=running.env, capture_output=True, text=True)

    assert "Skipper" in done.stdout
    assert {name.partition(".")[0] for name in done.stderr.split()} - sys.stdlib_module_names == {"memoryapp"}
    assert not {"dataclasses", "memoryapp.clients.base", "memoryapp.clients.codex"} & {*done.stderr.split()}


def test_the_hook_sends_nothing_through_a_proxy(running):
    with socket.create_server(("127.0.0.1", 0)) as proxy:
        url = f"http://127.0.0.1:{proxy.getsockname()[1]}"
        variables = {"http_proxy": url, "HTTP_PROXY": url, "ALL_PROXY": url, "no_proxy": "", "NO_PROXY": ""}
        event = hook_event("UserPromptSubmit", "behind a proxy", prompt="hi")

        assert "Skipper" in running.run(*HOOK, stdin=event, env=running.env | variables).stdout

        proxy.setblocking(False)
        with pytest.raises(BlockingIOError):
            proxy.accept()


def test_whoever_took_a_killed_servers_port_is_sent_nothing(stopped):
    with subprocess.Popen([sys.executable, "-c", ""]) as ended:
        pass
    with socket.create_server(("127.0.0.1", 0)) as successor:
        announced = {"url": f"http://127.0.0.1:{successor.getsockname()[1]}", "pid": ended.pid}
        (stopped.home / "servers").mkdir(exist_ok=True)
        (stopped.home / "servers" / "1.json").write_text(json.dumps(announced))

        assert "Skipper" in stopped.cli(*HOOK, stdin=PROMPT)

        successor.setblocking(False)
        with pytest.raises(BlockingIOError):
            successor.accept()


@pytest.mark.parametrize(
    ("arguments", "stdin", "variables", "reason"),
    [
        (HOOK[1:], "not json", {}, "must be a JSON object"),
        (["--client", "codex"], PROMPT, {"MEMORYAPP_TOKEN": "mapp_wrong"}, "wrong or revoked"),
        (["--client", "codex"], PROMPT, {}, "memoryapp connect codex"),
        (["--client=codex"], PROMPT, {}, "memoryapp connect codex"),
        ([], PROMPT, {}, "It takes --client"),
        (["--client", "cursor"], PROMPT, {}, "no hooks for “cursor”"),
        (["--colour"], PROMPT, {}, "It takes --client"),
    ],
)
@pytest.mark.parametrize("place", ["running", "stopped"])
def test_a_failing_hook_says_why_and_lets_the_turn_go_on(request, place, arguments, stdin, variables, reason):
    app = request.getfixturevalue(place)

    done = app.run("hook", *arguments, stdin=stdin, env=app.env | variables)

    assert (done.returncode, done.stdout) == (0, "")
    assert reason in done.stderr


@pytest.mark.parametrize("generation", GENERATIONS)
def test_stdio_works_from_the_home_folder_in_both_generations(stopped, generation):
    async def use():
        async with over_stdio(stopped, mode=generation) as client:
            assert (client.protocol_version == "2026-07-28") == (generation != "legacy")
            offered = {tool.name for tool in (await client.list_tools()).tools}
            assert TOOLS.keys() - offered == {"search_conversations"}
            assert "Call me Skipper." in await text_of(client, "recall", message="hello")
            assert "waits" in await text_of(client, "remember", text=f"Speaks {generation}.")

    asyncio.run(use())

    assert f"Speaks {generation}." in stopped.cli("inbox")


@pytest.mark.parametrize("place", ["running", "laptop"])
def test_a_stdio_save_belongs_to_the_repository_it_was_started_in(request, running, tmp_path, place):
    (tmp_path / "kiln" / ".git").mkdir(parents=True)
    (tmp_path / "kiln" / "src").mkdir()

    async def use():
        async with over_stdio(request.getfixturevalue(place), cwd=tmp_path / "kiln" / "src") as client:
            await text_of(client, "remember", text=f"Built on the {place} machine.")

    asyncio.run(use())

    proposal = running.api.get("/proposals").json()["items"][0]
    running.api.post(f"/proposals/{proposal['id']}/allow")
    notes = running.api.get("/notes", params={"project": str(tmp_path / "kiln")}).json()["items"]
    assert [note["text"] for note in notes] == [f"Built on the {place} machine."]


def test_revoking_stops_a_stdio_server_that_is_running(app):
    assert "memoryapp connect" in app.run("mcp").stderr
    app.cli("connect", "cursor", "--yes")

    async def use():
        async with over_stdio(app) as client:
            await text_of(client, "list_categories")
            app.cli("token", "revoke", "Cursor")
            with pytest.raises(MCPError, match="revoked"):
                await text_of(client, "list_categories")

    asyncio.run(use())


def test_a_server_elsewhere_that_is_down_is_named_by_both_commands(empty_app):
    app, url = empty_app, f"http://127.0.0.1:{free_port()}"
    app.env |= {"MEMORYAPP_SERVER_URL": url, "MEMORYAPP_TOKEN": "mapp_any"}

    async def use():
        async with over_stdio(app) as client:
            with pytest.raises(MCPError, match=f"{url} cannot be reached"):
                await client.list_tools()

    asyncio.run(use())
    done = app.run(*HOOK, stdin=PROMPT)
    assert (done.returncode, done.stdout) == (0, "")
    assert f"{url} cannot be reached" in done.stderr


def test_doctor_proves_each_connection_by_running_it(tmp_path):
    app = App(tmp_path)
    assert "the tools answer" in app.cli("connect", "cursor", "--yes")
    assert "Cursor: its tools answer" in app.cli("doctor")
    (app.home / "connections" / "cursor.env").write_text("MEMORYAPP_TOKEN=mapp_wrong\n")

    done = app.run("doctor")

    assert done.returncode == 1
    assert "Cursor: The tools did not answer. The token is missing, wrong or revoked." in done.stdout


def test_a_second_computer_finds_a_projects_notes_whatever_its_paths(running, laptop, tmp_path):
    desktop = make_repository(tmp_path / "desk" / "shop", origin=SHOP)
    running.cli("note", "add", "Indent with tabs.", "--project", desktop)
    clone = make_repository(laptop.folder / "store", origin="https://me:s3cret@git.example.test/acme/shop")

    # Only the hook knows where that is, so only what it says of the repository can find the project.
    event = hook_event("UserPromptSubmit", "on the road", cwd=".", prompt="hi")

    assert "Indent with tabs." in laptop.cli(*HOOK, stdin=event, cwd=clone / "src")

import errno
import json
import os
import stat
from unittest import mock

import pytest
from click.testing import CliRunner

from memoryapp.accounts.tokens import create_token, token_holder
from memoryapp.cli.client_files import Stored
from memoryapp.cli.connection import SERVER_URL, TOKEN
from memoryapp.cli.connection_checks import check_connections
from memoryapp.cli.group import memoryapp
from memoryapp.clients.table import all_clients
from memoryapp.formats.memories.auto_memory import slug_for
from memoryapp.home import write_private
from memoryapp.memory.projects import add_project
from memoryapp.models import Memory, Role
from tests.support.logs import jsonl
from tests.support.past import past_lines

pytestmark = pytest.mark.django_db(transaction=True)
THEIRS = '{\n  "theme": "dark"\n}\n'


@pytest.fixture
def user_home(tmp_path):
    """An environment of its own, so that no real client's files are within reach."""
    (tmp_path / "user").mkdir()
    scratch = {"HOME": str(tmp_path / "user"), "MEMORYAPP_HOME": str(tmp_path / "data")}
    with mock.patch.dict(os.environ, scratch, clear=True):
        yield tmp_path / "user"


@pytest.fixture
def connect(user_home, memory, monkeypatch):
    # Another process can't reach the test database. test_hook_and_mcp.py has the real proof.
    monkeypatch.setattr("memoryapp.cli.probes.fault_in", lambda client, setup: "")
    return lambda *arguments, typed=None: CliRunner().invoke(memoryapp, ["connect", *arguments], input=typed)


@pytest.fixture
def their_settings(user_home):
    (user_home / ".claude").mkdir()
    (user_home / ".claude" / "settings.json").write_text(THEIRS)
    return user_home / ".claude" / "settings.json"


def files_in(folder):
    return {file: file.read_text() for file in folder.rglob("*") if file.is_file() and file.suffix != ".bak"}


def connections(memory):
    return memory.agents.filter(is_builtin=False, revoked_at=None)


@pytest.mark.parametrize("client", all_clients())
def test_each_client_connects_once_and_is_removed_without_a_trace(connect, memory, user_home, client):
    assert connect(client, "--yes").exit_code == 0
    written = files_in(user_home)
    token = Stored(client).settings[TOKEN]

    assert token_holder(token).client == client
    assert bool(written) == (client != "open-webui")
    assert not any(token in text for text in written.values())
    assert connect(client).exit_code == 0
    assert (files_in(user_home), connections(memory).count()) == (written, 1)

    assert connect(client, "--remove", "--yes").exit_code == 0
    assert (files_in(user_home), connections(memory).count(), Stored(client).settings) == ({}, 0, {})
    assert "is not connected" in connect(client, "--remove").output


@pytest.mark.parametrize(("typed", "status"), [("n\n", 0), ("", 1)], ids=["no", "no answer"])
def test_the_change_is_shown_and_nothing_happens_without_a_yes(
    connect, memory, their_settings, typed, status
):
    result = connect("claude-code", typed=typed)

    assert f"Change {their_settings}" in result.output
    assert '+    "UserPromptSubmit": [' in result.output
    assert "Nothing was changed." in result.output
    assert result.exit_code == status
    assert files_in(their_settings.parent.parent) == {their_settings: THEIRS}
    assert not connections(memory).exists()


def test_a_backup_is_kept_and_the_rest_is_left_alone(connect, their_settings):
    their_settings.chmod(0o644)

    connect("claude-code", typed="y\n")

    assert json.loads(their_settings.read_text())["theme"] == "dark"
    assert stat.S_IMODE(their_settings.stat().st_mode) == 0o644
    assert [backup.read_text() for backup in their_settings.parent.glob("*.bak")] == [THEIRS]
    connect("claude-code", "--remove", typed="y\n")
    assert their_settings.read_text() == THEIRS


def test_a_linked_file_stays_a_link(connect, their_settings, user_home):
    target = their_settings.rename(user_home / "dotfiles.json")
    their_settings.symlink_to(target)

    connect("claude-code", "--yes")

    assert their_settings.is_symlink()
    assert "UserPromptSubmit" in target.read_text()


def test_a_damaged_file_stops_everything(connect, memory, their_settings, user_home):
    their_settings.write_text("{oops")

    result = connect("claude-code", "--yes")

    assert (result.exit_code, len(result.stderr.splitlines())) == (1, 1)
    assert f"{their_settings} can't be merged" in result.stderr
    assert files_in(user_home) == {their_settings: "{oops"}
    assert not connections(memory).exists()


def test_a_file_that_cannot_be_written_undoes_the_others(connect, memory, user_home, monkeypatch):
    def full_disk(path, text):
        if path.name == "settings.json":
            raise OSError(errno.ENOSPC, "No space left on device")
        write_private(path, text)

    monkeypatch.setattr("memoryapp.cli.client_files.write_private", full_disk)

    result = connect("claude-code", "--yes")

    assert "can't be written" in result.stderr
    assert files_in(user_home) == {}
    assert not connections(memory).exists()


def test_a_gateway_puts_the_token_in_a_private_file_and_not_on_the_screen(connect, memory, their_settings):
    assert "no gateway called 'work'" in connect("claude-code", "--gateway", "work").stderr
    memory.gateways.create(name="work", url="http://127.0.0.1:1")

    result = connect("claude-code", "--gateway", "work", "--yes")

    token, environment = Stored("claude-code").settings[TOKEN], json.loads(their_settings.read_text())["env"]
    assert environment["ANTHROPIC_BASE_URL"].endswith("/gateway/work")
    assert environment["ANTHROPIC_CUSTOM_HEADERS"] == f"X-Memoryapp-Token: {token}"
    assert token not in result.output
    assert stat.S_IMODE(their_settings.stat().st_mode) == 0o600


def test_a_token_from_the_agents_page_is_used_but_never_an_owners(connect, memory):
    _, owners = create_token(memory=memory, name="Script", role=Role.OWNER)
    _, token = create_token(memory=memory, name="Laptop")

    assert "owner token" in connect("cursor", "--token", owners).stderr
    assert "wrong or revoked" in connect("cursor", "--token", "mapp_wrong").stderr
    assert connect("cursor", "--yes", "--token", typed=f"{token}\n").exit_code == 0
    assert Stored("cursor").settings[TOKEN] == token


def test_a_server_elsewhere_is_asked_whether_the_token_works(site, connect, memory):
    _, token = create_token(memory=memory, name="Laptop")

    assert "server's address" in connect("cursor", "--url", "example").stderr
    assert "wrong or revoked" in connect("cursor", "--yes", "--url", site, typed="mapp_wrong\n").stderr
    assert connect("cursor", "--yes", "--url", site, typed=f"{token}\n").exit_code == 0
    assert Stored("cursor").settings == {TOKEN: token, SERVER_URL: site}


@pytest.fixture
def person(monkeypatch):
    monkeypatch.setattr("memoryapp.cli.commands.connect.at_a_terminal", lambda: True)


@pytest.fixture
def auto_memory(their_settings, tmp_path):
    (tmp_path / "shop").mkdir()
    folder = their_settings.parent / "projects" / slug_for(str(tmp_path / "shop")) / "memory"
    folder.mkdir(parents=True)
    (folder / "MEMORY.md").write_text("- [Tabs](tabs.md) - indentation\n")
    (folder / "tabs.md").write_text(
        "---\nname: Tabs\ndescription: indenting\ntype: feedback\n---\nIndent with tabs.\n"
    )


def test_without_a_name_it_connects_what_is_installed(connect, memory, user_home):
    assert "No installed client was found" in connect("--yes").stderr
    (user_home / ".codex").mkdir()
    (user_home / ".cursor").mkdir()

    assert "Found Codex, Cursor." in connect("--yes").stdout
    assert [agent.client for agent in connections(memory)] == ["codex", "cursor"]
    connect("--remove", "--yes")
    assert not connections(memory)


def test_a_person_is_offered_the_move_and_remove_puts_it_back(
    connect, memory, person, auto_memory, their_settings
):
    Memory.objects.update(index_enabled=False)

    done = connect("claude-code", typed="y\n" * 5)

    assert "+ Indent with tabs." in done.stdout
    assert memory.notes.get().project.name == "shop"
    assert connections(memory).get().ask_in_client
    assert not Memory.objects.get().index_enabled
    assert "?" not in connect("claude-code").stdout
    assert json.loads(their_settings.read_text())["autoMemoryEnabled"] is False
    connect("claude-code", "--remove", "--yes")
    assert their_settings.read_text() == THEIRS


@pytest.mark.parametrize(
    ("is_person", "flags", "typed"),
    [(True, ["--yes"], "y\n" * 5), (False, [], "y\n" * 5), (True, [], "y\n" + "n\n" * 4)],
)
def test_nothing_more_happens_without_a_persons_yes(
    connect, memory, auto_memory, their_settings, request, is_person, flags, typed
):
    Memory.objects.update(index_enabled=False)
    if is_person:
        request.getfixturevalue("person")

    assert "is connected" in connect("claude-code", *flags, typed=typed).stdout

    assert not memory.notes.exists()
    assert not connections(memory).get().ask_in_client
    assert not Memory.objects.get().index_enabled
    assert "autoMemoryEnabled" not in their_settings.read_text()


def test_a_memory_folder_with_one_file_goes_to_its_project_too(
    connect, memory, person, auto_memory, user_home
):
    next(user_home.rglob("tabs.md")).unlink()
    next(user_home.rglob("MEMORY.md")).write_text("# Memory\n\n- The build needs Node 22.\n")

    connect("claude-code", typed="y\n" * 4)

    assert memory.notes.get().project.name == "shop"


@pytest.mark.parametrize(
    ("client", "file"),
    [("claude-code", ".claude/settings.json"), ("opencode", ".config/opencode/plugins/memoryapp.js")],
)
def test_doctor_says_whose_hooks_see_no_shell_command(connect, memory, user_home, client, file):
    connect(client, "--yes")
    assert memory.agents.get(client=client).sees_commands
    assert "can't stop" not in CliRunner().invoke(memoryapp, ["doctor"]).stdout

    text = (user_home / file).read_text()
    (user_home / file).write_text(text.replace("|^Bash$|^PowerShell$", "").replace('"bash"', '""'))

    assert (
        "can't stop a command until you connect it again" in CliRunner().invoke(memoryapp, ["doctor"]).stdout
    )


def test_doctor_names_what_connecting_again_would_add_and_touches_nothing(
    connect, memory, user_home, their_settings
):
    connect("claude-code", "--yes")
    connect("codex", "--yes")
    older = json.loads(their_settings.read_text())
    del older["hooks"]["PostToolUse"]
    their_settings.write_text(json.dumps(older))
    add_project(memory=memory, path=str(user_home / "gone"))
    before = files_in(user_home)

    done = CliRunner().invoke(memoryapp, ["doctor"])

    assert done.exit_code == 0
    assert done.stdout.count("would add") == 1
    for finding in (
        "would add the PostToolUse hook.",
        "until you trust them",
        "its own memory",
        "is gone. Choose Change folder",
    ):
        assert finding in done.stdout
    assert files_in(user_home) == before


@pytest.mark.parametrize(
    ("client", "options"),
    [("claude-code", "--gateway relay"), ("opencode", "--gateway relay --provider openai")],
)
def test_connecting_again_without_the_gateway_says_that_it_ends(connect, memory, client, options):
    api = "anthropic" if client == "claude-code" else "openai"
    memory.gateways.create(name="relay", api=api, url="http://127.0.0.1:9/v1")
    connect(client, "--yes", *options.split())

    assert "This ends" not in connect(client, "--yes", *options.split()).stdout
    assert f"This ends the set-up with {options}." in connect(client, "--yes").stdout


def test_the_change_is_summed_up_before_the_question(connect):
    shown = connect("claude-code", typed="n\n").output

    assert "tools to search and save notes, hooks that recall them, and a skill.\nMake this change?" in shown


@pytest.mark.parametrize(
    ("client", "file", "text", "setting"),
    [
        ("claude-code", ".claude/settings.json", '{"disableAllHooks": true}', "disableAllHooks"),
        ("claude-code", "shop/.claude/settings.local.json", '{"disableAllHooks": true}', "disableAllHooks"),
        ("codex", ".codex/config.toml", "[features]\nhooks = false\n", "features.hooks"),
    ],
)
def test_a_setting_that_switches_hooks_off_is_named(
    connect, user_home, monkeypatch, client, file, text, setting
):
    (user_home / file).parent.mkdir(parents=True)
    (user_home / file).write_text(text)
    (user_home / "shop").mkdir(exist_ok=True)
    monkeypatch.chdir(user_home / "shop")

    said = connect(client, "--yes").output
    ((state, detail),) = check_connections()

    assert "is connected" not in said
    assert (state, setting in detail, str(user_home / file) in detail) == ("problem", True, True)
    assert detail in said


def test_it_says_that_hooks_start_the_server_until_that_is_switched_off(connect):
    for options, starts in [
        ([], True),
        (["--no-start-server"], False),
        ([], False),
        (["--start-server"], True),
    ]:
        assert ("hooks start the server" in connect("codex", "--yes", *options).output) == starts
        assert (Stored("codex").settings.get("MEMORYAPP_START_SERVER") != "false") == starts


@pytest.mark.parametrize(
    ("client", "skills", "call"),
    [("claude-code", ".claude", "/"), ("codex", ".agents", "$"), ("opencode", ".config/opencode", "/")],
)
def test_the_skill_is_installed_named_last_and_removed_whole(connect, user_home, client, skills, call):
    assert connect(client, "--yes").output.endswith(f"type {call}memoryapp-learn\n")
    assert "read_history" in (user_home / skills / "skills/memoryapp-learn/SKILL.md").read_text()
    connect(client, "--remove", "--yes")
    assert list((user_home / skills / "skills").iterdir()) == []


def test_past_sessions_are_counted_and_added_only_with_a_yes(connect, memory, user_home, monkeypatch):
    logs = user_home / ".claude" / "projects" / "shop"
    logs.mkdir(parents=True)
    for message in ("One.", "Two."):
        lines = past_lines(user_home, message)
        (logs / f"{lines[0]['sessionId']}.jsonl").write_bytes(jsonl(lines))
    (logs / "damaged.jsonl").write_text("{}")

    assert "3 past sessions on this computer. To add them" in connect("claude-code", "--yes").output
    monkeypatch.setattr("memoryapp.cli.commands.connect.at_a_terminal", lambda: True)
    assert "Add them?" in connect("claude-code", "--no-ask-in-client", typed="n\nn\n").output
    assert not memory.conversations.exists()

    assert "Added 2 sessions. Left out: 1 file." in connect("claude-code", "--yes", "--add-sessions").output
    assert memory.conversations.count() == 2
    assert "1 past session " in connect("claude-code", "--yes").output

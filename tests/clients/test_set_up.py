"""What is written for a client on another platform, or behind a gateway."""

import json

import pytest

from memoryapp.clients.files import connecting
from memoryapp.clients.setup import Route, Setup
from memoryapp.clients.table import all_clients


def written(client, home, **fields):
    setup = Setup(client, home / "Jo's $tools" / "memoryapp.exe", home / "memory", home, {}, **fields)
    return {file.path: connecting(file, []).after for file in all_clients()[client].files(setup)}


def test_codex_s_hooks_on_windows_are_written_for_powershell(tmp_path):
    path = tmp_path / ".codex" / "hooks.json"
    path.parent.mkdir()
    path.write_text(written("codex", tmp_path, platform="win32")[path])
    (group,) = json.loads(written("codex", tmp_path, platform="win32")[path])["hooks"]["Stop"]
    program = f"{tmp_path}/Jo''s $tools/memoryapp.exe"
    assert group["hooks"][0]["command"] == f"& '{program}' hook --client codex --home '{tmp_path}/memory'"


def test_claude_code_s_hooks_on_windows_need_no_shell_and_replace_earlier_ones(tmp_path):
    path = tmp_path / ".claude" / "settings.json"
    path.parent.mkdir()
    earlier = [{"command": "'C:/a b/memoryapp.exe' hook"}, {"command": "C:/memoryapp.EXE", "args": ["hook"]}]
    path.write_text(json.dumps({"hooks": {"Stop": [{"hooks": earlier}]}}))
    (group,) = json.loads(written("claude-code", tmp_path, platform="win32")[path])["hooks"]["Stop"]
    assert group["hooks"][0]["command"] == f"{tmp_path}/Jo's $tools/memoryapp.exe"
    assert group["hooks"][0]["args"] == ["hook", "--client", "claude-code", "--home", f"{tmp_path}/memory"]


@pytest.mark.parametrize("folder", ["Roaming", "Local/Packages/Claude_pzs8sxrjxfjjc/LocalCache/Roaming"])
def test_claude_desktop_on_windows_is_set_up_where_its_build_reads(tmp_path, folder):
    used = tmp_path / "AppData" / folder / "Claude"
    used.mkdir(parents=True)
    assert list(written("claude-desktop", tmp_path, platform="win32")) == [
        used / "claude_desktop_config.json"
    ]


@pytest.mark.parametrize(("provider", "signs_in"), [("", True), ("openai", True), ("ollama", False)])
def test_codex_signs_in_through_a_gateway_only_if_it_did_before(tmp_path, provider, signs_in):
    path = tmp_path / ".codex" / "config.toml"
    path.parent.mkdir()
    path.write_text(f'model_provider = "{provider}"\n' if provider else "")
    text = written("codex", tmp_path, route=Route("http://127.0.0.1:1/gateway/main", "mapp_1"))[path]
    assert ("requires_openai_auth = true" in text) == signs_in

import json
import tomllib
from dataclasses import asdict, replace
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from memoryapp.clients.files import connecting, disconnecting
from memoryapp.clients.merging import Addition, Setting, WrongShape, add, holds, take_out
from memoryapp.clients.setup import Route, Setup
from memoryapp.clients.table import all_clients
from memoryapp.errors import Refusal

ROUTE = Route("http://127.0.0.1:1/gateway/work", "mapp_example")
THEIR_HOOK = {"hooks": [{"type": "command", "command": "say done"}]}
CODEX_CONFIG = """\
# Chosen with care
model = "big"  # for now
model_provider = "work"

[model_providers.work]
name = "Work"
base_url = "https://models.example/v1"
env_key = "WORK_KEY"

[mcp_servers.docs]
command = "docs"
"""


@pytest.fixture
def setup(tmp_path):
    return Setup("claude-code", Path("/opt/my tools/memoryapp"), tmp_path / "data", tmp_path, {})


def file_named(name, setup, client="claude-code", text=None):
    file = next(file for file in all_clients()[client].files(setup) if file.path.name == name)
    if text is not None:
        file.path.parent.mkdir(parents=True, exist_ok=True)
        file.path.write_bytes(text.encode())
    return file


def written(change):
    change.path.parent.mkdir(parents=True, exist_ok=True)
    change.path.write_bytes(change.after.encode())
    return change


@pytest.mark.parametrize(("indent", "line_end"), [(2, "\n"), (4, "\r\n"), ("\t", "\n")])
def test_removing_gives_back_the_json_file_as_it_was(setup, indent, line_end):
    theirs = {
        "hooks": {"Stop": [THEIR_HOOK]},
        "permissions": {"allow": []},
        "env": {"ANTHROPIC_BASE_URL": "https://proxy.example", "ANTHROPIC_CUSTOM_HEADERS": "X-Team: 花园"},
    }
    text = (json.dumps(theirs, indent=indent, ensure_ascii=False) + "\n").replace("\n", line_end)
    change = written(connecting(file_named("settings.json", replace(setup, route=ROUTE), text=text)))

    merged = json.loads(change.after)
    assert merged["hooks"]["Stop"][0] == THEIR_HOOK
    assert merged["hooks"]["Stop"][1]["hooks"][0]["command"].startswith("'/opt/my tools/memoryapp' hook")
    assert merged["env"]["ANTHROPIC_BASE_URL"] == ROUTE.url
    assert merged["env"]["ANTHROPIC_CUSTOM_HEADERS"] == "X-Team: 花园\nX-Memoryapp-Token: mapp_example"
    assert disconnecting(file_named("settings.json", setup), change.additions).after == text


def test_codex_keeps_its_comments_and_its_way_of_signing_in(setup):
    change = written(
        connecting(file_named("config.toml", replace(setup, route=ROUTE), "codex", CODEX_CONFIG))
    )

    merged = tomllib.loads(change.after)
    assert change.after.startswith('# Chosen with care\nmodel = "big"  # for now\n')
    assert merged["model_provider"] == "memoryapp"
    assert merged["model_providers"]["memoryapp"]["env_key"] == "WORK_KEY"
    assert merged["model_providers"]["memoryapp"]["base_url"] == f"{ROUTE.url}/v1"
    assert list(merged["mcp_servers"]) == ["docs", "memoryapp"]
    assert disconnecting(file_named("config.toml", setup, "codex"), change.additions).after == CODEX_CONFIG


@pytest.mark.parametrize(
    "text", ["", 'mcp_servers = {docs = {command = "docs"}}\n', "mcp_servers.a.command = 'a'\n"]
)
def test_any_toml_layout_stays_valid(setup, text):
    change = written(connecting(file_named("config.toml", replace(setup, route=ROUTE), "codex", text)))

    merged = tomllib.loads(change.after)
    assert merged["mcp_servers"]["memoryapp"]["args"][0] == "mcp"
    assert merged["model_provider"] == "memoryapp"
    removed = disconnecting(file_named("config.toml", setup, "codex"), change.additions)
    assert tomllib.loads(removed.after or "") == tomllib.loads(text)


def test_connecting_again_changes_nothing_even_with_later_hooks(setup):
    file = file_named("hooks.json", setup, "codex")
    first = written(connecting(file))
    document = json.loads(first.after)
    document["hooks"]["Stop"].append(THEIR_HOOK)
    file.path.write_text(json.dumps(document))

    again = connecting(file, first.additions)

    assert again.after == again.before


def test_connecting_without_the_gateway_takes_the_route_out(setup):
    routed = written(connecting(file_named("settings.json", replace(setup, route=ROUTE))))

    assert "env" not in json.loads(connecting(file_named("settings.json", setup), routed.additions).after)


def test_hooks_of_an_earlier_installation_are_replaced_and_the_users_own_stay(setup):
    old = {"type": "command", "command": "/old/bin/memoryapp hook --client claude-code"}
    text = json.dumps({"hooks": {"Stop": [{"hooks": [old, *THEIR_HOOK["hooks"]]}, {"hooks": [old]}]}})

    change = written(connecting(file_named("settings.json", setup, text=text)))

    assert "/old/" not in change.after
    removed = disconnecting(file_named("settings.json", setup))
    assert json.loads(removed.after) == {"hooks": {"Stop": [THEIR_HOOK]}}


def test_a_shared_setting_that_the_user_changed_since_stays(setup):
    file = file_named("settings.json", replace(setup, route=ROUTE))
    change = written(connecting(file))
    file.path.write_text(change.after.replace(ROUTE.url, "https://mine.example"))

    removed = disconnecting(file, change.additions)

    assert json.loads(removed.after) == {"env": {"ANTHROPIC_BASE_URL": "https://mine.example"}}


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ('{"hooks": ', "not valid JSON"),
        ("[]", "does not hold a JSON object"),
        ('{"hooks": []}', "hooks is not an object"),
        ('{"hooks": {"Stop": "x"}}', "hooks.Stop is not a list"),
    ],
)
def test_a_file_that_cannot_be_merged_is_named_with_its_fault(setup, text, reason):
    with pytest.raises(Refusal, match=rf"settings\.json can't be merged: .*{reason}"):
        connecting(file_named("settings.json", setup, text=text))


def test_an_opencode_file_with_comments_is_left_for_its_sibling(setup):
    file_named("opencode.json", setup, "opencode", '// mine\n{"model": "a/b"}')

    assert [file.path.name for file in all_clients()["opencode"].files(setup)] == [
        "config.json",
        "memoryapp.js",
        "SKILL.md",
    ]


def test_opencode_routes_the_provider_of_its_default_model_or_asks_which(setup):
    routed = replace(setup, route=ROUTE)
    with pytest.raises(Refusal, match="--provider"):
        connecting(file_named("opencode.json", routed, "opencode"))

    change = connecting(file_named("opencode.json", routed, "opencode", '{"model": "local/org/small"}'))

    assert json.loads(change.after)["provider"]["local"]["options"]["baseURL"] == f"{ROUTE.url}/v1"


def test_the_clients_own_folder_variables_are_followed(setup):
    moved = replace(setup, environment={"CLAUDE_CONFIG_DIR": "/c", "CODEX_HOME": "/x"})

    paths = [
        str(file.path) for client in ("claude-code", "codex") for file in all_clients()[client].files(moved)
    ]

    assert paths[:3] == ["/c/.claude.json", "/c/settings.json", "/c/skills/memoryapp-learn/SKILL.md"]
    assert paths[3:5] == ["/x/config.toml", "/x/hooks.json"]


keys = st.sampled_from("abc")
documents = st.dictionaries(
    keys, st.recursive(st.integers(0, 3), lambda inner: st.lists(inner) | st.dictionaries(keys, inner))
)
settings = st.builds(Setting, st.lists(keys, min_size=1, max_size=3), st.just("ours"), st.booleans())


@given(documents, settings)
def test_any_addition_is_reversed_exactly_from_its_stored_form(document, setting):
    before = json.dumps(document)
    try:
        addition = add(document, setting)
    except WrongShape:
        assert json.dumps(document) == before
        return
    assert holds(document, setting)

    take_out(document, Addition.from_json(json.loads(json.dumps(asdict(addition)))))

    assert json.dumps(document) == before

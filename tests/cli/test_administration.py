import json

import pytest

from tests.support.app import App


def test_config_reads_sets_and_loads_settings(app, tmp_path):
    assert app.cli("config", "memory.saves", "off") == "off"
    assert app.cli("config", "memory.enabled", "off") == "false"
    file = tmp_path / "settings.json"
    file.write_text(json.dumps({"memory": {"recall": {"limit": 3}}}), encoding="utf-16")

    settings = json.loads(app.cli("config", "--file", file))["memory"]

    assert (settings["saves"], settings["enabled"], settings["recall"]) == (
        "off",
        False,
        {"limit": 3, "index": True},
    )


def test_a_refusal_is_one_line_that_names_its_cause(app):
    refusals = {
        "config memory.budget -5": "whole number",
        "config memory.bugdet": "no setting",
        "config --user someone@example.test": "team mode",
        "token create x --owner --role main": "not both",
        "token revoke nobody": "no such token",
        "nonsense": "No such command",
    }
    for command, cause in refusals.items():
        done = app.run(*command.split())

        assert done.returncode != 0
        assert (done.stdout, done.stderr.count("\n")) == ("", 1)
        assert cause in done.stderr


@pytest.mark.own_process
@pytest.mark.parametrize(
    "setting",
    [
        {"MODE": "many"},
        {"PUBLIC_URL": "memory.example.test"},
        {"MCP_WAIT": "soon"},
        {"DATABASE_URL": "mysql://a/b"},
    ],
    ids=lambda setting: next(iter(setting)),
)
def test_a_wrong_setting_is_named(tmp_path, setting):
    done = App(tmp_path, **setting).run("serve", "--port", "0", timeout=60)

    assert (done.returncode, done.stderr.count("\n")) == (1, 1)
    assert f"MEMORYAPP_{next(iter(setting))}" in done.stderr


@pytest.mark.own_process
def test_an_operator_sets_a_team_up(tmp_path):
    with App(tmp_path, MODE="team") as app:
        assert [app.cli("tenant", "create", name) for name in ("Research Lab", "Sales")] == [
            "research-lab",
            "sales",
        ]
        app.cli(
            "user", "create", "a@example.test", "--tenant", "sales", "--password", stdin="a long test phrase"
        )
        app.cli("tenant", "add", "research-lab", "a@example.test", "--admin")
        assert "/invitations/" in app.cli("tenant", "invite", "sales", "b@example.test")
        assert "--tenant" in app.run("config", "--user", "a@example.test").stderr

        token = app.cli(
            "token", "create", "Script", "--owner", "--user", "a@example.test", "--tenant", "sales"
        )
        with app.start().client(token) as api:
            assert api.get("/settings").json()["memory"]["keep_figures_out"]
            app.cli("user", "disable", "a@example.test")
            assert api.get("/settings").status_code == 401
        assert "/sign-in/" not in app.log

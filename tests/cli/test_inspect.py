import json

from tests.support.logs import Claude, Codex, jsonl


def test_a_file_a_pipe_and_a_folder_are_added_and_other_files_are_refused(app):
    folder = app.folder / "logs"
    (folder / "deep").mkdir(parents=True)
    claude = jsonl([Claude.reply("a", 100), *Claude.compaction(110), "{cut", Claude.reply("b", 40)])
    (folder / "claude.jsonl").write_bytes(claude)
    (folder / "deep" / "codex.jsonl").write_bytes(jsonl([Codex.meta(id="other"), Codex.count(70, 70)]))
    (folder / "settings.json").write_text("{}")

    report = json.loads(app.cli("inspect", folder / "claude.jsonl", "--json"))
    figures = {"calls": 2, "peak": 100, "occupancy": [100, 40], "output_tokens": 20, "context_window": None}
    assert report.items() >= figures.items()
    assert [each["pre_tokens"] for each in report["compactions"]] == [110]

    assert "2 calls, peak 100 tokens, 1 compaction, 2 calls unpriced; 0 calls added\n  Line 4:" in app.cli(
        "inspect", "-", stdin=claude.decode()
    )

    reports = json.loads(app.cli("inspect", folder, "--json"))
    assert [(each["format"], each["new_calls"]) for each in reports["logs"]] == [
        ("claude-code", 0),
        ("codex", 1),
    ]
    assert [each["file"] for each in reports["skipped"]] == ["settings.json"]

    refusal = app.run("inspect", folder / "settings.json")
    assert (refusal.returncode, refusal.stdout, len(refusal.stderr.splitlines())) == (1, "", 1)
    assert "settings.json is not a session log" in refusal.stderr

"""A note that the client loads from a file of its own is not sent again."""

import pytest

from memoryapp.formats.fingerprints import fingerprint
from memoryapp.memory.projects import add_project
from memoryapp.models import Receipt
from memoryapp.web.memory.place import place_of
from tests.support.notes import save
from tests.support.sessions import HookedSession

TABS, FERRY = "Indent with tabs.", "The ferry leaves from pier nine."


@pytest.fixture
def folder(tmp_path, monkeypatch, memory):
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    for name in ("CLAUDE_CONFIG_DIR", "CODEX_HOME", "XDG_CONFIG_HOME"):
        monkeypatch.delenv(name, raising=False)
    (tmp_path / "shop" / ".git").mkdir(parents=True)
    save(memory, TABS)
    return (tmp_path / "shop").resolve()


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(text if isinstance(text, bytes) else text.encode())


def context(answer):
    return answer.get("hookSpecificOutput", {}).get("additionalContext", "")


@pytest.mark.parametrize(
    ("client", "files", "is_sent"),
    [
        ("claude-code", {"CLAUDE.md": TABS}, False),
        ("claude-code", {"AGENTS.md": TABS}, False),
        ("claude-code", {"AGENTS.md": TABS, "CLAUDE.md": "Other."}, True),
        ("claude-code", {"../home/.claude/CLAUDE.md": TABS}, False),
        ("claude-code", {"CLAUDE.md": "@docs/a.md", "docs/a.md": f"@../CLAUDE.md\n\n{TABS}"}, False),
        ("claude-code", {"CLAUDE.md": "@../a.md", "../a.md": TABS}, True),
        ("claude-code", {"CLAUDE.md": "`@a.md`", "a.md": TABS}, True),
        ("claude-code", {"src/CLAUDE.md": TABS}, True),
        ("claude-code", {".claude/rules/a.md": TABS}, False),
        ("claude-code", {".claude/rules/a.md": f"---\npaths: ['*.c']\n---\n{TABS}"}, True),
        ("claude-code", {"CLAUDE.md": TABS, ".claude/settings.json": '{"claudeMdExcludes": ["**"]}'}, True),
        ("claude-code", {"CLAUDE.md": TABS, ".claude/settings.json": "{"}, True),
        ("claude-code", {"CLAUDE.md": TABS.encode("utf-16")}, True),
        ("claude-code", {"CLAUDE.md/a": TABS}, True),
        ("codex", {"AGENTS.md": TABS}, False),
        ("codex", {"CLAUDE.md": TABS}, True),
        ("codex", {"AGENTS.md": "@a.md", "a.md": TABS}, True),
        ("codex", {"AGENTS.md": TABS, "AGENTS.override.md": "Other."}, True),
        ("codex", {"AGENTS.md": "Other.\n" * 5_000 + TABS}, True),
        ("opencode", {"AGENTS.md": TABS}, False),
        ("opencode", {"CLAUDE.md": TABS}, True),
    ],
)
def test_each_client_goes_by_the_files_that_it_loads(memory, folder, client, files, is_sent):
    write(folder, files)
    assert (TABS in context(HookedSession(memory, folder, client).say())) == is_sent


@pytest.mark.parametrize(
    ("file", "stands"),
    [
        ("# Style\r\n\r\n- Be brief\r\n- Indent with\r\n  tabs\r\n", True),
        ("Be brief. Indent with tabs. Be kind.", True),
        ("Indent with tabs only in Makefiles.", False),
        ("Indent with tabs\nonly in Makefiles.", False),
        ("Never\nindent with tabs.", False),
        ("<!--\nIndent with tabs.\n-->", False),
    ],
)
def test_only_whole_sentences_stand_in_a_file(file, stands):
    assert (fingerprint(TABS) in fingerprint(file)) == stands


def test_it_is_neither_listed_nor_pushed_and_the_receipt_names_the_file(memory, folder, owner_client):
    save(memory, FERRY, title="Boats", send="relevant")
    write(folder, {"CLAUDE.md": f"{TABS}\n\n{FERRY}"})
    session = HookedSession(memory, folder)
    assert (session.send("SessionStart"), session.say("When does the ferry leave?")) == ({}, {})
    start = Receipt.objects.earliest("created_at")
    assert [(row["why"], row["file"]) for row in start.left_out] == [("in_file", "CLAUDE.md")] * 2
    assert [each.left_out_counts for each in Receipt.objects.all()] == [{"in_file": 2}] * 2
    assert "In CLAUDE.md" in owner_client.get(f"/receipts/{start.pk}/").text


def test_what_counts_is_the_file_as_the_client_last_loaded_it(memory, folder):
    write(folder, {"CLAUDE.md": TABS})
    session = HookedSession(memory, folder)
    session.send("SessionStart")
    write(folder, {"CLAUDE.md": FERRY})
    save(memory, FERRY)
    later, afresh = context(session.say()), context(session.send("SessionStart", source="compact"))
    assert [(TABS in text, FERRY in text) for text in (later, afresh)] == [(False, True), (True, False)]


@pytest.mark.parametrize(("kind", "is_sent"), [("general-purpose", False), ("Explore", True)])
def test_a_sub_agent_that_may_lack_the_file_gets_the_note(memory, folder, kind, is_sent):
    write(folder, {"CLAUDE.md": TABS})
    assert (TABS in context(HookedSession(memory, folder).say(agent_id="a", agent_type=kind))) == is_sent


def test_a_client_on_another_computer_gets_the_note(coder, folder):
    write(folder, {"CLAUDE.md": TABS})
    event = f'{{"hook_event_name": "SessionStart", "session_id": "1", "cwd": "{folder.as_posix()}"}}'
    assert TABS in coder.printed("claude-code", event, **{"X-Memoryapp-Project": folder.as_posix()})


def test_the_projects_page_lists_its_files(memory, folder, owner_client):
    write(folder, {"AGENTS.md": "x" * 400, "CLAUDE.md": "x" * 40})
    project = add_project(memory=memory, path=str(folder))
    page = owner_client.get(place_of(project).url)
    assert page.context["overview"].instruction_files == [
        ("CLAUDE.md", 10, ["Claude Code"]),
        ("AGENTS.md", 100, ["Codex", "OpenCode"]),
    ]
    assert "Codex, OpenCode" in page.text

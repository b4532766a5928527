import pytest
import zstandard

from tests.support.logs import Claude, Codex, jsonl
from tests.support.reading import words_on


@pytest.fixture(autouse=True)
def scratch_home(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("CODEX_HOME", str(tmp_path / "elsewhere"))
    monkeypatch.delenv("CLAUDE_CONFIG_DIR", raising=False)
    files = {
        ".claude/projects/kiln/a.jsonl": jsonl([Claude.reply("a", 100)]),
        ".claude/projects/kiln/sessions-index.json": b"{}",
        "elsewhere/sessions/2026/b.jsonl.zst": zstandard.compress(
            jsonl([Codex.meta(id="b"), Codex.count(5, 5)])
        ),
    }
    for name, content in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_bytes(content)


def test_logs_are_offered_and_read_only_when_asked(memory, owner_client):
    assert "2 session logs found" in words_on(owner_client.get("/inspector/found/"))
    assert not memory.conversations.exists()
    for _ in range(2):
        page = words_on(owner_client.post("/inspector/found/read/"))
    assert ("2 logs read" in page, memory.conversations.count()) == (True, 2)


def test_a_team_server_reads_nothing_from_its_own_disk(memory, owner_client, settings):
    settings.TEAM_MODE = True
    assert "/inspector/found/" not in owner_client.get("/inspector/").text
    assert "session logs found" not in owner_client.get("/inspector/found/").text
    owner_client.post("/inspector/found/read/")
    assert not memory.conversations.exists()

"""A client is one module and one row, and no other code names it."""

import ast
import json
import re
import subprocess
import sys
import time
from pathlib import Path

import pytest

from memoryapp.clients.calls import Purpose
from memoryapp.clients.table import TABLE, all_clients, all_hooks, coding_agents
from memoryapp.models import ModelCall
from tests.support import app as app_module
from tests.support.logs import jsonl

ROOT = Path(__file__).parents[2]
# The memoryapp command, with one more row in its table.
PROGRAM = f"""#!{sys.executable}
import sys
from pathlib import Path
sys.path.append({str(Path(__file__).parent)!r})
from memoryapp.clients import program, table
table.TABLE["wren"] = table.Row("made_up:CLIENT", "made_up:HOOKS")
program.this_program = lambda: Path(__file__)
from memoryapp.cli.entry import main
main()
"""
NOT_ABOUT_A_CLIENT = (
    # An invented history.
    "memoryapp/demo/",
    # The formats of files that can be imported, which are named after their makers.
    "memoryapp/formats/memories/",
    "memoryapp/web/transfer/previews.py",
    "templates/transfer/import.html",
    # A producer's name in stored records, which the database's triggers hold too.
    "memoryapp/formats/wire/spoken.py",
    # The address of a model provider.
    "memoryapp/api/gateway/access.py",
)


@pytest.mark.own_process
def test_a_made_up_client_connects_recalls_and_has_its_log_read(app, tmp_path, monkeypatch):
    program = tmp_path / "memoryapp"
    program.write_text(PROGRAM)
    program.chmod(0o755)
    monkeypatch.setattr(app_module, "COMMAND", str(program))
    app.cli("note", "add", "Call me Skipper.")
    diary = tmp_path / "chat-7.diary"
    diary.write_bytes(jsonl([{"wren": "chat-7", "asked": "Hi"}, {"sang": "Tweet", "read": 321, "wrote": 5}]))

    with app.start():
        assert "the tools and the hook answer.\nWren is connected." in app.cli("connect", "wren", "--yes")
        hook = json.loads((app.folder / ".wren" / "nest.json").read_text())["memoryapp"]["hook"]
        event = json.dumps({"on": "asked", "chat": {"id": "chat-7", "diary": str(diary)}, "words": "Hi"})
        first, second = (
            subprocess.run(hook, input=event, env={}, capture_output=True, text=True) for _ in range(2)
        )

        assert first.stdout.startswith("ADD ")
        assert "Call me Skipper." in first.stdout
        assert (first.stderr, second.stdout, second.stderr) == ("", "", "")
        deadline = time.monotonic() + 60
        while not (used := app.api.get("/usage?by=agent").json()["items"]) and time.monotonic() < deadline:
            time.sleep(0.2)
        assert [(row["name"], row["input_tokens"]) for row in used] == [("Wren", 321)]
        assert [row["client"] for row in app.api.get("/conversations").json()["items"]] == ["wren"]


def test_each_row_agrees_with_its_client():
    assert [client.key for client in all_clients().values()] == list(TABLE)
    assert [key for key, client in all_clients().items() if client.has_hooks] == list(coding_agents())
    assert {key: client.hooks for key, client in coding_agents().items()} == all_hooks()
    assert set(Purpose) <= set(ModelCall.Purpose.values)


def texts_in(file):
    """A template whole, and a module's strings. Comments and docstrings may name a client to explain."""
    source = file.read_text(encoding="utf-8")
    if file.suffix != ".py":
        return [source]
    nodes = list(ast.walk(ast.parse(source)))
    docstrings = {node.value for node in nodes if isinstance(node, ast.Expr)}
    return [str(node.value) for node in nodes if isinstance(node, ast.Constant) and node not in docstrings]


def test_no_other_code_names_a_client():
    # "Cursor" is also an ordinary word, so only its key counts, and only as a whole string.
    names = [re.sub("-", "[-_ ]?", key) for key in TABLE if key != "cursor"]
    named = re.compile("|".join([*names, r"\A(?-i:cursor)\Z", r"\.claude\b", "CLAUDE_"]), re.IGNORECASE)
    patterns = ("memoryapp/**/*.py", "config/**/*.py", "templates/**/*.html", "static/js/**/*.js")
    files = {file.relative_to(ROOT).as_posix(): file for each in patterns for file in ROOT.glob(each)}
    found = {name for name, file in files.items() if any(map(named.search, texts_in(file)))}

    assert "memoryapp/clients/table.py" in found
    assert [name for name in found if not name.startswith(("memoryapp/clients/", *NOT_ABOUT_A_CLIENT))] == []

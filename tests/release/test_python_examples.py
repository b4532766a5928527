"""The examples of docs/python.md, run as they are written but for the server's port."""

import re
import subprocess
import sys

import pytest

from tests.support.app import App
from tests.support.data import ROOT
from tests.support.model_server import Answer

pytestmark = pytest.mark.own_process

BY_REST, OVER_MCP = re.findall(r"```python\n(.*?)```", (ROOT / "docs/python.md").read_text(), re.DOTALL)
KNOWN = "Deploy to staging with make stage."
PROPOSED = "Releases go out on Tuesdays."


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with App(tmp_path_factory.mktemp("app").resolve(), MCP_WAIT=0) as app:
        note = {"text": KNOWN, "send": "relevant", "project": str(app.folder)}
        app.start().api.post("/notes", json=note).raise_for_status()
        yield app


def run(example, name, app, model_server):
    env = {
        "MEMORYAPP_TOKEN": app.cli("token", "create", name),
        "OPENAI_API_KEY": "made-up-key",
        "OPENAI_BASE_URL": model_server.url(),
    }
    command = [sys.executable, "-c", example.replace("http://127.0.0.1:8765", app.url)]
    done = subprocess.run(command, cwd=app.folder, env=env, capture_output=True, text=True, timeout=120)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


def waiting(app, name):
    proposals = app.api.get("/proposals", params={"status": "pending"}).json()["items"]
    return [proposal["text"] for proposal in proposals if proposal["agent"] == name]


def test_the_rest_example_sends_a_projects_note_and_proposes_another(server, model_server):
    model_server.script("Run make stage.")

    printed = run(BY_REST, "By REST", server, model_server)

    assert KNOWN in model_server.requests[0].body["instructions"]
    assert printed.startswith("Run make stage.\n")
    assert f"{server.url}/inbox/" in printed
    assert waiting(server, "By REST") == [PROPOSED]


def test_the_mcp_example_recalls_a_projects_note_and_proposes_another(server, model_server):
    model_server.script(
        Answer(calls=[("recall", {"message": "How do I deploy?"})]),
        Answer(calls=[("remember", {"text": PROPOSED, "quote": "releases go out on Tuesdays"})]),
        "Run make stage.",
    )

    printed = run(OVER_MCP, "Over MCP", server, model_server)

    first, after_recall, after_saving = model_server.requests
    assert {"recall", "remember"} <= set(first.tool_names)
    assert KNOWN in after_recall.text
    assert "waits for the user's approval" in after_saving.text
    assert printed == "Run make stage.\n"
    assert waiting(server, "Over MCP") == [PROPOSED]

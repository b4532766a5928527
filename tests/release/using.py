"""Using the real command as a person would, so that it works the same with any release."""

import json

import httpx2

from tests.support.agents import hook_event
from tests.support.chats import is_summary_request
from tests.support.logs import Claude, at, jsonl
from tests.support.pages_over_http import page_session, start_chat
from tests.support.site import LOOPBACK, wait_until

CLIENTS = ("claude-code", "codex", "opencode")
PROJECT = "/repos/kiln"
GATEWAY_KEY = "made-up-gateway-key"
MESSAGE = "When does the ferry leave, and how hot is the kiln?"


def fill_home(app, model_server):
    """Leaves the server running. Gives the tokens that it made, by name."""
    model_server.default = lambda request: "They spoke of ferries." if is_summary_request(request) else "OK."
    tokens = {
        "owner": app.cli("token", "create", "Scripts", "--owner"),
        "agent": app.cli("token", "create", "Helper"),
        "revoked": app.cli("token", "create", "Retired"),
    }
    app.cli("token", "revoke", "Retired")
    app.cli("config", "memory.budget", 3000)
    app.start("--no-worker")
    with app.client(tokens["owner"]) as owner, app.client(tokens["agent"]) as agent:
        _add_notes(app, owner)
        for text in ("Prefers green tea.", "Keeps bees."):
            agent.post("/notes", json={"text": text}).raise_for_status()
        denied = owner.get("/proposals").json()["items"][0]
        owner.post(f"/proposals/{denied['id']}/deny", json={}).raise_for_status()
    with page_session(app) as pages:
        fields = {"url": model_server.url(), "key": GATEWAY_KEY}
        _post(pages, "/settings/models/connect/other/", **fields, model="scripted", window=50_000)
        _post(pages, "/agents/gateways/new/other/", **fields, name="studio")
        _chat(pages, model_server)
    call_gateway(app, tokens["agent"]).raise_for_status()
    _connect_clients(app)
    _add_log(app)
    return tokens


def call_gateway(app, token):
    body = {"model": "scripted", "messages": [{"role": "user", "content": "Hello, gateway."}]}
    address = f"{app.url}/gateway/studio/v1/chat/completions"
    return httpx2.post(address, json=body, headers={"X-Memoryapp-Token": token}, timeout=60, **LOOPBACK)


def answers(owner):
    """All that REST tells the owner, by address."""
    lists = ["/notes", "/notes?deleted=true", "/categories", "/projects", "/proposals", "/changes"]
    found = {path: owner.get(path).json() for path in [*lists, "/conversations", "/settings"]}
    paths = [
        *(f"/notes/{note['id']}/versions" for note in found["/notes"]["items"]),
        *(f"/conversations/{each['id']}/context" for each in found["/conversations"]["items"]),
    ]
    return found | {path: owner.get(path).json() for path in paths}


def _add_notes(app, owner):
    def post(address, **fields):
        return owner.post(address, json=fields).raise_for_status().json()

    post("/projects", name="Kiln", path=PROJECT)
    post("/categories", name="Travel", guidance="Journeys and tickets.")
    post("/categories", name="Health", auto_recall=False)
    post("/notes", text="Call me Skipper.", kind="preference", send="always")
    post(
        "/notes", text="The kiln is fired hot, at cone six.\n\n- Größe 游泳", project=PROJECT, send="relevant"
    )
    post("/notes", text="The ferry makes me seasick.", category="Health", send="relevant")
    post("/notes", text="The ferry is cheap on Sundays.", enabled=False)
    ferry = post(
        "/notes", text="The ferry leaves at eight.", title="Crossing", category="Travel", send="relevant"
    )
    owner.patch(f"/notes/{ferry['id']}", json={"text": "The ferry leaves at nine."}).raise_for_status()
    owner.delete(f"/notes/{post('/notes', text='Has a goldfish.')['id']}").raise_for_status()
    owner.delete(f"/notes/{post('/notes', text='Has a secret.')['id']}?erase=true").raise_for_status()
    app.cli("import", "-", stdin="[2025-02-11] - Plays the oboe.\n")

    own_file = app.folder / "notes" / "work" / "Deploy checklist.md"
    own_file.parent.mkdir(parents=True)
    own_file.write_text("---\ntags: [work, release]\n---\nTag the release, then deploy.\n")
    app.cli("folder", app.folder / "notes")


def _chat(pages, model_server):
    def answered(calls):
        wait_until(lambda: len(model_server.requests) >= calls, seconds=60)
        wait_until(lambda: "/stream/" not in pages.get(chat).text, seconds=60)

    model_server.script(*["Filler. " * 200] * 4)
    chat = start_chat(pages, "From now on, answer in Dutch.")
    for calls in range(1, 4):
        answered(calls)
        _post(pages, f"{chat}send/", text=f"Tell me about ferry {calls}.")
    answered(4)
    _post(pages, f"{chat}compact/")
    answered(5)


def _post(pages, address, **fields):
    response = pages.post(address, data=fields, headers={"HX-Request": "true"})
    assert response.is_success, response.text


def _connect_clients(app):
    """Each has settings of its own first."""
    for name, text in {
        ".claude/settings.json": json.dumps({"model": "opus", "permissions": {"allow": ["Bash(ls)"]}}),
        ".codex/config.toml": '# Mine.\nmodel = "gpt"\n',
        ".config/opencode/opencode.json": json.dumps({"theme": "dark"}),
    }.items():
        (app.folder / name).parent.mkdir(parents=True)
        (app.folder / name).write_text(text + "\n")
    for client in CLIENTS:
        app.cli("connect", client, "--yes", *(["--gateway", "studio"] * (client == "codex")))
    event = hook_event("UserPromptSubmit", "open-session", prompt=MESSAGE, cwd=PROJECT)
    assert "Skipper" in app.cli("hook", "--client", "claude-code", stdin=event)


def _add_log(app):
    lines = [
        Claude.user("Why does the glaze crack?", timestamp=at(0)),
        *Claude.tool_round("a", 1_000, "Cool it slowly."),
        *Claude.compaction(1_200),
        Claude.reply("b", 400, timestamp=at(9)),
    ]
    (app.folder / "session.jsonl").write_bytes(jsonl(lines))
    app.cli("inspect", "session.jsonl")

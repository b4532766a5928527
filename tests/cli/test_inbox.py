import json


def test_it_lists_waiting_proposals_with_links_after_a_restart(app):
    assert app.cli("inbox") == "Nothing is waiting."
    app.start()
    with app.client(app.cli("token", "create", "Codex")) as agent:
        proposal = agent.post("/notes", json={"text": "Use tabs.\x1b[2J"}).json()["proposal"]
    app.restart()

    listing = app.cli("inbox")
    assert "Save memory · Codex · Quote not checked\n  Use tabs.\ufffd[2J" in listing
    assert f"{app.url}/inbox/{proposal['id']}/" in listing
    assert json.loads(app.cli("inbox", "--json"))["items"][0]["url"] == proposal["url"]
    assert app.api.post(f"/proposals/{proposal['id']}/allow").status_code == 200

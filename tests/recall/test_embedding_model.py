import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from memoryapp.models import NoteVector
from memoryapp.recall.backlog import embed_backlog
from memoryapp.recall.model_files import files_at_hand
from memoryapp.recall.status import fetch_embedder, recall_status
from tests.support.app import App, free_port
from tests.support.embedder import MODEL
from tests.support.recall_sets import fill, sent_for
from tests.support.site import wait_until

FERRY = "My ferry leaves from pier nine"
BOAT = "Where do I catch the boat?"


@pytest.fixture
def stalled_hub():
    """A hub that takes requests and does not answer them."""
    asked, over = threading.Event(), threading.Event()

    class Stall(BaseHTTPRequestHandler):
        def do_HEAD(self):
            asked.set()
            over.wait()

        do_GET = do_HEAD

    with ThreadingHTTPServer(("127.0.0.1", 0), Stall) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}", asked
        over.set()
        server.shutdown()


def sent_by(app, message):
    return [note["text"] for note in app.api.post("/recall", json={"message": message}).json()["sent"]]


def test_with_the_model_switched_off_recall_says_so(memory):
    assert recall_status(memory)[:2] == (
        "keyword",
        "Recall is by keyword only: the embedding model is switched off.",
    )


def test_a_folder_without_a_model_is_named_and_keywords_go_on(memory, settings, tmp_path):
    settings.EMBEDDING_MODEL = str(tmp_path)
    assert sent_for(fill(memory, [FERRY]), "ferry") == [FERRY]
    assert f"{tmp_path} is not a folder with tokenizer.json" in recall_status(memory).notice


def test_a_damaged_model_is_named_and_keywords_go_on(memory, settings, tmp_path):
    for name in ("model.onnx", "tokenizer.json"):
        (tmp_path / name).write_text("damaged")
    settings.EMBEDDING_MODEL = str(tmp_path)
    assert sent_for(fill(memory, [FERRY]), "ferry") == [FERRY]
    assert "could not be loaded" in recall_status(memory).notice


@pytest.mark.real_model
def test_another_model_embeds_every_note_again_with_progress(memory, embedder, settings, tmp_path):
    embed_backlog(
        memory=fill(memory, [FERRY, *(f"Indent by {width}" for width in range(11))]), embedder=embedder
    )
    assert sent_for(memory, BOAT) == [FERRY]
    files = files_at_hand(MODEL)
    (tmp_path / "model.onnx").symlink_to(files.model)
    (tmp_path / "tokenizer.json").symlink_to(files.tokenizer)
    settings.EMBEDDING_MODEL = str(tmp_path)

    assert "0 of 12 notes" in recall_status(memory).notice
    assert sent_for(memory, BOAT) == [FERRY]
    progress = []
    embed_backlog(
        memory=memory, embedder=fetch_embedder(), on_progress=lambda *counts: progress.append(counts)
    )
    assert progress == [(12, 12)]
    assert recall_status(memory).notice == ""
    assert (
        NoteVector.objects.filter(model__startswith=str(tmp_path)).count() == NoteVector.objects.count() == 12
    )


@pytest.mark.own_process
def test_the_server_recalls_by_keyword_while_the_download_hangs(tmp_path, stalled_hub):
    url, asked = stalled_hub
    with App(tmp_path, EMBEDDING_MODEL=None) as app:
        app.env |= {"HF_HOME": str(tmp_path / "hub"), "HF_ENDPOINT": url, "HF_HUB_ETAG_TIMEOUT": "600"}
        app.start()
        assert asked.wait(60)
        app.api.post("/notes", json={"text": FERRY, "send": "relevant"})
        assert sent_by(app, "ferry") == [FERRY]
        assert '"keyword"' in app.api.get(f"{app.url}/healthz").text


@pytest.mark.real_model
@pytest.mark.own_process
def test_a_first_start_downloads_the_model_and_other_processes_stay_in_step(tmp_path, embedder):
    with App(tmp_path, EMBEDDING_MODEL=None) as app:
        app.env["HF_HOME"] = str(tmp_path / "hub")
        app.start()
        note = app.api.post("/notes", json={"text": FERRY, "send": "relevant"}).json()
        wait_until(lambda: '"hybrid"' in app.api.get(f"{app.url}/healthz").text, seconds=300)
        assert sent_by(app, BOAT) == [FERRY]
        assert json.loads(app.cli("recall", BOAT, "--json"))["sent"][0]["id"] == note["id"]

        app.cli("config", "memory.enabled", "false")
        assert sent_by(app, BOAT) == []


@pytest.mark.real_model
@pytest.mark.own_process
def test_the_command_needs_no_server(tmp_path, embedder):
    with App(tmp_path, EMBEDDING_MODEL=None) as app:
        app.cli("import", "-", stdin=f"- {FERRY}\n- The spare key is under the flowerpot\n")
        assert f">{FERRY}</note>" in app.cli("recall", BOAT)
        nothing = app.run("recall", "Explain recursion")
        assert (nothing.stdout, nothing.stderr) == ("", "No note applies to this message.\n")


@pytest.mark.own_process
def test_with_no_connection_the_command_goes_by_keyword_and_says_so_once(tmp_path):
    with App(tmp_path, EMBEDDING_MODEL=None) as app:
        app.env |= {"HF_HOME": str(tmp_path / "hub"), "HF_ENDPOINT": f"http://127.0.0.1:{free_port()}"}
        app.cli("import", "-", stdin=f"- {FERRY}\n")
        done = app.run("recall", "ferry")
    assert FERRY in done.stdout
    (notice,) = done.stderr.splitlines()
    assert "by keyword only" in notice
    assert "could not be downloaded" in notice

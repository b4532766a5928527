import json

import pytest

from memoryapp.recall import model_choice, model_files, status
from memoryapp.recall.model_choice import ModelChoice, current_choice
from tests.support.embedder import embedder as embedder
from tests.support.model_server import WRONG_KEY
from tests.support.notes import save
from tests.support.recall_sets import fill, sent_for


def test_lines_are_suggested_and_accepted_together(pages, memory, model_server):
    model_server.connect(memory)
    yarn, tabs, _ = (save(memory, text, send="relevant") for text in ("Use yarn", "Use tabs", "Likes tea"))
    save(memory, "Call me Skipper")
    assert "one for 3 notes" in pages.get("use-when").text
    model_server.script(json.dumps({"use_when": "adding a\n<b>package</b>"}))
    assert pages.post("note-use-when", yarn.pk).value_of(f"line-{yarn.pk}") == "adding a <b>package</b>"
    assert not memory.notes.exclude(use_when="").exists()

    lines = {f"line-{note.pk}": f"line {note.text}" for note in memory.notes.all()}
    reply = pages.post("use-when", accept=[yarn.pk, tabs.pk], **lines)

    assert {note.use_when for note in memory.notes.all()} == {"", "line Use yarn", "line Use tabs"}
    pages.post(reply.undo_url)
    assert not memory.notes.exclude(use_when="").exists()


def test_without_a_working_model_it_says_why(pages, memory, model_server):
    note = save(memory, "Use yarn", send="relevant")
    assert "none is set up" in pages.get("use-when").text
    model_server.connect(memory)
    model_server.script(WRONG_KEY)
    assert "key" in pages.post("note-use-when", note.pk).text


@pytest.fixture
def own_home(embedder, settings, tmp_path):
    settings.HOME = tmp_path
    return tmp_path


def test_a_failed_download_leaves_the_old_model_working(pages, memory, own_home, monkeypatch):
    monkeypatch.setattr(model_choice, "MULTILINGUAL_MODEL", "maker/absent")
    monkeypatch.setattr(model_files, "download", lambda *_: None)
    fill(memory, ["My ferry leaves from pier nine", "Мы храним копии", "Der Hund und die Katze sind im Haus"])
    assert "Multilingual recall finds them" in pages.get("memory").text
    pages.post("settings-embedding-model", multilingual="true")
    assert "Fetching the model: 0%" in pages.get("settings").text

    status.switch_model.call(True)

    assert "could not be downloaded" in pages.get("settings").text
    assert sent_for(memory, "Where do I catch the boat?") == ["My ferry leaves from pier nine"]


def test_the_other_model_is_used_once_it_has_loaded(memory, own_home, embedder, monkeypatch):
    for file in model_files.files_at_hand(ModelChoice().model)[:2]:
        (own_home / file.name).symlink_to(file)
    monkeypatch.setattr(model_choice, "MULTILINGUAL_MODEL", str(own_home))
    status.switch_model.call(True)
    assert current_choice() == ModelChoice(multilingual=True)
    assert status.current_embedder().name.startswith(str(own_home))

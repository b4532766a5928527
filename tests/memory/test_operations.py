"""Long imports, clearings and erasures: a task does them, the page follows, and nobody sees a part."""

import sqlite3
import threading
from contextlib import closing

import pytest
from django.db import connection
from django.utils import timezone

from memoryapp.background.worker import run_ready_tasks
from memoryapp.memory import clearing, erasing, operations
from memoryapp.memory.categories import add_category
from memoryapp.memory.importing import saving
from memoryapp.memory.importing.previews import discard_preview, draft_preview, store_preview
from memoryapp.memory.notes import delete_note, edit_note
from memoryapp.memory.undo import undo_batch
from memoryapp.models import Operation
from tests.support.clearing import clear_all
from tests.support.imports import read
from tests.support.leaks import every_file
from tests.support.notes import USER, save
from tests.support.pages import Pages
from tests.support.talk import Talk, texts

FACTS = [f"Fact {number}." for number in range(5)]
SECRET = "The quokka ferry leaves from pier nine"


class Killed(BaseException):
    pass


@pytest.fixture
def pages(owner_client):
    return Pages(owner_client)


@pytest.fixture
def all_long(monkeypatch):
    for module in (clearing, erasing, saving):
        monkeypatch.setattr(module, "MANY_NOTES", 0)


def work(memory):
    operations.run_operations.call(str(memory.pk))


def kill(*arguments, **options):
    raise Killed


@pytest.mark.django_db(transaction=True)
def test_a_long_import_is_a_task_that_the_page_follows(memory, pages, all_long):
    preview = store_preview(memory=memory, reading=read(FACTS), label="facts.json")
    for _ in range(2):
        pages.post("import-save", preview.pk)
    operation = memory.operations.get()
    assert ("Importing 5 notes…" in pages.get("import").text, texts(memory)) == (True, [])

    run_ready_tasks(threading.Event())

    assert texts(memory) == FACTS
    reply = pages.get("operations", watching=operation.pk.hex)
    assert (reply.toast, "Importing" in reply.text) == ("Imported 5 notes.", False)
    pages.post(reply.undo_url)
    assert texts(memory) == []


def test_a_task_that_is_refused_says_so_until_dismissed(memory, pages, all_long):
    preview = store_preview(memory=memory, reading=read(FACTS), label="facts.json")
    pages.post("import-save", preview.pk)
    discard_preview(preview)
    work(memory)
    assert "failed, and nothing was changed. This preview has been" in pages.get("operations").text
    assert "failed" not in pages.post("operations").text


@pytest.mark.django_db(transaction=True)
def test_others_write_while_an_import_is_prepared_and_see_none_of_it(memory):
    preview, rows = draft_preview(memory=memory, reading=read(FACTS), label="facts.json")
    seen = []

    def meanwhile(step, share):
        seen.append((connection.in_atomic_block, texts(memory)))
        save(memory, FACTS[2], send="relevant")

    imported = saving.save_import(preview=preview, rows=rows, progress=meanwhile)

    assert seen == [(False, []), (False, [FACTS[2]])]
    assert (texts(memory), imported.batch.changes.count()) == (FACTS, 4)


def test_a_text_that_is_saved_meanwhile_is_not_imported_twice(memory):
    save(memory, "Has a cat.", send="relevant")
    preview, rows = draft_preview(memory=memory, reading=read(FACTS), label="facts.json")
    saving.save_import(
        preview=preview, rows=rows, progress=lambda *_: save(memory, FACTS[0], send="relevant")
    )
    assert texts(memory) == [*FACTS, "Has a cat."]


@pytest.mark.parametrize("erases", [False, True])
def test_clear_all_spares_what_came_after_the_user_confirmed(memory, all_long, erases):
    category = add_category(memory=memory, name="Pets")
    _, edited, *_ = (save(memory, text) for text in FACTS)
    operation = (erasing.start_erasing_all if erases else clearing.start_clearing_all)(
        memory=memory, actor=USER
    )
    edit_note(note=edited, actor=USER, text="Edited since.")
    save(memory, "Saved since.")
    homeless = save(memory, "In a category that goes.", category=category)

    work(memory)

    assert texts(memory) == ["Edited since.", "Saved since."]
    assert memory.notes.recently_deleted().count() == (1 if erases else 5)
    assert homeless in memory.notes.recently_deleted()
    if not erases:
        assert undo_batch(batch=operations.batch_of(operation), actor=USER).undone == 5


def test_a_killed_clearing_has_changed_nothing_and_is_taken_up_again(memory, monkeypatch):
    for text in FACTS:
        save(memory, text)
    with monkeypatch.context() as patch:
        patch.setattr(clearing, "delete_notes", kill)
        with pytest.raises(Killed):
            clear_all(memory=memory, actor=USER)
    assert texts(memory) == FACTS

    operations.resume_abandoned()

    assert (texts(memory), memory.changes.count()) == ([], 10)


@pytest.mark.django_db(transaction=True)
@pytest.mark.parametrize("step", ["finish_writes", "_drop_wording", "purge_deleted_text"])
def test_a_killed_erasure_is_finished(memory, monkeypatch, settings, step):
    note = delete_note(note=save(memory, SECRET), actor=USER).note
    result = Talk(memory).record("tool_result", SECRET)
    with monkeypatch.context() as patch:
        patch.setattr(erasing, step, kill)
        with pytest.raises(Killed):
            erasing.erase_notes(memory=memory, notes=[note])
    assert not memory.notes.recently_deleted().exists()

    operations.resume_abandoned()

    result.refresh_from_db()
    assert (result.text, note.versions.exclude(text="").count()) == ("[erased]", 0)
    assert "quokka" not in every_file()


@pytest.mark.django_db(transaction=True)
def test_an_erasure_that_a_reader_holds_up_says_so_and_is_tried_again(memory, api, pages, monkeypatch):
    if connection.vendor != "sqlite":
        pytest.skip("only SQLite's file is rewritten")
    monkeypatch.setattr("memoryapp.models.purging.CHECKPOINT_TRIES", 1)
    note = save(memory, SECRET)
    with closing(sqlite3.connect(connection.settings_dict["NAME"])) as reader:
        reader.execute("BEGIN").execute("SELECT count(*) FROM memoryapp_note").fetchone()
        assert api.delete(f"/notes/{note.pk}?erase=true").status_code == 503
    assert "Erasing is not finished" in pages.get("operations").text

    Operation.objects.update(due_at=timezone.now())
    operations.resume_abandoned()

    assert "not finished" not in pages.get("operations").text

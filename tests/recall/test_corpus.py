from concurrent.futures import ThreadPoolExecutor

import pytest
from django.db import connection, transaction

from memoryapp.memory.erasing import erase_notes
from memoryapp.memory.notes import delete_note, edit_note
from memoryapp.models import Memory, NoteVector
from memoryapp.recall import backlog, corpora
from memoryapp.recall.backlog import embed_backlog
from memoryapp.recall.status import recall_status
from tests.support.notes import USER, save
from tests.support.recall_sets import empty_memory, fill, sent_for

# Committed changes, which the corpus takes up one by one.
pytestmark = pytest.mark.django_db(transaction=True)
FERRY = "My ferry leaves from pier nine"
BOAT = "Where do I catch the boat?"


@pytest.fixture
def readings(embedder, monkeypatch):
    """The texts that the real model is given."""
    texts, read = [], embedder.read
    monkeypatch.setattr(embedder, "read", lambda text: texts.append(text) or read(text))
    return texts


def test_each_change_shows_in_the_next_search(memory, either_mode):
    assert sent_for(memory, "ferry") == []
    note = save(memory, FERRY, send="relevant")
    assert sent_for(memory, "ferry") == [FERRY]
    edit_note(note=note, actor=USER, text="My tomatoes need water")
    assert (sent_for(memory, "ferry"), sent_for(memory, "tomatoes")) == ([], ["My tomatoes need water"])
    delete_note(note=note, actor=USER)
    assert sent_for(memory, "tomatoes") == []


def test_a_search_of_an_unchanged_memory_takes_one_query(memory, either_mode, django_assert_num_queries):
    sent_for(fill(memory, [f"Ferry {number}" for number in range(50)]), "ferry")
    with django_assert_num_queries(1):
        assert len(sent_for(memory, "ferry")) == 8


def test_what_a_rolled_back_transaction_showed_is_forgotten(memory):
    with transaction.atomic():
        assert sent_for(fill(memory, [FERRY]), "ferry") == [FERRY]
        transaction.set_rollback(True)
    assert sent_for(fill(memory, ["The ferry is slow"]), "ferry") == ["The ferry is slow"]


@pytest.mark.slow
def test_many_edits_do_not_grow_the_corpus_without_end(memory):
    note = save(memory, FERRY, send="relevant")
    for number in range(130):
        edit_note(note=note, actor=USER, text=f"Ferry {number}")
        assert sent_for(memory, "ferry") == [f"Ferry {number}"]
    with corpora.current_corpus(memory, None) as (notes, _):
        assert len(notes.notes) < 110


def test_the_cache_drops_the_least_recently_used_memory(memory, monkeypatch):
    monkeypatch.setattr(corpora, "CACHE_BYTES", 1)
    other = fill(empty_memory(), ["The ferry is slow"])
    sent_for(fill(memory, [FERRY]), "ferry")
    sent_for(other, "ferry")
    assert list(corpora._cache) == [other.pk]
    assert sent_for(memory, "ferry") == [FERRY]


def test_threads_that_save_and_search_at_once_each_find_their_own_note(memory, either_mode):
    def save_and_search(number):
        try:
            own = Memory.objects.get(pk=memory.pk)
            return sent_for(fill(own, [f"Locker K{number:04} is free"]), f"K{number:04}")[0]
        finally:
            connection.close()

    with ThreadPoolExecutor(6) as pool:
        assert list(pool.map(save_and_search, range(30))) == [f"Locker K{n:04} is free" for n in range(30)]


@pytest.mark.real_model
def test_stored_vectors_spare_a_new_process_the_work(memory, embedder, readings):
    note = save(memory, FERRY, send="relevant")
    embed_backlog(memory=memory, embedder=embedder)
    edit_note(note=note, actor=USER, kind="lesson")
    embed_backlog(memory=memory, embedder=embedder)
    corpora.drop_cached(memory)
    assert sent_for(memory, BOAT) == [FERRY]
    assert readings == [FERRY, BOAT]


@pytest.mark.real_model
def test_a_stored_vector_of_an_earlier_text_is_not_used(memory, embedder):
    note = save(memory, FERRY, send="relevant")
    embed_backlog(memory=memory, embedder=embedder)
    edit_note(note=note, actor=USER, text="Indent with tabs")
    assert sent_for(memory, BOAT) == []


@pytest.mark.real_model
def test_a_large_import_does_not_stall_the_next_message(memory, readings):
    imported = [f"Crate {number} holds spare parts for the packing line" for number in range(3_000)]
    fill(memory, ["The boiler is serviced by Hallam Heating", *imported])
    save(memory, FERRY, send="relevant")
    assert sent_for(memory, "Who services the boiler?") == ["The boiler is serviced by Hallam Heating"]
    assert len(readings) < 60
    assert sent_for(memory, BOAT) == [FERRY]
    assert "0 of 3,002 notes" in recall_status(memory).notice


@pytest.mark.real_model
def test_a_note_erased_while_it_is_embedded_gets_no_vector(memory, embedder, monkeypatch):
    note, embed_note = save(memory, FERRY), backlog.embed_note

    def erase_meanwhile(*arguments):
        erase_notes(memory=memory, notes=[delete_note(note=note, actor=USER).note])
        return embed_note(*arguments)

    monkeypatch.setattr(backlog, "embed_note", erase_meanwhile)
    embed_backlog(memory=memory, embedder=embedder)
    assert not NoteVector.objects.exists()

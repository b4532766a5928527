from datetime import date, timedelta

import pytest

from memoryapp.recall.periods import period_in
from memoryapp.recall.search import matching_ids
from tests.support.notes import save
from tests.support.recall_sets import fill, sent_for
from tests.support.recalling import recall

WEDNESDAY = date(2026, 4, 15)


@pytest.mark.parametrize(
    ("note", "message"),
    [
        ("Die Häuser am See werden verkauft", "Haus"),
        ("Les chevaux dorment dehors", "cheval"),
        ("Siempre desplegamos los viernes", "¿Cuándo desplegar?"),
        ("Мы храним резервные копии на сервере", "резервная копия"),
        ("Palvelimet sijaitsevat Helsingissä", "Helsingin"),
        ("Katterna sover ute", "katten"),
        ("Kitaplar masada", "kitaplarım"),
    ],
)
def test_endings_are_ignored_in_other_languages(memory, note, message):
    fill(memory, [note, "Indent with tabs", "Der Hund schläft"])
    assert sent_for(memory, message) == [note]


def test_the_search_box_ignores_them_too(memory):
    note = save(memory, "Les chevaux dorment dehors")
    assert matching_ids(memory=memory, query="cheval") == [note.pk]


def test_other_languages_endings_do_not_join_english_words(memory):
    fill(memory, ["The cards are in the drawer", "The planet is far from here"])
    assert sent_for(memory, "plane") == sent_for(memory, "cardi") == []


@pytest.mark.parametrize(
    ("words", "first", "last"),
    [
        ("on 18 March", "2026-03-18", "2026-03-18"),
        ("on December 3rd", "2025-12-03", "2025-12-03"),
        ("March 18, 2024", "2024-03-18", "2024-03-18"),
        ("2025-01-31", "2025-01-31", "2025-01-31"),
        ("in February", "2026-02-01", "2026-02-28"),
        ("May 2023", "2023-05-01", "2023-05-31"),
        ("last week", "2026-04-06", "2026-04-12"),
        ("last month", "2026-03-01", "2026-03-31"),
        ("three days ago", "2026-04-12", "2026-04-12"),
        ("on Wednesday", "2026-04-08", "2026-04-08"),
        ("yesterday", "2026-04-14", "2026-04-14"),
    ],
)
def test_a_period_is_read(words, first, last):
    assert tuple(map(str, period_in(f"What did we decide {words}?", WEDNESDAY)[:2])) == (first, last)


@pytest.mark.parametrize(
    "words", ["30 February", "it may fail", "2025-01-31 10:00:01 ERROR", "3 marketing pages"]
)
def test_other_words_are_no_period(words):
    assert period_in(words, WEDNESDAY) is None


@pytest.mark.parametrize("index", [False, True])
def test_a_question_about_a_period_finds_its_notes(memory, either_mode, index):
    today = memory.today()
    save(memory, "Invoices go out in euros", send="relevant", noted_on=today - timedelta(7))
    save(memory, "The kiln is fired at night", send="relevant", noted_on=today - timedelta(60))
    assert sent_for(memory, "What did we decide last week?", index=index) == ["Invoices go out in euros"]
    assert sent_for(memory, "the webpack build broke last week, fix the loader", index=index) == []


@pytest.mark.parametrize("index", [False, True])
def test_a_later_note_that_is_much_like_it_goes_first(memory, either_mode, index):
    save(memory, "The staging server is called falcon", send="relevant", noted_on=date(2024, 6, 1))
    save(memory, "The staging server is now heron", send="relevant", noted_on=date(2025, 6, 1))
    text = recall(memory=memory, message="is it still called falcon?", index=index).text
    assert -1 < text.find('"2025-06-01">The staging') < text.find('"2024-06-01">The staging')


def test_an_every_message_note_brings_its_later_one(memory):
    save(memory, "The staging server is called falcon", noted_on=date(2024, 6, 1))
    save(memory, "The staging server is called heron", send="relevant", noted_on=date(2025, 6, 1))
    assert [sent.why for sent in recall(memory=memory, message="hello").sent] == ["always", "later"]

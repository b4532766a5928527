import pytest

from memoryapp.memory.categories import add_category
from memoryapp.memory.notes import delete_note
from memoryapp.memory.projects import add_project
from memoryapp.recall.search import matching_ids, search_notes, similar_notes
from tests.support.notes import USER, save
from tests.support.recall_sets import fill

FERRY = "My ferry leaves from pier nine"


def texts(hits):
    return [hit.note.text for hit in hits]


def test_an_agent_finds_notes_that_are_on_and_in_reach_whatever_their_auto_recall(
    memory, outsider, either_mode
):
    kiln = add_project(memory=memory, name="Kiln")
    save(memory, FERRY, category=add_category(memory=memory, name="Trips", auto_recall=False))
    save(memory, "The ferry is blue", project=kiln)
    save(memory, "The ferry is slow", enabled=False)
    delete_note(note=save(memory, "The ferry is cheap"), actor=USER)
    save(outsider, "The ferry is theirs")
    both = {FERRY, "The ferry is blue"}
    assert texts(search_notes(memory=memory, query="ferry")) == [FERRY]
    assert set(texts(search_notes(memory=memory, query="ferry", project=kiln))) == both
    assert set(texts(search_notes(memory=memory, query="ferry", every_project=True))) == both


@pytest.mark.parametrize(
    ("text", "query"),
    [
        (FERRY, "FERR"),
        (FERRY, "ferries pier"),
        (FERRY, "from"),
        ("我每周三去游泳馆", "游泳"),
        ("猫の名前はタマです", "タマ"),
        ("Zoë's café", "zoe cafe"),
        ("Die Straße", "STRASSE"),
        ("Write C++ at 100%", "c++ 100%"),
        ("Sign off with 🙂", "🙂"),
    ],
)
def test_the_search_box_matches_words_and_their_parts(memory, either_mode, text, query):
    note = save(memory, text, enabled=False)
    fill(memory, ["Indent with tabs", "我对花生过敏"])
    assert matching_ids(memory=memory, query=query) == [note.pk]


def test_the_search_box_gives_every_match_and_keeps_deleted_notes_apart(memory):
    fill(memory, [f"Ferry {number}" for number in range(260)])
    deleted = delete_note(note=save(memory, FERRY), actor=USER).note
    assert len(matching_ids(memory=memory, query="ferry")) == 260
    assert matching_ids(memory=memory, query="ferry", deleted=True) == [deleted.pk]
    assert matching_ids(memory=memory, query="volcano") == []


@pytest.mark.real_model
def test_the_search_box_falls_back_on_meaning(memory, embedder):
    note = save(memory, FERRY)
    save(memory, "Indent with tabs")
    assert matching_ids(memory=memory, query="boat") == [note.pk]
    assert matching_ids(memory=memory, query="volcano") == []
    assert matching_ids(memory=memory, query="xylophone") == []


def test_a_contradiction_is_similar_and_a_shared_word_is_not(memory, either_mode):
    fill(memory, [FERRY, "Nine people work in the billing team", "我喜欢喝绿茶", "我对花生过敏"])
    assert texts(similar_notes(memory=memory, text="My ferry leaves from pier ten")) == [FERRY]
    assert texts(similar_notes(memory=memory, text="我不喜欢喝绿茶")) == ["我喜欢喝绿茶"]


@pytest.mark.real_model
def test_a_paraphrase_of_a_deleted_note_is_similar_on_request(memory, embedder):
    delete_note(note=save(memory, "I do not eat meat"), actor=USER)
    paraphrase = {"memory": memory, "text": "I am a vegetarian"}
    assert similar_notes(**paraphrase) == []
    assert texts(similar_notes(**paraphrase, include_deleted=True)) == ["I do not eat meat"]

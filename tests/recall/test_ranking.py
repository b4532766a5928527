"""The cases that the public sets lack. data/small_stores.json is model-written and model-labelled."""

import json
from pathlib import Path
from statistics import fmean

import pytest

from tests.support.notes import save
from tests.support.recall_sets import empty_memory, fill, sent_for
from tests.support.recalling import recall

STORES = {
    store["name"]: store
    for store in json.loads(
        (Path(__file__).parent / "data" / "small_stores.json").read_text(encoding="utf-8")
    )
}
PERSONAL, CODING = STORES["personal"]["notes"], STORES["coding"]["notes"]
FERRY = "My ferry leaves from pier nine."
LOG = "".join(
    f"2026-01-05 10:{n % 60:02}:11 INFO worker {n} finished batch in {n * 7} ms\n" for n in range(900)
)
PROSE = "The committee reviewed the quarterly plan and asked for a shorter summary of the risks. "


@pytest.mark.parametrize("size", [1, 2, 3, 5, 20])
def test_a_small_store_sends_the_note_that_fits_and_no_filler(memory, either_mode, size):
    fill(memory, [FERRY, *(text for text in PERSONAL if text != FERRY)][:size])
    assert sent_for(memory, "Which pier does my ferry leave from?") == [FERRY]
    for message in ("Explain recursion", "hello", "ok, try again", "How do volcanoes form?"):
        assert sent_for(memory, message) == []


@pytest.mark.real_model
@pytest.mark.parametrize("name", ["personal", "coding"])
def test_small_stores_find_notes_by_meaning(memory, embedder, name):
    store = STORES[name]
    fill(memory, store["notes"])
    found, fillers, quiet = [], [], []
    for query in store["queries"]:
        sent, wanted = set(sent_for(memory, query["text"])), {store["notes"][at] for at in query["relevant"]}
        (found if wanted else quiet).append(wanted <= sent if wanted else not sent)
        fillers.append(len(sent - wanted))
    assert fmean(found) >= 0.9
    assert fmean(quiet) >= 0.8
    assert fmean(fillers) <= 1


@pytest.mark.real_model
def test_a_lone_note_is_found_by_meaning(memory, embedder):
    assert sent_for(fill(memory, [FERRY]), "Where do I catch the boat?") == [FERRY]


def test_other_scripts_and_accents_find_their_note_and_nothing_else(memory, either_mode):
    store = STORES["languages"]
    fill(memory, store["notes"])
    for query in store["queries"]:
        wanted = [store["notes"][at] for at in query["relevant"]]
        assert sent_for(memory, query["text"])[:1] == wanted, query["text"]
    assert sent_for(memory, "游泳") == ["我每周三去游泳馆"]


def test_a_message_in_two_scripts_is_matched_in_both(memory, either_mode):
    fill(memory, [*STORES["languages"]["notes"], FERRY])
    assert set(sent_for(memory, "Can I catch the ferry after 游泳?")) == {FERRY, "我每周三去游泳馆"}


@pytest.mark.parametrize(
    ("message", "identifier"),
    [
        ("e4012", "E4012"),
        ("My grandmother baked a lovely cake while her tablet kept showing E4012 all afternoon", "E4012"),
        (f"{LOG[:20_000]}fatal: E4012\n{LOG[:20_000]}", "E4012"),
        ("ping stg-07.internal.example", "stg-07"),
        ("see config/flags.yaml line 3", "flags.yaml"),
        ("status of ops-2291?", "OPS-2291"),
        ("max_retry_backoff", "MAX_RETRY_BACKOFF"),
        ("getuserbyid", "getUserById"),
    ],
    ids=range(8),
)
def test_an_identifier_finds_its_note(memory, either_mode, message, identifier):
    assert identifier in sent_for(fill(memory, CODING), message)[0]


def test_an_error_code_outranks_its_near_twins(memory, either_mode):
    fill(memory, [f"Error E{code} means that a check failed" for code in range(4000, 4030)])
    assert sent_for(memory, "What does error E4012 mean?")[0] == "Error E4012 means that a check failed"


@pytest.mark.parametrize(
    "shape", ["{paste}\n{question}", "{question}\n{paste}", "{paste} {question} Thanks!", "{paste}\n{plain}"]
)
@pytest.mark.parametrize("paste", [LOG, PROSE * 60], ids=["log", "prose"])
def test_a_question_beside_a_long_paste_is_heard(memory, either_mode, shape, paste):
    question = "Which pier does my ferry leave from?"
    message = shape.format(paste=paste, question=question, plain="remind me about the ferry")
    assert sent_for(fill(memory, PERSONAL), message)[0] == FERRY


def test_a_paste_about_something_else_recalls_nothing(memory, either_mode):
    assert sent_for(fill(memory, PERSONAL), f"{PROSE * 60}\nSummarise this.") == []


@pytest.mark.parametrize("place", [0, 20, 44])
def test_a_detail_anywhere_in_a_longest_note_is_found(memory, either_mode, place):
    long = f"{PROSE * place}The boiler is serviced by Hallam Heating. {PROSE * (44 - place)}".strip()
    fill(memory, [*PERSONAL, long])
    assert len(long) > 3_900
    assert sent_for(memory, "Who services the boiler?")[0] == long


def test_a_title_is_searched_with_its_text(memory, either_mode):
    save(memory, "Second drawer from the top", title="Passport", send="relevant")
    assert sent_for(memory, "Where is my passport?") == ["Second drawer from the top"]


def test_a_question_about_oneself_needs_no_rare_word(memory, either_mode):
    assert sent_for(fill(memory, ["I work at Hallam Heating", FERRY]), "Where do I work?") == [
        "I work at Hallam Heating"
    ]


def test_a_short_follow_up_keeps_the_subject_of_the_chat(memory, conversation, either_mode):
    chat = {"memory": memory, "conversation": conversation}
    recall(message="Tell me about the ferry", **chat)
    recall(message="thanks", **chat)
    fill(memory, PERSONAL)
    assert sent_for(memory, "Is it expensive?") == []
    assert [sent.note.text for sent in recall(message="Is it expensive?", **chat).sent][:1] == [FERRY]


def test_a_new_subject_leaves_the_old_one_behind(memory, conversation, either_mode):
    recall(memory=memory, conversation=conversation, message="Tell me about the ferry")
    fill(memory, PERSONAL)
    assert recall(memory=memory, conversation=conversation, message="Explain recursion").sent == []


def test_one_memory_s_notes_do_not_change_another_s_ranking(memory, either_mode):
    before = sent_for(fill(memory, PERSONAL), "my dog")
    sent_for(fill(empty_memory(), [f"My dog number {number}" for number in range(30)]), "my dog")
    assert sent_for(memory, "my dog") == before != []

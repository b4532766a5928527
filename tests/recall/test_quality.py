"""Ranking quality on the public sets, through the function that every message calls."""

import json

import pytest

from tests.support.data import shared_data
from tests.support.recall_sets import (
    coding_memory,
    measure,
    measure_pushed,
    old_notes_sent_alone,
    our_search,
    pairs_memory,
    pushed_by,
)
from tests.support.recalling import recall

# Outside a transaction, as in the app: inside one, the index reads every note again at each search.
pytestmark = pytest.mark.django_db(transaction=True)


def public_set(name):
    return json.loads(shared_data(f"recall/{name}.json").read_text(encoding="utf-8"))


def quality_on(name):
    return measure(public_set(name), public_set("off-topic"), our_search)


@pytest.mark.parametrize(
    ("notes", "found", "wrong", "quiet"),
    [({}, 45, 0.7, 85), ({"dated": True}, 45, 0.7, 85), ({"use_when": False}, 18, 0.4, 90)],
    ids=["undated", "dated", "without Use when"],
)
def test_coding_prompts_get_their_notes_and_little_else(embedder, notes, found, wrong, quiet):
    stores = public_set("coding")
    memories = [coding_memory(store, **notes) for store in stores]
    pushed = measure_pushed(stores, map(pushed_by, memories))
    assert (pushed.found >= found, pushed.wrong <= wrong, pushed.quiet >= quiet) == (True, True, True), pushed
    for memory in memories:
        first = recall(memory=memory, message="", index=True, dry_run=True)
        assert (len(first.listed), first.index_tokens <= 4_000) == (memory.notes.count(), True)


def test_an_outdated_note_seldom_goes_alone(embedder):
    pairs = public_set("pairs")
    memory = pairs_memory(pairs)
    for index in (True, False):
        assert len(old_notes_sent_alone(pairs, pushed_by(memory, index=index))) <= 3


@pytest.mark.real_model
def test_facts_from_long_conversations_are_found(embedder):
    quality = quality_on("locomo")
    assert quality.recall >= 74
    assert quality.ndcg >= 65
    assert quality.quiet >= 90


@pytest.mark.real_model
def test_preferences_that_a_question_only_implies_are_found(embedder):
    quality = quality_on("prefeval")
    assert quality.recall >= 82
    assert quality.quiet >= 90


def test_keywords_alone_find_most_facts():
    quality = quality_on("locomo")
    assert quality.recall >= 65
    assert quality.quiet >= 80

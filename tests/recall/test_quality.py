"""Ranking quality on the public sets, through the function that every message calls."""

import json

import pytest

from tests.support.data import shared_data
from tests.support.recall_sets import measure, our_search

# Outside a transaction, as in the app: inside one, the index reads every note again at each search.
pytestmark = pytest.mark.django_db(transaction=True)


def quality_on(name):
    stores, off_topic = (
        json.loads(shared_data(f"recall/{each}.json").read_text(encoding="utf-8"))
        for each in (name, "off-topic")
    )
    return measure(stores, off_topic, our_search)


@pytest.mark.real_model
def test_facts_from_long_conversations_are_found(embedder):
    quality = quality_on("locomo")
    assert quality.recall >= 77
    assert quality.ndcg >= 67
    assert quality.quiet >= 90


@pytest.mark.real_model
def test_preferences_that_a_question_only_implies_are_found(embedder):
    quality = quality_on("prefeval")
    assert quality.recall >= 84
    assert quality.quiet >= 90


def test_keywords_alone_find_most_facts():
    quality = quality_on("locomo")
    assert quality.recall >= 65
    assert quality.quiet >= 80

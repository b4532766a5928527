"""Measuring a search on stores of `{"notes": [text], "queries": [{"text", "relevant": [index]}]}`."""

import itertools
import math
from statistics import fmean
from typing import NamedTuple

from memoryapp.accounts.people import add_member, owner_memory
from memoryapp.memory.notes import add_notes
from memoryapp.models import User
from memoryapp.recall.pipeline import recall
from tests.support.notes import USER

CUTOFF = 8
_people = itertools.count()


class Quality(NamedTuple):
    """Percentages, averaged over all queries."""

    recall: float
    ndcg: float
    # Off-topic prompts that recalled nothing.
    quiet: float


def empty_memory():
    return add_member(user=User.objects.create_user(f"reader-{next(_people)}"), tenant=owner_memory().tenant)


def fill(memory, texts):
    add_notes(memory=memory, actor=USER, notes=[{"text": text, "send": "relevant"} for text in texts])
    return memory


def sent_for(memory, message):
    return [sent.note.text for sent in recall(memory=memory, message=message, dry_run=True).sent]


def our_search(texts):
    memory = fill(empty_memory(), texts)
    return lambda message: sent_for(memory, message)


def measure(stores, off_topic, search_over):
    """`search_over(texts)` gives a function from a message to the texts found, best first."""
    recalls, gains, silences = [], [], []
    for store in stores:
        search = search_over(store["notes"])
        for query in store["queries"]:
            wanted = {store["notes"][index].strip() for index in query["relevant"]}
            found = list(dict.fromkeys(text.strip() for text in search(query["text"])[:CUTOFF]))
            ranks = [rank for rank, text in enumerate(found) if text in wanted]
            recalls.append(len(ranks) / len(wanted))
            gains.append(_gain(ranks) / _gain(range(min(len(wanted), CUTOFF))))
        silences += [not search(prompt) for prompt in off_topic]
    return Quality(*(100 * fmean(values) for values in (recalls, gains, silences)))


def _gain(ranks):
    return sum(1 / math.log2(rank + 2) for rank in ranks)

"""Measuring a search on stores of `{"notes": [text], "queries": [{"text", "relevant": [index]}]}`."""

import itertools
import math
import random
from datetime import date, timedelta
from statistics import fmean
from typing import NamedTuple

from memoryapp.accounts.people import add_member, owner_memory
from memoryapp.memory.notes import add_notes
from memoryapp.models import User
from tests.support.notes import USER
from tests.support.recalling import recall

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


def sent_for(memory, message, **options):
    return [sent.note.text for sent in recall(memory=memory, message=message, dry_run=True, **options).sent]


def our_search(texts):
    """Notes are saved in a shuffled order, as a set's own order can give its answers away."""
    memory = fill(empty_memory(), random.Random(0).sample(texts, len(texts)))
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


class Pushed(NamedTuple):
    """On coding prompts, which also have `harmless` notes."""

    # The percentage of a prompt's needed notes that reach the agent, averaged over the prompts.
    found: float
    # Notes a prompt that are neither needed nor harmless.
    wrong: float
    # The percentage of the prompts that need nothing which get no wrong note.
    quiet: float


def coding_memory(store, *, use_when=True, dated=False):
    generator = random.Random(0)
    notes = [
        {"text": text, "send": "relevant", "use_when": line if use_when else ""}
        | ({"noted_on": date(2025, 1, 1) + timedelta(generator.randrange(365))} if dated else {})
        for text, line in zip(store["notes"], store["use_when"], strict=True)
    ]
    memory = empty_memory()
    add_notes(memory=memory, actor=USER, notes=random.Random(0).sample(notes, len(notes)))
    return memory


def pushed_by(memory, *, index=True):
    return lambda message: sent_for(memory, message, index=index)


def measure_pushed(stores, searches):
    found, wrong, quiet = [], [], []
    for store, search in zip(stores, searches, strict=True):
        for query in store["queries"]:
            needed, harmless = (
                {store["notes"][n].strip() for n in query[key]} for key in ("relevant", "harmless")
            )
            sent = {text.strip() for text in search(query["text"])[:CUTOFF]}
            wrong.append(len(sent - needed - harmless))
            if needed:
                found.append(len(sent & needed) / len(needed))
            else:
                quiet.append(not wrong[-1])
    return Pushed(100 * fmean(found), fmean(wrong), 100 * fmean(quiet))


def pairs_memory(pairs):
    """Each pair's notes, dated a year apart, with nothing to link them."""
    days = {"old": date(2024, 6, 1), "new": date(2025, 6, 1)}
    notes = [{"text": pair[age], "send": "relevant", "noted_on": days[age]} for pair in pairs for age in days]
    memory = empty_memory()
    add_notes(memory=memory, actor=USER, notes=random.Random(0).sample(notes, len(notes)))
    return memory


def old_notes_sent_alone(pairs, search):
    asked = [(pair, search(pair["question"])) for pair in pairs if pair["relation"] == "outdates"]
    return [pair["old"] for pair, sent in asked if pair["old"] in sent and pair["new"] not in sent]


def _gain(ranks):
    return sum(1 / math.log2(rank + 2) for rank in ranks)

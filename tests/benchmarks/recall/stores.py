"""The public sets, and larger stores made from them."""

import json
import random
import re
from functools import cache

from memoryapp.text import fold
from tests.support.data import PUBLIC_DATA

NAMES = "Ada Bram Chloe Dev Elif Farid Greta Hugo Ines Jonas Kira Luca Mona Nils Omar Pia"
SPEAKERS = re.compile(r"\b(Caroline|Melanie|Jon|Gina|John|Maria|Joanna|Nate|Tim)\b")


@cache
def public_set(name):
    return json.loads((PUBLIC_DATA / "recall" / f"{name}.json").read_text(encoding="utf-8"))


def _stores():
    return public_set("locomo") + public_set("prefeval")


def many_notes(count):
    """The sets' own notes, then the same notes about other people."""
    originals = [text for store in _stores() for text in store["notes"]]
    renamed = [SPEAKERS.sub(name, text) for name in NAMES.split() for text in originals]
    distinct = list({fold(text): text for text in originals + renamed}.values())
    assert len(distinct) >= count
    return distinct[:count]


def some_messages(count):
    return random.Random(0).sample(
        [query["text"] for store in _stores() for query in store["queries"]], count
    )

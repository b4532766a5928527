"""How well each note answers a message."""

import math
from dataclasses import dataclass

import numpy as np

from .columns import Flags, Floats
from .note_index import NoteIndex
from .terms import terms_of


@dataclass(frozen=True)
class Scores:
    values: Floats
    relevant: Flags

    def best(self, among: Flags, limit: int) -> list[int]:
        slots = np.flatnonzero(among)
        order = np.argsort(-self.values[slots], kind="stable")[:limit]
        return list(slots[order].tolist())


def score(index: NoteIndex, message: str, *, among: Flags, earlier: str = "") -> Scores:
    values = np.zeros(len(among), np.float32)
    notes, total = int(among.sum()), 0.0
    for term in set(terms_of(message)):
        slots, weights = index.keywords.match(term, among)
        rarity = math.log(1 + (notes + 20) / (len(slots) + 1))
        values[slots] += rarity * weights
        total += rarity
    values /= total or 1
    return Scores(values, values > 0.12)

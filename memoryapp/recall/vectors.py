"""The notes' embeddings in this process: a row for each passage."""

import math
from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from memoryapp.recall.columns import Column, Flags, Floats, Slots
from memoryapp.recall.embedder import Embedder, Reading, unit
from memoryapp.recall.passages import unpack_passages

# The store's mean is taken as if it also held this many unrelated notes, so a handful has little of it.
_MEAN_PRIOR = 30
# Past this many rows, a pass over their signs alone picks the rows that are compared in full.
EXACT_ROWS = 2_000
SIFTED_ROWS, SIFTED_ROWS_OUT_OF_REACH = 256, 32


@dataclass(frozen=True)
class _Centring:
    """What all the notes share says nothing about any one of them, so ranking subtracts their mean."""

    mean: Floats
    along_mean: Floats
    inverse_length: Floats


class Cosines(NamedTuple):
    """Of the rows that were compared. The others count as zero."""

    rows: Slots
    values: Floats


class VectorIndex:
    def __init__(self, embedder: Embedder) -> None:
        self.embedder = embedder
        self._rows = Column(np.float32, embedder.dimensions)
        self._owners = Column(np.intp)
        self._token_signs: list[bytes] = []
        self._token_counts: Counter[int] = Counter()
        self._sum = np.zeros(embedder.dimensions)
        # For each slot: where its rows start, how many its text has, and whether Use when follows them.
        self._first_row, self._row_count, self._has_use_when = (
            Column(np.intp),
            Column(np.intp),
            Column(np.bool_),
        )
        self._is_text = Column(np.bool_)
        self._signs, self._signed_afresh_at = _sign_words(self._rows.values), 0
        self.size_in_bytes = 0

    def __len__(self) -> int:
        return len(self._rows)

    def make_room(self, *, slots: int, rows: int) -> None:
        self._rows.reserve(rows)
        if slots > len(self._first_row):
            for column in (self._first_row, self._row_count, self._has_use_when):
                column.extend(np.zeros(slots - len(column)))

    def add(self, slot: int, data: bytes, *, ends_in_use_when: bool) -> None:
        first_rows, row_counts = self._first_row.values, self._row_count.values
        first_rows[slot] = len(self)
        for passage in unpack_passages(data, self.embedder.dimensions):
            self._rows.append(passage.vector)
            self._owners.append(slot)
            self._is_text.append(True)
            self._token_signs.append(passage.token_signs)
            self._token_counts.update(set(passage.token_ids.tolist()))
            self._sum += passage.vector
            self.size_in_bytes += passage.vector.nbytes + len(passage.token_signs)
            row_counts[slot] += 1
        if ends_in_use_when:
            row_counts[slot] -= 1
            self._has_use_when.values[slot], self._is_text.values[-1] = True, False
        vars(self).pop("_centring", None)

    def cosines(self, vector: Floats, *, among: Flags, head_start: Floats) -> Cosines:
        """In a large store, rows that are plainly far off are left out.

        `head_start` is what each slot's keywords will add to its cosine.
        """
        rows = self._rows.values
        if len(rows) <= EXACT_ROWS:
            return Cosines(np.arange(len(rows)), rows @ vector)
        # The share of signs in which two vectors differ estimates the angle between them.
        signs = _sign_words((vector - self._centring.mean)[None])
        differing = np.bitwise_count(self._row_signs ^ signs).sum(axis=0, dtype=np.uint16)
        owners = self._owners.values
        distance = differing * np.float32(math.pi / self.embedder.dimensions) - head_start[owners]
        near = _smallest(distance, SIFTED_ROWS)
        if not among[owners[near]].all():
            beyond = _smallest(distance, SIFTED_ROWS_OUT_OF_REACH)
            near = np.concatenate(
                [beyond, _smallest(distance + np.float32(10) * ~among[owners], SIFTED_ROWS)]
            )
        # A note with a Use when line is scored on both, so each brings the other.
        paired = owners[near][self._has_use_when.values[owners[near]]]
        near = np.concatenate([near, self._first_row.values[paired], self._use_when_rows(paired)])
        return Cosines(near, rows[near] @ vector)

    def centred(self, cosines: Cosines, vector: Floats) -> Cosines:
        """The same cosines with the mean subtracted on both sides, without a second pass over the rows."""
        centring, rows = self._centring, cosines.rows
        offset = vector - centring.mean
        scale = 1 / max(math.sqrt(offset @ offset), 0.1)
        values = cosines.values - centring.along_mean[rows] - float(offset @ centring.mean)
        return Cosines(rows, values * centring.inverse_length[rows] * scale)

    def by_text(self, cosines: Cosines) -> Floats:
        """For each slot: its text's best passage, or zero while it has none."""
        best, rows = np.zeros(len(self._first_row), np.float32), cosines.rows
        np.maximum.at(best, self._owners.values[rows], cosines.values * self._is_text.values[rows])
        return best

    def by_note(self, cosines: Cosines) -> Floats:
        """For each slot: its text and its Use when line, where it has one, count half each."""
        values, is_use_when = self.by_text(cosines), ~self._is_text.values[cosines.rows]
        slots = self._owners.values[cosines.rows[is_use_when]]
        values[slots] = (values[slots] + cosines.values[is_use_when]) / 2
        return values

    @property
    def passages(self) -> Slots:
        """For each slot, how many its text has."""
        return self._row_count.values

    @property
    def has_use_when(self) -> Flags:
        return self._has_use_when.values

    def opening(self, slot: int) -> Floats | None:
        """The vector of the slot's first passage."""
        return self._rows.values[self._first_row.values[slot]] if self._row_count.values[slot] else None

    def _use_when_rows(self, slots: Slots) -> Slots:
        rows: Slots = self._first_row.values[slots] + self._row_count.values[slots]
        return rows

    def embedded(self, slots: Slots) -> Slots:
        return slots[self._row_count.values[slots] > 0]

    def best_rows(self, slots: Slots, cosines: Cosines) -> Slots:
        by_row = np.zeros(len(self), np.float32)
        by_row[cosines.rows] = cosines.values
        rows: Slots = self._first_row.values[slots]
        counts = self._row_count.values[slots] + self._has_use_when.values[slots]
        for place in np.flatnonzero(counts > 1).tolist():
            rows[place] += by_row[rows[place] : rows[place] + counts[place]].argmax()
        return rows

    def directions(self, rows: Slots) -> Floats:
        """The rows as centred unit vectors."""
        centred: Floats = self._rows.values[rows] - self._centring.mean
        return centred * self._centring.inverse_length[rows, None]

    def token_match(self, reading: Reading, rows: Slots) -> Floats:
        """How well each passage covers the text: each token finds its closest, and rare ones weigh most."""
        dimensions = self.embedder.dimensions
        width = -(-dimensions // 8)
        signs = [self._token_signs[row] for row in rows.tolist()]
        starts = np.cumsum([0, *(len(each) // width for each in signs[:-1])])
        bits = np.unpackbits(
            np.frombuffer(b"".join(signs), np.uint8).reshape(-1, width), axis=1, count=dimensions
        )
        tokens = unit(reading.token_vectors)
        # With bits b for signs s, t·s = 2 t·b - sum(t).
        closest = 2 * np.maximum.reduceat(bits.astype(np.float32) @ tokens.T, starts) - tokens.sum(axis=1)
        holders = np.array([self._token_counts[each] for each in reading.token_ids.tolist()], np.float32)
        rarity = np.log((len(self) + 1) / (holders + 0.5))
        match: Floats = closest @ rarity / (rarity.sum() * math.sqrt(dimensions))
        return match

    @cached_property
    def _centring(self) -> _Centring:
        mean = (self._sum / (len(self) + _MEAN_PRIOR)).astype(np.float32)
        along = self._rows.values @ mean
        return _Centring(mean, along, 1 / np.sqrt(np.maximum(1 - 2 * along + mean @ mean, 0.01)))

    @property
    def _row_signs(self) -> NDArray[np.uint64]:
        """Of the centred rows. The mean drifts slowly, so they are redone only as the store doubles."""
        if len(self) > 2 * self._signed_afresh_at:
            self._signs, self._signed_afresh_at = _sign_words(self._rows.values[:0]), len(self)
        if (done := self._signs.shape[1]) < len(self):
            chunks = (self._rows.values[start : start + 1_000] for start in range(done, len(self), 1_000))
            self._signs = np.hstack(
                [self._signs, *(_sign_words(rows - self._centring.mean) for rows in chunks)]
            )
        return self._signs


def _sign_words(rows: Floats) -> NDArray[np.uint64]:
    """The rows' signs as 64-bit words, a column for each row."""
    bits = np.zeros((len(rows), -(-rows.shape[1] // 64) * 64), np.bool_)
    bits[:, : rows.shape[1]] = rows > 0
    return np.ascontiguousarray(np.packbits(bits, axis=1).view(np.uint64).T)


def _smallest(values: Floats, count: int) -> Slots:
    return np.argpartition(values, count)[:count]

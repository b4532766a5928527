"""An array that can be appended to."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

Flags = NDArray[np.bool_]
Floats = NDArray[np.float32]
Slots = NDArray[np.intp]


class Column:
    def __init__(self, dtype: DTypeLike, *row_shape: int) -> None:
        self._buffer = np.zeros((16, *row_shape), dtype)
        self._length = 0

    def __len__(self) -> int:
        return self._length

    @property
    def values(self) -> NDArray[Any]:
        return self._buffer[: self._length]

    def reserve(self, more: int) -> None:
        needed = self._length + more
        if needed > len(self._buffer):
            grown = np.zeros((needed + needed // 4, *self._buffer.shape[1:]), self._buffer.dtype)
            grown[: self._length] = self.values
            self._buffer = grown

    def append(self, row: ArrayLike) -> None:
        self.reserve(1)
        self._buffer[self._length] = row
        self._length += 1

    def extend(self, rows: NDArray[Any]) -> None:
        self.reserve(len(rows))
        self._buffer[self._length : self._length + len(rows)] = rows
        self._length += len(rows)


def largest(values: Floats, among: Flags, limit: int) -> Slots:
    """The slots with the largest values, largest first. Of equals, the newer note comes first."""
    # Most slots score nothing.
    scoring = among & (values > 0)
    slots = np.flatnonzero(scoring if np.count_nonzero(scoring) >= limit else among)
    negated = -values[slots]
    if 0 < limit < len(slots):
        near = negated <= np.partition(negated, limit - 1)[limit - 1]
        slots, negated = slots[near], negated[near]
    return slots[::-1][np.argsort(negated[::-1], kind="stable")[:limit]]

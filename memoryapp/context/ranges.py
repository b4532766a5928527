"""Lists of part numbers as inclusive [first, last] ranges. A history that only grows is one range."""

from collections.abc import Iterable

Ranges = list[list[int]]


def extend(ranges: Ranges, number: int) -> None:
    if ranges and ranges[-1][1] == number - 1:
        ranges[-1][1] = number
    else:
        ranges.append([number, number])


def pack(numbers: Iterable[int]) -> Ranges:
    ranges: Ranges = []
    for number in numbers:
        extend(ranges, number)
    return ranges


def unpack(ranges: Ranges) -> list[int]:
    return [number for first, last in ranges for number in range(first, last + 1)]


def added(before: Ranges, now: Ranges) -> list[int]:
    """The numbers in `now` that `before` lacks, without unpacking what they share."""
    numbers: list[int] = []
    known = sorted(before)
    for first, last in now:
        for known_first, known_last in known:
            if known_first <= last and known_last >= first:
                numbers += range(first, known_first)
                first = known_last + 1
        numbers += range(first, last + 1)
    return numbers

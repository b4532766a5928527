"""The history chart's geometry. Across is in per cent and down in pixels, so that text never stretches."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from memoryapp.context.figures import WindowUsage
from memoryapp.models import Compaction, Slice
from memoryapp.web.inspector.composition import OVERHEAD, colour

HEIGHT = 312
TOP = 68
BASELINE = 288
# A few calls do not spread into very wide bars.
FEWEST_SLOTS = 12
MOST_LABELS = 8
# Under this share of the window, bars drawn against it would be too flat to read.
SHARE_TO_SHOW_WINDOW = 0.3
_BAR_SHARE = 0.66


class Segment(NamedTuple):
    colour: str
    y: str
    height: str


class Line(NamedTuple):
    place: str
    label: str


class Marker(NamedTuple):
    x: str
    is_labelled: bool

    @property
    def label_is_left(self) -> bool:
        return float(self.x) > 60

    @property
    def label_drop(self) -> int:
        """Near the left edge it goes under the window's label."""
        return 16 if float(self.x) < 30 else -6


@dataclass
class Bar:
    usage: WindowUsage
    slot_x: str
    x: str
    end_x: str
    middle: str
    top: int
    segments: list[Segment]
    # Where the provider's total stands, when the estimates rise above it.
    reported_y: str
    is_labelled: bool

    @property
    def frame_y(self) -> int:
        return self.top - 4

    @property
    def frame_height(self) -> int:
        return BASELINE - self.top + 7

    @property
    def tip_x(self) -> int:
        """The tip hangs to the side that has room."""
        return -12 if float(self.middle) < 25 else -172 if float(self.middle) > 75 else -90


class Chart:
    height, top, baseline, plot_height = HEIGHT, TOP, BASELINE, BASELINE - TOP

    def __init__(self, usages: Sequence[WindowUsage], compactions: Sequence[Compaction]) -> None:
        self.window = next((usage.window for usage in reversed(usages) if usage.window), None)
        tallest = max(1, *((usage.tokens or 0) + usage.excess for usage in usages))
        self.shows_window = self.window is not None and tallest >= self.window * SHARE_TO_SHOW_WINDOW
        self._ceiling = max(tallest, self.window or 0) if self.shows_window else tallest
        self._slot = 100 / max(len(usages), FEWEST_SLOTS)
        self.slot_width = _number(self._slot)
        self.bar_width = _number(self._slot * _BAR_SHARE)
        every = math.ceil(len(usages) / MOST_LABELS)
        self.bars = [self._bar(index, usage, index % every == 0) for index, usage in enumerate(usages)]
        self.has_excess = any(usage.excess for usage in usages)
        self.window_y = _number(self._y(self.window or 0))
        self.markers = self._markers([usage.call.number for usage in usages if usage.call], compactions)

    @property
    def grid(self) -> list[Line]:
        step = _round_step(self._ceiling / 4)
        return [
            Line(_number(self._y(tokens)), _short(tokens)) for tokens in range(0, self._ceiling + 1, step)
        ]

    def _y(self, tokens: float) -> float:
        return BASELINE - (BASELINE - TOP) * tokens / self._ceiling

    def _bar(self, index: int, usage: WindowUsage, is_labelled: bool) -> Bar:
        sizes = {name: usage.estimates.get(name) for name in Slice.values} | {OVERHEAD: usage.overhead}
        segments, below = [], 0
        for name, tokens in sizes.items():
            if tokens:
                top = self._y(below + tokens)
                # One pixel less leaves a gap between the segments.
                segments.append(
                    Segment(colour(name), _number(top), _number(max(self._y(below) - top - 1, 0.6)))
                )
                below += tokens
        x = (index + (1 - _BAR_SHARE) / 2) * self._slot
        return Bar(
            usage,
            slot_x=_number(index * self._slot),
            x=_number(x),
            end_x=_number(x + self._slot * _BAR_SHARE),
            middle=_number((index + 0.5) * self._slot),
            top=round(self._y(below)),
            segments=segments,
            reported_y=_number(self._y(usage.tokens or 0)) if usage.excess else "",
            is_labelled=is_labelled,
        )

    def _markers(self, numbers: list[int], compactions: Sequence[Compaction]) -> list[Marker]:
        markers: list[Marker] = []
        for compaction in compactions:
            x = sum(number <= compaction.after_call for number in numbers) * self._slot
            is_crowded = any(marker.is_labelled and abs(x - float(marker.x)) < 45 for marker in markers)
            markers.append(Marker(_number(x), not is_crowded))
        return markers


def _number(value: float) -> str:
    return f"{value:.2f}"


def _round_step(least: float) -> int:
    magnitude: int = 10 ** int(math.log10(max(least, 1)))
    return next(factor * magnitude for factor in (1, 2, 4, 5, 8, 10) if factor * magnitude >= least)


def _short(tokens: int) -> str:
    if tokens >= 1_000_000:
        return f"{tokens / 1_000_000:g}M"
    return f"{tokens / 1_000:g}k" if tokens >= 1_000 else str(tokens)

"""The history chart's geometry. Across is in per cent and down in pixels, so that text never stretches."""

import math
from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from memoryapp.context.figures import WindowUsage
from memoryapp.models import Compaction
from memoryapp.web.inspector.composition import SHARE_TO_SHOW_WINDOW, Category, sizes_of

HEIGHT = 312
TOP = 68
BASELINE = 288
# A few calls do not spread into very wide bars.
FEWEST_SLOTS = 12
MOST_LABELS = 8
_BAR_SHARE = 0.66


class Span(NamedTuple):
    """The calls that one bar stands for. It shows the largest of them."""

    usage: WindowUsage
    first: int
    last: int
    failed: int
    cost: float | None

    @property
    def excess(self) -> int:
        return 0 if self.usage.growth else self.usage.excess


class Segment(NamedTuple):
    colour: str
    y: str
    height: str


class Line(NamedTuple):
    place: str
    label: str


class Marker(NamedTuple):
    x: str
    compaction: Compaction


@dataclass
class Bar:
    span: Span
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

    def __init__(
        self, spans: Sequence[Span], compactions: Sequence[Compaction], after_clearing: Sequence[int]
    ) -> None:
        usages = [span.usage for span in spans]
        self.window = next((usage.window for usage in reversed(usages) if usage.window), None)
        tallest = max(1, *((span.usage.tokens or 0) + span.excess for span in spans))
        self.shows_window = self.window is not None and tallest >= self.window * SHARE_TO_SHOW_WINDOW
        self._ceiling = max(tallest, self.window or 0) if self.shows_window else tallest
        self._slot = 100 / max(len(usages), FEWEST_SLOTS)
        self.slot_width = _number(self._slot)
        self.bar_width = _number(self._slot * _BAR_SHARE)
        every = math.ceil(len(usages) / MOST_LABELS)
        self.bars = [self._bar(index, span, index % every == 0) for index, span in enumerate(spans)]
        self.has_failures = any(span.failed for span in spans)
        self.has_estimates = any(usage.is_estimate for usage in usages)
        self.has_excess = any(span.excess for span in spans)
        self.window_y = _number(self._y(self.window or 0))
        self.markers = self._markers([span.last for span in spans], compactions)
        self.clearings = [
            Line(bar.middle, f"The client cleared old tool results before call {number}")
            for bar in self.bars
            for number in after_clearing
            if bar.span.first <= number <= bar.span.last
        ]

    @property
    def grid(self) -> list[Line]:
        step = round_step(self._ceiling / 4)
        return [Line(_number(self._y(tokens)), short(tokens)) for tokens in range(0, self._ceiling + 1, step)]

    def _y(self, tokens: float) -> float:
        return BASELINE - (BASELINE - TOP) * tokens / self._ceiling

    def _bar(self, index: int, span: Span, is_labelled: bool) -> Bar:
        usage = span.usage
        segments, below = [], 0
        for name, tokens in sizes_of(usage).items():
            if tokens:
                top = self._y(below + tokens)
                # One pixel less leaves a gap between the segments.
                segments.append(
                    Segment(Category(name).colour, _number(top), _number(max(self._y(below) - top - 1, 0.6)))
                )
                below += tokens
        x = (index + (1 - _BAR_SHARE) / 2) * self._slot
        return Bar(
            span,
            slot_x=_number(index * self._slot),
            x=_number(x),
            end_x=_number(x + self._slot * _BAR_SHARE),
            middle=_number((index + 0.5) * self._slot),
            top=round(self._y(below)),
            segments=segments,
            reported_y=_number(self._y(usage.tokens or 0)) if span.excess else "",
            is_labelled=is_labelled,
        )

    def _markers(self, numbers: list[int], compactions: Sequence[Compaction]) -> list[Marker]:
        return [
            Marker(_number(bisect_right(numbers, each.after_call) * self._slot), each) for each in compactions
        ]


def _number(value: float) -> str:
    return f"{value:.2f}"


def round_step(least: float) -> int:
    magnitude: int = 10 ** int(math.log10(max(least, 1)))
    return next(factor * magnitude for factor in (1, 2, 4, 5, 8, 10) if factor * magnitude >= least)


def short(tokens: int) -> str:
    if tokens >= 1_000_000_000:
        return f"{tokens / 1_000_000_000:g}B"
    if tokens >= 1_000_000:
        return f"{tokens / 1_000_000:g}M"
    return f"{tokens / 1_000:g}k" if tokens >= 1_000 else str(tokens)

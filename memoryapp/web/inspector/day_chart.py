"""The geometry of Usage's chart."""

import math
from datetime import date, timedelta
from typing import NamedTuple

from memoryapp.context.usage.totals import Row, total_of
from memoryapp.web.inspector.chart import round_step, short

MOST_BARS = 92
MOST_LABELS = 4
HEIGHT, TOP, BASELINE = 220, 10, 196


class DayBar(NamedTuple):
    label: str
    row: Row
    x: str
    middle: str
    y: str
    height: str
    is_labelled: bool
    since: str
    until: str


class DayChart:
    """A bar for each day, or in a long period for several. Across is in per cent and down in pixels."""

    height, top, baseline, plot_height = HEIGHT, TOP, BASELINE, BASELINE - TOP

    def __init__(self, rows: list[Row], since: date | None, today: date, measure: str) -> None:
        days = {date.fromisoformat(row["key"]): row for row in rows}
        first, last = since or min(days), max([*days, today] if since else days)
        self.days_per_bar = step = math.ceil(((last - first).days + 1) / MOST_BARS)
        groups: list[list[Row]] = [[] for _ in range((last - first).days // step + 1)]
        for day, row in days.items():
            groups[(day - first).days // step].append(row)
        totals = [total_of(group) for group in groups]
        # Cost is drawn in hundredths of a cent, so that its scale is whole numbers too.
        values = [
            round((row["usd"] or 0) * 10_000) if measure == "cost" else tokens_of(row) for row in totals
        ]
        ceiling, slot = max(1, *values), 100 / max(len(groups), 7)
        self.bar_width = f"{slot * 0.7:.2f}"
        self.grid = [
            (
                f"{BASELINE - self.plot_height * value / ceiling:.1f}",
                f"${value / 10_000:,g}" if measure == "cost" else short(value),
            )
            for value in range(0, ceiling + 1, round_step(ceiling / 4))
        ]
        self.bars = []
        for index, (row, value) in enumerate(zip(totals, values, strict=True)):
            day, height = (
                first + timedelta(days=index * step),
                max(self.plot_height * value / ceiling, bool(row["calls"])),
            )
            places = ((index + 0.15) * slot, (index + 0.5) * slot, BASELINE - height, height)
            x, middle, y, tall = (f"{place:.2f}" for place in places)
            is_labelled = index % math.ceil(len(groups) / MOST_LABELS) == 0
            label = f"{day.day} {day:%b}" + (f" ’{day:%y}" if first.year != last.year else "")
            until = day + timedelta(days=min(step - 1, (last - day).days))
            self.bars.append(DayBar(label, row, x, middle, y, tall, is_labelled, str(day), str(until)))
        self.latest = [bar for bar in self.bars if bar.row["calls"]][-1]


def tokens_of(row: Row) -> int:
    return int(row["input_tokens"] + row["output_tokens"])

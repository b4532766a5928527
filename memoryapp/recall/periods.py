"""The day or period that a message names, in English or as an ISO date."""

import calendar
import re
from contextlib import suppress
from datetime import date, timedelta
from typing import NamedTuple

_MONTHS = "january february march april may june july august september october november december".split()  # noqa: SIM905
_WEEKDAYS = "monday tuesday wednesday thursday friday saturday sunday".split()  # noqa: SIM905
_NUMBERS = {"a": 1, "one": 1, "two": 2, "three": 3, "four": 4, "five": 5, "six": 6}
_MONTH = "(?P<month>" + "|".join(f"{name[:3]}(?:{name[3:]})?" for name in _MONTHS) + r"|sept)\b"
_DAY = r"(?P<day>\d{1,2})(?:st|nd|rd|th)?\b"
_YEAR = r"(?P<year>(?:19|20)\d\d)\b"
_UNIT = "(?P<unit>day|week|month|year)"
_PHRASES = [
    re.compile(rf"\b{phrase}", re.IGNORECASE)
    for phrase in (
        # Not a timestamp in a pasted log.
        rf"{_YEAR}-(?P<month>\d\d)-(?P<day>\d\d)\b(?! \d\d:)",
        rf"{_DAY} (?:of )?{_MONTH}(?:,? {_YEAR})?",
        rf"{_MONTH} {_DAY}(?:,? {_YEAR})?",
        rf"{_MONTH},? {_YEAR}",
        rf"(?:in|during|last) {_MONTH}",
        rf"(?P<back>this|last) {_UNIT}\b",
        rf"(?P<back>\d{{1,3}}|{'|'.join(_NUMBERS)}) {_UNIT}s? ago\b",
        rf"(?:on|last) (?P<weekday>{'|'.join(_WEEKDAYS)})\b",
        r"(?P<back>yester)(?P<unit>day)\b",
    )
]


class Period(NamedTuple):
    first: date
    last: date
    # The message without the words that name it.
    rest: str


def period_in(message: str, today: date) -> Period | None:
    """A date without a year is the latest such day that has come."""
    for phrase in _PHRASES:
        if found := phrase.search(message):
            parts = {name: value.casefold() for name, value in found.groupdict().items() if value}
            # Such as 30 February.
            with suppress(ValueError, OverflowError):
                return Period(*_span(parts, today), message[: found.start()] + message[found.end() :])
    return None


def _span(parts: dict[str, str], today: date) -> tuple[date, date]:
    if "weekday" in parts:
        day = today - timedelta((today.weekday() - _WEEKDAYS.index(parts["weekday"])) % 7 or 7)
        return day, day
    if "unit" in parts:
        back = {"this": 0, "last": 1, "yester": 1, **_NUMBERS}.get(parts["back"], parts["back"])
        return _units_back(parts["unit"], int(back), today)
    name = parts["month"]
    month = int(name) if name.isdecimal() else [each[:3] for each in _MONTHS].index(name[:3]) + 1
    number = int(parts.get("day", 1))
    year = int(parts.get("year", today.year - ((month, number) > (today.month, today.day))))
    return (date(year, month, number),) * 2 if "day" in parts else _whole_month(year, month)


def _units_back(unit: str, count: int, today: date) -> tuple[date, date]:
    if unit == "day":
        return (today - timedelta(count),) * 2
    if unit == "week":
        monday = today - timedelta(today.weekday(), weeks=count)
        return monday, monday + timedelta(6)
    if unit == "month":
        year, month = divmod(12 * today.year + today.month - 1 - count, 12)
        return _whole_month(year, month + 1)
    return date(today.year - count, 1, 1), date(today.year - count, 12, 31)


def _whole_month(year: int, month: int) -> tuple[date, date]:
    return date(year, month, 1), date(year, month, calendar.monthrange(year, month)[1])

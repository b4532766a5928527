"""Dates as people and programs spell them. What names no single day is never guessed."""

import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from datetime import UTC, date, datetime, timedelta, tzinfo
from typing import Literal, NamedTuple, get_args

DateOrder = Literal["day-first", "month-first"]

_MONTH_NAMES = "january february march april may june july august september october november december"
_MONTHS = {
    spelling: number
    for number, name in enumerate(_MONTH_NAMES.split(), 1)
    for spelling in (name, name[:3], name[:4])
}
_NO_DATE = re.compile(
    r"(?:date:? )?(?:unknown|undated|not (?:known|available|recorded|specified)|unavailable|unspecified)"
    r"(?: date)?|no date(?: \w+)?|n/?a|n\.d\.?|none|null|date|[-?–—]+|[yx?]{4}-[mx?]{2}-[dx?]{2}",
    re.I,
)
_TIME = re.compile(r"(?:,? (?:at )?|T)\d{1,2}:\d\d[\d:.]*(?: ?[ap]m)?(?: ?(?:z|utc|gmt|[+-][\d:]+))?$", re.I)
_YEAR_FIRST = re.compile(r"(\d{4}) ?[-/.年] ?(\d{1,2}) ?[-/.月] ?(\d{1,2})[日.]?")
_YEAR_LAST = re.compile(r"(\d{1,2})[-/.] ?(\d{1,2})[-/.] ?(\d{4}|\d\d)")
_FOREIGN = re.compile(r"\d{1,2}\.? (?:de )?[^\W\d]{3,10}\.? (?:de )?20\d\d")
_EPOCH = re.compile(r"(\d{9,10})(?:\d{3}){0,3}(?:\.\d+)?")
# Spreadsheets count days from here. These five digits reach from 1982 to 2064.
_SERIAL, _SERIAL_ZERO = re.compile(r"[345]\d{4}(?:[.,]\d+)?"), date(1899, 12, 30)
_YEAR = re.compile(r"(?<!\d)(?:19|20)\d\d(?!\d)")
_WORD = re.compile(r"[^\W\d_]+")
_FILLER = re.compile(r"st|nd|rd|th|of|(?:mon|tues?|wed|wednes|thu|thurs|fri|sat|satur|sun)(?:day)?")
_VAGUE = re.compile(
    r"early|mid|late|about|around|approx\w*|circa|ca?|est\w*|before|after|since|until|to|and|or|present|"
    r"ongoing|spring|summer|autumn|fall|winter|unknown|updated|q|x+|dd|mm|年|月"
)
_DASHES = str.maketrans(dict.fromkeys("‐‑‒–—−", "-"))
_zone: ContextVar[tzinfo] = ContextVar("zone", default=UTC)


class Dated(NamedTuple):
    day: date | None = None
    # What was written, when it was meant as a date but names no single day.
    unclear: str = ""


@contextmanager
def days_in(zone: tzinfo) -> Iterator[None]:
    """Meanwhile, an exact moment is read as the day that it was in this zone."""
    token = _zone.set(zone)
    try:
        yield
    finally:
        _zone.reset(token)


def read_date(value: object) -> Dated:
    """The date in a field that should hold one."""
    written = "" if value is None else " ".join(str(value)[:80].split())
    if epoch := _EPOCH.fullmatch(written):
        return Dated(datetime.fromtimestamp(int(epoch[1]), _zone.get()).date())
    return as_date(written) or Dated(unclear=written)


def as_date(written: str) -> Dated | None:
    """None when the words are not about a date at all, as in `[work]` or `[2025 budget]`."""
    written = written.strip()
    if _NO_DATE.fullmatch(written):
        return Dated()
    plain = written.translate(_DASHES).lower().removeprefix("date:").strip()
    with suppress(ValueError, OverflowError):
        if len(plain) >= 10 and "w" not in plain:
            moment = datetime.fromisoformat(plain.upper())
            return Dated((moment.astimezone(_zone.get()) if moment.tzinfo else moment).date())
    plain = _TIME.sub("", plain)
    if match := _YEAR_FIRST.fullmatch(plain):
        return _one_of(written, (int(match[1]), int(match[2]), int(match[3])))
    if match := _YEAR_LAST.fullmatch(plain):
        first, second, year = map(int, match.groups())
        if len(match[3]) == 2:
            return Dated(unclear=written)
        return _one_of(written, (year, first, second), (year, second, first))
    return _in_words(written, plain)


def settle(written: str, order: DateOrder) -> date | None:
    """The day that `03/04/2025` names, once the user has said which number comes first."""
    match = _YEAR_LAST.fullmatch(_TIME.sub("", written.translate(_DASHES)))
    if not match:
        return None
    first, second, year = map(int, match.groups())
    year += 2000 if year < 100 else 0
    return _one_of(written, (year, second, first) if order == "day-first" else (year, first, second)).day


def settle_cells(cells: set[str]) -> dict[str, date]:
    """The days in a spreadsheet's date cells that are serial numbers, or that its other cells make clear."""
    serials = (cell for cell in cells if _SERIAL.fullmatch(cell))
    days = {cell: _SERIAL_ZERO + timedelta(int(cell[:5])) for cell in serials}
    readings = [
        {cell: day for cell in cells if _YEAR.search(cell) and (day := settle(cell, order))}
        for order in get_args(DateOrder)
    ]
    fitting = [reading for reading in readings if len(reading) == len(readings[0] | readings[1])]
    return days | fitting[0] if len(fitting) == 1 else days


def _in_words(written: str, plain: str) -> Dated | None:
    words = [word for word in _WORD.findall(plain) if not _FILLER.fullmatch(word)]
    years = _YEAR.findall(plain)
    days = re.findall(r"\d+", _YEAR.sub(" ", plain))
    months = [_MONTHS[word] for word in words if word in _MONTHS]
    if not all(word in _MONTHS or _VAGUE.fullmatch(word) for word in words):
        return Dated(unclear=written) if _FOREIGN.fullmatch(plain) else None
    if len(years) == len(days) == len(months) == len(words) == 1:
        return _one_of(written, (int(years[0]), months[0], int(days[0])))
    return Dated(unclear=written) if years or (months and days) else None


def _one_of(written: str, *readings: tuple[int, int, int]) -> Dated:
    days = set()
    for reading in readings:
        with suppress(ValueError, OverflowError):
            days.add(date(*reading))
    return Dated(days.pop()) if len(days) == 1 else Dated(unclear=written)

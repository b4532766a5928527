"""Spreadsheets saved as CSV or TSV."""

import csv
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

from memoryapp.formats.memories.dates import read_date, settle_cells
from memoryapp.formats.memories.entries import FILE_BYTES, MAX_ENTRIES, Reading, unreadable
from memoryapp.formats.memories.labels import field_name
from memoryapp.formats.memories.records import (
    DATE_FIELDS,
    EXPIRY_FIELDS,
    OTHER_FIELDS,
    SUBJECT_FIELDS,
    TEXT_COLUMNS,
    TITLE_FIELDS,
    add_record,
)
from memoryapp.text import shorten

_SEPARATORS = ",;\t"
_HEADER_WITHIN = 20
_DATE_COLUMNS = {*DATE_FIELDS, *EXPIRY_FIELDS}
_KNOWN = {*TEXT_COLUMNS, *TITLE_FIELDS, *SUBJECT_FIELDS, *_DATE_COLUMNS, *OTHER_FIELDS}
_PROSE = re.compile(r"^(?:(?:#{2,6}|[-*•·]|\d+[.)])[ \t]|```|\[[^\]\n]{1,30}\])", re.M)

csv.field_size_limit(FILE_BYTES)


@dataclass
class Header:
    separator: str
    line: int
    labels: list[str]
    names: list[str]
    text_column: str


def find_header(text: str) -> Header | None:
    """The row that names a text column, below any title rows."""
    lines = text.split("\n", _HEADER_WITHIN)[:_HEADER_WITHIN]
    found = []
    for number, line in enumerate(lines):
        if _PROSE.match(line) or len(line) > 5_000:
            break
        for separator in _SEPARATORS:
            labels = [cell.strip() for cell in _cells(line, separator)]
            names = [field_name(re.split(r"[(（]", label)[0]) for label in labels]
            text_column = _text_column(names)
            is_terse = all(len(label.split()) <= 4 and not label.endswith(".") for label in labels)
            # A header without a text column counts too, or a row below it with the kind "fact" would win.
            is_header = text_column or (len(names) > 1 and all(names) and _KNOWN.intersection(names))
            if is_header and is_terse and not any(read_date(label).day for label in labels):
                found.append(Header(separator, number, labels, names, text_column))
    # A title such as "Memories" above the real header names fewer columns than it does.
    best = max(found, key=lambda header: (len(_KNOWN & {*header.names}), len(header.names)), default=None)
    return best if best and best.text_column and _is_convincing(best, text) else None


def read_table(text: str, header: Header) -> Reading:
    reading = Reading("tsv" if header.separator == "\t" else "csv")
    lines = text.split("\n")
    for line in lines[: header.line]:
        if line.strip(_SEPARATORS + ' "') and not line.startswith("sep="):
            reading.skip(line.strip(_SEPARATORS), "A row above the column names.")
    warn_of_unused_columns(header, reading)
    width = len(header.names)
    filled = (row for row in _rows(lines, header, reading) if any(map(str.strip, row[1])))
    # Each row is added or skipped, and a reading refuses more than its limit of either.
    rows = list(islice(filled, 2 * MAX_ENTRIES + 1))
    dated = [at for at, name in enumerate(header.names) if name in _DATE_COLUMNS]
    days = settle_cells({cells[at].strip() for _, cells in rows for at in dated if at < len(cells)})
    for number, cells in rows:
        row = header.separator.join(cells)
        if width == 1 and len(cells) > 1:
            cells = [lines[number - 1]]
        if any(cell.strip() for cell in cells[width:]):
            reading.skip(row, f"Line {number} has more cells than there are columns. Put its text in quotes.")
        elif [cell.strip() for cell in cells] == header.labels:
            reading.skip(row, f"Line {number} repeats the column names.")
        elif len(cells) > 1 and "".join(cells).strip().lower() == "total":
            reading.skip(row, f"Line {number} is a totals row.")
        else:
            fields = dict(reversed(list(zip(header.names, map(str.strip, cells), strict=False))))
            fields |= {name: str(days[fields[name]]) for name in _DATE_COLUMNS if fields.get(name) in days}
            if not add_record(fields, reading, [header.text_column]):
                reading.skip(row, f"Line {number} has no text.")
    if not reading.entries and not reading.skipped:
        raise unreadable("The table has column names but no rows. There is nothing to import.")
    return reading


def warn_of_unused_columns(header: Header, reading: Reading) -> None:
    used = _KNOWN - {*TEXT_COLUMNS} | {header.text_column}
    if unused := [
        label for label, name in zip(header.labels, header.names, strict=True) if label and name not in used
    ]:
        reading.warn(f"These columns are not imported: {shorten(', '.join(unused), 200)}.")


def refuse_unknown_table(text: str) -> None:
    """Read as lines, a table without a text column would give a garbled note for every row."""
    lines = list(islice((line[:5_000] for line in text.split("\n", 200) if line.strip()), 50))
    if len(lines) < 2 or _PROSE.search(text):
        return
    for separator in _SEPARATORS:
        # In a sentence a space follows the comma.
        tight = re.compile(rf"\S{separator}(?! |\d{{3}}\b)" if separator != "\t" else r"\S\t")
        widths = [len(_cells(line, separator)) for line in lines if tight.search(line)]
        usual = max(widths, key=widths.count, default=0)
        has_header = len(_KNOWN.intersection(map(field_name, _cells(lines[0], separator)))) > 1
        if has_header or (usual > 1 and widths.count(usual) * 4 >= len(lines) * 3):
            raise unreadable(
                f"This table has no text column: its first row is “{shorten(lines[0], 80)}”. "
                "Add a header row, and call the column that holds the memories “text”."
            )


def _text_column(names: list[str]) -> str:
    if exact := next((name for name in TEXT_COLUMNS if name in names), ""):
        return exact
    # Such as "Memory content" or "Saved note", where other columns show that this is the header.
    likely = [name for name in names if name.count("_") == 1 and name.partition("_")[2] in TEXT_COLUMNS]
    return likely[0] if len(likely) == 1 and _KNOWN.intersection(names) else ""


def _is_convincing(header: Header, text: str) -> bool:
    if len(_KNOWN & {*header.names}) > 1:
        return True
    if len(header.names) > 1:
        below = [line for line in text.split("\n", header.line + 12)[header.line + 1 : -1] if line.strip()]
        fitting = sum(len(_cells(line, header.separator)) >= len(header.names) for line in below)
        return fitting * 2 > len(below) or not below
    # One column is a plain list with a name, unless Markdown follows.
    is_bare = header.labels[0].replace(" ", "").replace("_", "").isalpha()
    above = text.split("\n", header.line)[header.line - 1] if header.line else ""
    is_on_top = header.line < 4 and (not above.strip() or above.startswith(("#", "sep=")))
    return (
        is_bare
        and is_on_top
        and not _PROSE.search(text)
        and text.strip().count("\n\n") * 3 <= text.count("\n")
    )


def _cells(line: str, separator: str) -> list[str]:
    return next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])


def _rows(lines: list[str], header: Header, reading: Reading) -> Iterator[tuple[int, list[str]]]:
    """Each row with its line number. A quote that is never closed costs its own line alone."""
    at = header.line + 1
    while at < len(lines):
        following = (lines[index].rstrip(" ") + "\n" for index in range(at, min(at + 2_000, len(lines))))
        rows = csv.reader(following, delimiter=header.separator, skipinitialspace=True, strict=True)
        try:
            yield at + 1, next(rows)
            at += rows.line_num
        except csv.Error:
            if lines[at].count('"') % 2:
                reading.skip(
                    lines[at], f"Line {at + 1} opens a quote that is never closed. It may be cut off."
                )
            else:
                yield at + 1, [cell.strip() for cell in _typed_cells(lines[at], header)]
            at += 1


def _typed_cells(line: str, header: Header) -> list[str]:
    """A row typed by hand, whose quotes belong to its text: `"Dune" is her favourite book`."""
    plain = line.split(header.separator)
    return plain if len(plain) == len(header.names) else _cells(line, header.separator)

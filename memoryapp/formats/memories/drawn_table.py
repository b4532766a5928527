"""A list of memories that an assistant drew as a Markdown table. Other tables stay whole, as one note."""

import re

from memoryapp.formats.memories import doubts
from memoryapp.formats.memories.entries import ParsedNote, Reading
from memoryapp.formats.memories.labels import field_name
from memoryapp.formats.memories.records import DATE_FIELDS, add_record
from memoryapp.formats.memories.table import Header, warn_of_unused_columns

_TEXT_COLUMN = "memory"
_MAX_REMARKS = 4
_DIVIDER = re.compile(r"[|: -]+")
_CELL_BORDER = re.compile(r"(?<!\\)\|")


def read_drawn_table(text: str) -> Reading | None:
    """None unless the text is one table of dates and memories, with at most a few remarks around it."""
    lines = [line.strip() for line in text.split("\n") if line.strip()]
    rows = [line for line in lines if line.startswith("|")]
    remarks = [line for line in lines if not line.startswith("|")]
    dividers = [at for at, row in enumerate(rows) if "-" in row and _DIVIDER.fullmatch(row)]
    if dividers != [1] or len(remarks) > _MAX_REMARKS or not all(map(_is_remark, remarks)):
        return None
    labels = _cells(rows[0])
    names = [field_name(label) for label in labels]
    if _TEXT_COLUMN not in names or not any(name in DATE_FIELDS for name in names):
        return None
    reading = Reading("assistant-reply")
    warn_of_unused_columns(Header("|", 0, labels, names, _TEXT_COLUMN), reading)
    for row in rows[2:]:
        cells = _cells(row)
        if len(cells) != len(names):
            reading.skip(row, "This row does not have one cell for each column.")
        elif not add_record(dict(zip(names, cells, strict=True)), reading, [_TEXT_COLUMN]):
            reading.skip(row, "This row has no text.")
    for remark in remarks:
        reading.add(ParsedNote(remark, doubt=doubts.REMARK))
    return reading


def _is_remark(line: str) -> bool:
    return line.endswith((":", "?")) or doubts.sounds_like_remark(line)


def _cells(row: str) -> list[str]:
    return [cell.strip().replace("\\|", "|") for cell in _CELL_BORDER.split(row[1:].removesuffix("|"))]

"""What is done to every entry, whatever its format, to make it fit to be a note."""

import re
import unicodedata
from dataclasses import replace

from memoryapp import limits
from memoryapp.formats.memories.entries import ParsedNote, Reading
from memoryapp.formats.memories.splitting import split_text
from memoryapp.text import is_blank, one_line, shorten, suggest_title, tidy

_LITTER = re.compile(r"\x1b\[[\d;]*m|[\x00\ufeff]")


def finish(reading: Reading) -> Reading:
    finished = replace(reading, entries=[])
    for entry in reading.entries:
        text = tidy(entry.text) if entry.verbatim else _clean(entry.text)
        if is_blank(text):
            finished.skip(entry.title or text, "It has no text.")
            continue
        for part in fit(replace(entry, text=text)):
            part.category = one_line(part.category) if entry.verbatim else _label(part.category)
            part.project = shorten(part.project, limits.PROJECT_NAME_LENGTH * 2)
            part.unclear_date = one_line(part.unclear_date)
            finished.add(part)
    return finished


def fit(entry: ParsedNote) -> list[ParsedNote]:
    """The entry with a title, in as many parts as its length needs."""
    title = _clean(entry.title)
    title = suggest_title(entry.text[:1_000]) if is_blank(title) else title
    parts = [part for part in split_text(entry.text) if not is_blank(part)]
    if len(parts) == 1:
        return [replace(entry, text=parts[0], title=shorten(title, limits.TITLE_LENGTH))]
    stem = shorten(title, limits.TITLE_LENGTH - 20)
    return [
        replace(entry, text=part, title=f"{stem} ({number} of {len(parts)})")
        for number, part in enumerate(parts, 1)
    ]


def _label(typed: str) -> str:
    """One spelling for a name that was typed many times, so that it makes one category."""
    return one_line(unicodedata.normalize("NFKC", _clean(typed))).removesuffix(".")


def _clean(text: str) -> str:
    return unicodedata.normalize("NFC", tidy(_LITTER.sub("", text).replace("\xa0", " ")))

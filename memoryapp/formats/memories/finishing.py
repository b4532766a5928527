"""What is done to every entry, whatever its format, to make it fit to be a note."""

import re
import unicodedata
from collections import defaultdict
from dataclasses import replace
from os.path import commonprefix

from memoryapp import limits
from memoryapp.formats.memories.entries import ParsedNote, Reading
from memoryapp.formats.memories.labels import NEGATION
from memoryapp.formats.memories.splitting import split_text
from memoryapp.formats.private import PLACEHOLDER
from memoryapp.text import is_blank, one_line, shorten, suggest_title, tidy

_LITTER = re.compile(r"\x1b\[[\d;]*m|[\x00\ufeff]")
_LONGEST_LEAD = 400
# A longer lead would leave a title no room for what the note says.
_LEAD_IN_TITLE = 32


def finish(reading: Reading) -> Reading:
    finished = replace(reading, entries=[])
    for entry in reading.entries:
        text = tidy(entry.text) if entry.verbatim else clean(entry.text)
        if is_blank(text):
            finished.skip(entry.title or text, "It has no text.")
            continue
        if text == PLACEHOLDER:
            finished.skip(text, "It is marked as private.")
            continue
        for part in fit(replace(entry, text=text)):
            part.category = one_line(part.category) if entry.verbatim else _label(part.category)
            part.project = shorten(part.project, limits.PROJECT_NAME_LENGTH * 2)
            part.unclear_date = one_line(part.unclear_date)
            finished.add(part)
    _tell_titles_apart(finished.entries)
    return finished


def fit(entry: ParsedNote) -> list[ParsedNote]:
    """The entry with its lead and a title, in as many parts as its length needs."""
    subject = shorten(clean(entry.lead), _LONGEST_LEAD)
    lead = subject and subject + entry.lead[-1]
    title = entry.title if entry.verbatim else clean(entry.title)
    title = _title_of(lead, entry.text[:1_000]) if is_blank(title) else title
    parts = [
        lead + part for part in split_text(entry.text, limits.TEXT_LENGTH - len(lead)) if not is_blank(part)
    ]
    if len(parts) == 1:
        return [replace(entry, text=parts[0], title=shorten(title, limits.TITLE_LENGTH))]
    stem = shorten(title, limits.TITLE_LENGTH - 20)
    return [
        replace(entry, text=part, title=f"{stem} ({number} of {len(parts)})")
        for number, part in enumerate(parts, 1)
    ]


def _title_of(lead: str, text: str) -> str:
    drawn = suggest_title(lead + text)
    if not lead or (len(lead) <= _LEAD_IN_TITLE and len(lead) < len(drawn)):
        return drawn
    names = lead[:-2].split(" > ")
    nearest = next((name for name in reversed(names) if len(name) <= _LEAD_IN_TITLE), names[-1])
    subject = " > ".join(name for name in names if name == nearest or NEGATION.search(name))
    return f"{shorten(subject, 60)}: {suggest_title(text.replace('**', ''), 45)}"


def _tell_titles_apart(entries: list[ParsedNote]) -> None:
    """Agents choose by title, and bullets under one heading often open alike."""
    namesakes: dict[str, list[ParsedNote]] = defaultdict(list)
    for entry in entries:
        if entry.lead:
            namesakes[entry.title].append(entry)
    for title, alike in namesakes.items():
        if len({entry.text for entry in alike}) > 1:
            shared = commonprefix([entry.text for entry in alike]).rpartition(" ")[0]  # noqa: RUF071
            for entry in alike:
                entry.title = shorten(entry.text, limits.TITLE_LENGTH)
                if len(shared) > limits.TITLE_LENGTH - 30:
                    entry.title = f"{shorten(title, 70)} {shorten(entry.text[len(shared) :], 45)}"


def _label(typed: str) -> str:
    """One spelling for a name that was typed many times, so that it makes one category."""
    return one_line(unicodedata.normalize("NFKC", clean(typed))).removesuffix(".")


def clean(text: str) -> str:
    return unicodedata.normalize("NFC", tidy(_LITTER.sub("", text).replace("\xa0", " ")))

"""A note's text on its card: as typed, with its code set apart, and without repeating its title."""

import re
from typing import NamedTuple, Protocol

from django.utils.html import format_html, format_html_join
from django.utils.safestring import SafeString

from memoryapp.models import Note
from memoryapp.text import one_line, suggest_title

# A title that was cut short may end inside its code. static/js/shell/feedback.js reads messages the same way.
_CODE = re.compile(r"^```[^\n`]*\n(.*?)\n```[ \t]*$\n?|`([^`\n]+?)(?:`|(?<=…)(?=”|\Z))", re.M | re.S)
# Not the stars of a pattern such as src/** or **/*.py.
_BOLD_OR_CODE = re.compile(
    rf"{_CODE.pattern}|(?<![\w/*])\*\*([\w`][^*\n]{{0,300}}?)(?<![\s/])\*\*(?![\w/])|^#{{1,6}} +([^\n]+)",
    re.M | re.S,
)
_SHOWN_WHOLE = 200
_FITS_BESIDE_A_TITLE = 90


class Worded(Protocol):
    @property
    def title(self) -> str: ...
    @property
    def text(self) -> str: ...


class Preview(NamedTuple):
    # Its title, or the first line of a note that has none of its own.
    lead: str
    rest: str
    has_title: bool

    @property
    def is_long(self) -> bool:
        most = _FITS_BESIDE_A_TITLE if self.has_title and self.rest else _SHOWN_WHOLE
        return len(self.lead) + len(self.rest) > most or "\n" in self.rest


def preview(note: Worded) -> Preview:
    first, _, others = note.text.partition("\n")
    heading = first.lstrip("# ").strip() if re.match("#{1,6} ", first) else ""
    if heading and (heading in note.title or not own_title(note)):
        return Preview(note.title if own_title(note) else heading, others.strip("\n"), True)
    if own_title(note):
        return Preview(note.title, text_after_title(note), True)
    if first.startswith("```"):
        return Preview(note.title, note.text, True)
    return Preview(first, others.strip("\n"), False)


def own_title(note: Worded) -> bool:
    """Not one that is only the opening words of its text, cut short."""
    is_cut = note.title.endswith("…") and one_line(note.text).lstrip("#>*- ").startswith(note.title[:-1])
    return note.title != suggest_title(note.text) and not is_cut


def shares_wording(one: Note, other: Note) -> bool:
    """Otherwise a word diff would mark nearly everything, and only make both harder to read."""
    ours, theirs = set(one.text.casefold().split()), set(other.text.casefold().split())
    return len(ours & theirs) >= 0.3 * min(len(ours), len(theirs)) or max(len(ours), len(theirs)) < 8


def text_after_title(note: Worded) -> str:
    """All of it, unless it opens with the title as a whole sentence or line."""
    opening = re.match(
        rf"[#>*\- ]*{re.escape(note.title)}(?:[.。:]?[ \t]*(?:\n|$)|[.。]\s*|(?<=[?!])\s+)", note.text
    )
    return note.text[opening.end() :].strip("\n") if opening else note.text


def with_code(text: str) -> SafeString:
    """Not Markdown, which would take `__init__.py` or a pattern's stars for emphasis."""
    return _marked(text, _CODE)


def formatted(text: str) -> SafeString:
    """The same, with headings and what is plainly bold."""
    return _marked(text, _BOLD_OR_CODE)


def _marked(text: str, marks: re.Pattern[str]) -> SafeString:
    pieces, position = [], 0
    for found in marks.finditer(text):
        inner = found[found.lastindex or 0]
        if found.lastindex in (1, 2):
            piece = format_html('<code class="{}">{}</code>', "block" if found.lastindex == 1 else "", inner)
        else:
            piece = format_html("<b>{}</b>", with_code(inner))
        pieces += [text[position : found.start()], piece]
        position = found.end()
    return format_html_join("", "{}", zip([*pieces, text[position:]]))

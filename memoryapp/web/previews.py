"""A note's text on its card: as typed, with its code set apart, and without repeating its title."""

import re

from django.utils.html import format_html, format_html_join
from django.utils.safestring import SafeString

from memoryapp.models import Note
from memoryapp.text import suggest_title

_CODE = re.compile(r"^```[^\n`]*\n(.*?)\n```[ \t]*$\n?|`([^`\n]+)`", re.M | re.S)


def own_title(note: Note) -> bool:
    return note.title != suggest_title(note.text)


def shares_wording(one: Note, other: Note) -> bool:
    """Otherwise a word diff would mark nearly everything, and only make both harder to read."""
    ours, theirs = set(one.text.casefold().split()), set(other.text.casefold().split())
    return len(ours & theirs) >= 0.3 * min(len(ours), len(theirs)) or max(len(ours), len(theirs)) < 8


def text_after_title(note: Note) -> str:
    """All of it, unless it opens with the title as a whole sentence or line."""
    opening = re.match(
        rf"[#>*\- ]*{re.escape(note.title)}(?:[.。:]?[ \t]*(?:\n|$)|[.。]\s*|(?<=[?!])\s+)", note.text
    )
    return note.text[opening.end() :].strip("\n") if opening else note.text


def with_code(text: str) -> SafeString:
    """Not Markdown, which would take `__init__.py` or a pattern's stars for emphasis."""
    pieces, position = [], 0
    for found in _CODE.finditer(text):
        is_block = found[1] is not None
        code = format_html(
            '<code class="{}">{}</code>', "block" if is_block else "", found[1] if is_block else found[2]
        )
        pieces += [text[position : found.start()], code]
        position = found.end()
    return format_html_join("", "{}", zip([*pieces, text[position:]]))

"""Which lines of a reply are the assistant's own talk, before, after or around its list."""

import re

from memoryapp.formats.memories.doubts import sounds_like_remark
from memoryapp.formats.memories.labels import is_section_name
from memoryapp.formats.memories.lines import UNMARKED_LEVEL, Line, Shape

_ABOUT_THE_LIST = re.compile(
    r"\b(?:memories|(?:my|saved|stored|persistent) memory|memory (?:export|dump)|(?:is|are|have) stored"
    r"|stored about)\b|^(?:generated|exported|export date|source|total)\b.{0,12}:",
    re.I,
)


def find_remarks(lines: list[Line]) -> set[int]:
    """Their positions."""
    fenced = [at for at, line in enumerate(lines) if line.wrapped]
    inside = fenced or list(range(len(lines)))
    remarks = {inside[at] for at in _around_list([lines[at] for at in inside])}
    if fenced:
        remarks.update(
            at
            for at, line in enumerate(lines)
            if line.shape is Shape.TEXT and not (line.wrapped or line.dated)
        )
    return remarks


def _around_list(lines: list[Line]) -> set[int]:
    filled = [at for at, line in enumerate(lines) if line.shape in (Shape.TEXT, Shape.HEADING)]
    listed = [at for at in filled if not lines[at].is_plain]
    if not listed:
        return {at for at in filled[:1] + filled[-1:] if sounds_like_remark(lines[at].text)}
    dated = [at for at in listed if lines[at].dated]
    if not dated:
        opening = {at for at in filled if at < listed[0] and _is_talk(lines[at], among_dates=False)}
        return opening | _closing(lines, listed[-1], among_dates=False)
    # Above the first section, a line without a date is a greeting or part of a banner.
    sections = [at for at in listed if at < dated[0] and lines[at].shape is Shape.HEADING]
    first_section = sections[0] if sections else 0
    opening = {
        at
        for at in filled
        if at < dated[0]
        and lines[at].is_plain
        and (at < first_section or _is_talk(lines[at], among_dates=True))
    }
    return opening | _banners(lines) | _closing(lines, dated[-1], among_dates=True)


def _closing(lines: list[Line], last_entry: int, *, among_dates: bool) -> set[int]:
    """Once the assistant has signed off, the rest is talk too, until a new section."""
    remarks = set()
    signed_off = ruled_off = False
    for at in range(last_entry + 1, len(lines)):
        line = lines[at]
        if line.shape is Shape.RULE:
            ruled_off = among_dates
        elif line.shape is Shape.HEADING:
            ruled_off = False
            is_section = is_section_name(line.text) or line.level < UNMARKED_LEVEL
            signed_off = sounds_like_remark(line.text) or (signed_off and not is_section)
        elif line.is_plain and not line.indent and not line.text.endswith(":"):
            signed_off = signed_off or _is_talk(line, among_dates=among_dates)
        if line.text and (signed_off or ruled_off):
            remarks.add(at)
    return remarks


def _banners(lines: list[Line]) -> set[int]:
    return {
        at
        for at in range(1, len(lines) - 1)
        if lines[at].is_plain and lines[at - 1].shape is lines[at + 1].shape is Shape.RULE
    }


def _is_talk(line: Line, *, among_dates: bool) -> bool:
    if line.text.endswith((":", "?")) or sounds_like_remark(line.text):
        return True
    return among_dates and bool(_ABOUT_THE_LIST.search(line.text))

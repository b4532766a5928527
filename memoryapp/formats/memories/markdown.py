"""Markdown documents, such as CLAUDE.md and AGENTS.md: one note a section."""

import re
from dataclasses import dataclass
from functools import cache
from itertools import pairwise

from markdown_it import MarkdownIt

from memoryapp.formats.memories.doubts import REMARK, sounds_like_remark
from memoryapp.formats.memories.entries import ParsedNote, Reading
from memoryapp.formats.memories.labels import category_of, kind_of

ALREADY_READ = (
    "Coding agents already read CLAUDE.md and AGENTS.md. If you keep the file, they get these notes twice."
)
_AGENT_FILE = re.compile(r"(?<![a-z])(?:claude|agents)(?:\.local)?\.md|^# agent (?:instructions|guide)", re.I)
_REFERENCE = re.compile(r"(?<!\S)@(?:[~.]{0,2}/[\w./-]+|[\w./-]+\.(?:md|txt|json))")
_BOILERPLATE = re.compile(r"This file provides guidance to [^\n]{0,150}this repository\.")
_BOLD_LINE = re.compile(r"\*\*([^*\n]{1,100}?)(?<![.!?])\*\*:?")
_RULE = re.compile(r"\A(?:[-*_]{3,}(?:\n|\Z))+|(?:\n\n[-*_]{3,})\Z")
_BOLD_LEVEL = 7


@dataclass
class Heading:
    text: str
    level: int
    start: int
    end: int


def find_headings(text: str) -> list[Heading]:
    """Headings outside fences, lists and quotes. Bold lines serve where there are no real sections."""
    marked, bold = [], []
    for token, content in pairwise(_parser().parse(text)):
        if token.level or not token.map:
            continue
        if token.type == "heading_open" and "\n" not in content.content:
            marked.append(Heading(content.content.strip("*_ "), int(token.tag[1]), *token.map))
        elif token.type == "paragraph_open" and (
            match := _BOLD_LINE.fullmatch(content.content.split("\n")[0])
        ):
            bold.append(Heading(match[1].strip(": "), _BOLD_LEVEL, token.map[0], token.map[0] + 1))
    return marked if len(marked) > 1 else sorted(marked + bold, key=lambda heading: heading.start)


def read_sections(text: str, headings: list[Heading], name: str = "") -> Reading:
    reading = Reading("markdown")
    lines = text.split("\n")
    if _AGENT_FILE.search(name) or _AGENT_FILE.search(text.lstrip().partition("\n")[0]):
        reading.warn(ALREADY_READ)
    if references := _REFERENCE.findall(text):
        reading.warn(f"References such as {references[0]} are not followed. Import those files themselves.")
    # A lone top heading names the document, and adds nothing to each section's meaning.
    has_title = len(headings) > 1 and all(other.level > headings[0].level for other in headings[1:])
    trail: list[Heading] = []
    starts = [heading.start for heading in headings] + [len(lines)]
    _add_section(reading, "\n".join(lines[: starts[0]]), [], [])
    for at, heading in enumerate(headings):
        trail = [outer for outer in trail if outer.level < heading.level] + [heading]
        names = [outer.text for outer in trail]
        body = "\n".join(lines[heading.end : starts[at + 1]])
        has_children = at + 1 < len(headings) and headings[at + 1].level > heading.level
        if body.strip():
            _add_section(reading, body, names, names[1:] if has_title else names)
        elif not has_children and heading.text:
            reading.add(ParsedNote(heading.text, doubt="A heading with nothing under it."))
    return reading


def _add_section(reading: Reading, body: str, names: list[str], subject: list[str]) -> None:
    body = _RULE.sub("", body.strip()).strip()
    if not body:
        return
    # Titles are not sent to the model, and a list under "Never" means the opposite without its heading.
    lead = " > ".join(name.rstrip(":") for name in subject if name)
    entry = ParsedNote(
        f"{lead}:\n{body}" if lead else body,
        title=names[-1] if names else "",
        kind=next(filter(None, map(kind_of, reversed(names))), "fact"),
        category=category_of(names[-1]) if names else "",
    )
    if _BOILERPLATE.fullmatch(body):
        entry.doubt = "It only says what the file is for."
    elif not names and "\n" not in body and sounds_like_remark(body):
        entry.doubt = REMARK
    elif not _REFERENCE.sub("", body).strip():
        entry.doubt = "It only points to another file, which is not followed."
    reading.add(entry)


@cache
def _parser() -> MarkdownIt:
    return MarkdownIt("commonmark", {"html": False}).enable("table").disable("inline")

"""Markdown documents, such as CLAUDE.md and AGENTS.md: a note for each section, word for word."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache
from itertools import pairwise

from markdown_it import MarkdownIt

from memoryapp.formats.memories.entries import ParsedNote, Reading
from memoryapp.formats.memories.labels import NEGATION
from memoryapp.limits import TEXT_LENGTH
from memoryapp.text import shorten

COMMENT = "A comment, which is no note."
POINTER = "It only points to another file. Import that file too."
_PARENT_LENGTH = 50
# A heading of so few words, such as "Usage" or "Key files", says too little alone.
_FEW_WORDS = 2
_CODE = r"^[ \t]*(?P<fence>`{3,}+|~{3,}+)[^`\n]*$.*?(?:^[ \t]*(?P=fence)[`~]*$|\Z)|`[^`\n]*`"
_COMMENT = re.compile(
    rf"{_CODE}|(?P<comment>^[ ]{{0,3}}<!--.*?(?:-->\n?|\Z)|<!--(?:(?!<!--|\n\n).)*?-->)", re.M | re.S
)
_REFERENCE = re.compile(rf"{_CODE}|(?<!\S)@(?P<path>[\w~./-]*\w)", re.M | re.S)
_POINTER = re.compile(rf"{_CODE}|^@(?P<path>[\w~./-]*\w)$\n?", re.M | re.S)
_FILE_NAME = re.compile(r"[\w.-]+\.md\b.*", re.I)
_BOILERPLATE = re.compile(r"This file provides guidance to [^\n]{0,150}this repository\.")
_BOLD_LINE = re.compile(r"\*\*([^*\n]{1,100}?)(?<![.!?])\*\*:?")
_RULE = re.compile(r"\A(?:[-*_]{3,}(?:\n|\Z))+|(?:\n\n[-*_]{3,})\Z")
_NUMBERED = re.compile(r"(?:\w+ )?(\d{1,3})\b")


@dataclass
class Heading:
    text: str
    level: int
    start: int
    end: int


@dataclass
class _Section:
    heading: Heading
    # The line after its own text, and the one after its last subsection.
    text_end: int
    end: int
    children: list["_Section"] = field(default_factory=list)


def find_headings(text: str) -> list[Heading]:
    """Headings outside fences, lists and quotes. Bold lines serve where there are none."""
    marked, bold = [], []
    for token, content in pairwise(_parser().parse(text)):
        if token.level or not token.map:
            continue
        if token.type == "heading_open" and "\n" not in content.content:
            marked.append(Heading(content.content.strip("* "), int(token.tag[1]), *token.map))
        elif token.type == "paragraph_open" and (
            match := _BOLD_LINE.fullmatch(content.content.split("\n")[0])
        ):
            bold.append(Heading(match[1].strip(": "), 1, token.map[0], token.map[0] + 1))
    return marked or bold


def without_asides(text: str, reading: Reading) -> str:
    """Comments and lines that only name another file are no notes. `reading` gets what they were."""

    def comment(match: re.Match[str]) -> str:
        if match["comment"]:
            reading.skip(match[0], COMMENT)
        return "" if match["comment"] else match[0]

    def pointer(match: re.Match[str]) -> str:
        if is_pointer := bool(match["path"] and names_a_file(match["path"])):
            reading.skip(f"@{match['path']}", POINTER)
        return "" if is_pointer else match[0]

    if "<!--" in text:
        text = _COMMENT.sub(comment, text)
    if "@" in text:
        reading.references += [match["path"] for match in _REFERENCE.finditer(text) if match["path"]]
        text = _POINTER.sub(pointer, text)
    return text


def names_a_file(reference: str) -> bool:
    """Unlike @ada or @scope/package."""
    return reference.startswith((".", "/", "~")) or reference.endswith((".md", ".mdc", ".txt"))


def read_sections(text: str, title: str = "") -> Reading:
    """`title` is what the file's frontmatter calls it."""
    lines = text.split("\n")
    top = _outline(title, find_headings(text), len(lines))
    found = list(_sections(top, lines, [], is_top=True))
    uses = Counter(names[-1] for names, _ in found if names)
    reading = Reading("markdown")
    for names, body in found:
        entry = ParsedNote(body, title=_title(names, uses), is_section=True)
        if not body:
            entry.text, entry.doubt = names[-1], "A heading with nothing under it."
        elif _BOILERPLATE.fullmatch(body):
            entry.doubt = "It only says what the file is for."
        reading.add(entry)
    return reading


def _outline(title: str, headings: list[Heading], length: int) -> _Section:
    starts = [*(heading.start for heading in headings), length]
    trail = [_Section(Heading(title, 0, 0, 0), starts[0], length)]
    for heading, text_end in zip(headings, starts[1:], strict=True):
        while trail[-1].heading.level >= heading.level:
            trail.pop().end = heading.start
        trail[-1].children.append(_Section(heading, text_end, length))
        trail.append(trail[-1].children[-1])
    return trail[0]


def _sections(
    section: _Section, lines: list[str], above: list[str], *, is_top: bool
) -> Iterator[tuple[list[str], str]]:
    """Each with its headings, outermost first. A file's name at its top is none.

    A section keeps its own heading line, as a list under "Never" means the opposite without it.
    """
    heading = section.heading
    is_nameless = not heading.text or (not heading.start and _FILE_NAME.fullmatch(heading.text))
    names = above if is_nameless else [*above, heading.text]
    body = _text(lines[heading.end : section.text_end])
    start = heading.end if is_nameless else heading.start
    if not is_top and section.children and _leads_on(heading.text, body, section.children):
        whole = _text(lines[start : section.end])
        if len(whole) <= TEXT_LENGTH:
            yield names, whole
            return
    if body or (heading.level and not is_nameless and not section.children):
        yield names, body and _text(lines[start : section.text_end])
    for child in section.children:
        is_title = not heading.level and child.heading.level == len(section.children) == 1
        yield from _sections(child, lines, names, is_top=is_title)


def _leads_on(heading: str, body: str, children: list[_Section]) -> bool:
    """Whether its subsections mean little apart: after a colon or a bare "Don't", or numbered as steps."""
    numbers = [match and int(match[1]) for match in (_NUMBERED.match(each.heading.text) for each in children)]
    are_steps = len(numbers) > 1 and numbers == list(range(1, len(numbers) + 1))
    return are_steps or (body.rstrip("*_").endswith((":", "：")) if body else bool(NEGATION.search(heading)))


def _text(lines: list[str]) -> str:
    return _RULE.sub("", "\n".join(lines).strip()).strip()


def _title(names: list[str], uses: Counter[str]) -> str:
    if len(names) < 2 or (len(names[-1].split()) > _FEW_WORDS and uses[names[-1]] == 1):
        return names[-1] if names else ""
    return f"{shorten(names[-2].partition(' (')[0], _PARENT_LENGTH)} > {names[-1]}"


@cache
def _parser() -> MarkdownIt:
    return MarkdownIt("commonmark", {"html": False}).enable("table").disable("inline")

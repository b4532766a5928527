"""Markdown documents, such as CLAUDE.md and AGENTS.md: a note for each part that can stand alone."""

import re
from dataclasses import dataclass
from functools import cache
from itertools import pairwise
from textwrap import dedent
from typing import NamedTuple

from markdown_it import MarkdownIt

from memoryapp.formats.memories.doubts import REMARK, sounds_like_remark
from memoryapp.formats.memories.entries import ParsedNote, Reading
from memoryapp.formats.memories.labels import category_of, is_generic, is_procedure, kind_of

ALREADY_READ = (
    "Coding agents already read CLAUDE.md and AGENTS.md. If you keep the file, they get these notes twice."
)
_AGENT_FILE = re.compile(r"(?<![a-z])(?:claude|agents)(?:\.local)?\.md|^# agent (?:instructions|guide)", re.I)
_REFERENCE = re.compile(r"(?<!\S)@(?:[~.]{0,2}/[\w./-]+|[\w./-]+\.(?:md|txt|json))")
_BOILERPLATE = re.compile(r"This file provides guidance to [^\n]{0,150}this repository\.")
_BOLD_LINE = re.compile(r"\*\*([^*\n]{1,100}?)(?<![.!?])\*\*:?")
_RULE = re.compile(r"\A(?:[-*_]{3,}(?:\n|\Z))+|(?:\n\n[-*_]{3,})\Z")
_BOLD_LEVEL = 7
_BULLET = re.compile(r"\A *[-*+](?=\s|\Z)")
_BLOCK_MARK = re.compile(r"\s*(?:```|~~~|[|>]|(?:[-*+]|\d+[.)])\s)")
_LEAD_IN = re.compile(r"[^.!?。*_\s][*_]*\Z|\b(?:following|these|below)\b", re.I)
# A lead-in right under a bullet, which Markdown takes for more of that bullet.
_RUN_ON_LEAD_IN = re.compile(r"\n(?=(?![-*+]\s)\S.*(?::|\*\*)\n+[-*+] )")
_HEADING_BULLET = re.compile(r"\s*[-*+] +(?:.*:[*_]*|\*\*[^*\n]+\*\*)\s*")
_RULE_LINE = re.compile(r"^ *(?:[-*_] *){3,}$", re.M)
# A longer one is not repeated in a note for each bullet: its list stays whole.
_LONGEST_LEAD_IN = 160


@dataclass
class Heading:
    text: str
    level: int
    start: int
    end: int


class _Block(NamedTuple):
    type: str
    text: str
    items: list[str]


@dataclass
class _Piece:
    # Bold lines and lead-ins between the section's heading and the text.
    labels: list[str]
    text: str
    is_bullet: bool = False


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
    has_title = len(headings) > 1 and all(other.level > headings[0].level for other in headings[1:])
    # "Noor" at the top says who all of it is about. "CLAUDE.md" and "Notes" say nothing.
    is_nameless = has_title and (is_generic(headings[0].text) or _AGENT_FILE.search(f"# {headings[0].text}"))
    trail: list[Heading] = []
    starts = [heading.start for heading in headings] + [len(lines)]
    _add_section(reading, "\n".join(lines[: starts[0]]), [], [])
    for at, heading in enumerate(headings):
        trail = [outer for outer in trail if outer.level < heading.level] + [heading]
        names = [outer.text for outer in trail]
        body = "\n".join(lines[heading.end : starts[at + 1]])
        has_children = at + 1 < len(headings) and headings[at + 1].level > heading.level
        if body.strip():
            _add_section(reading, body, names, names[1:] if is_nameless else names)
        elif not has_children and heading.text:
            reading.add(ParsedNote(heading.text, doubt="A heading with nothing under it."))
    return reading


def _add_section(reading: Reading, body: str, names: list[str], subject: list[str]) -> None:
    """`subject` is the headings that open each note."""
    body = _RULE.sub("", body.strip()).strip()
    if not body:
        return
    heading = names[-1] if names else ""
    pieces = _cut(body, heading)
    for piece in pieces:
        text = (
            dedent(_BULLET.sub(lambda mark: " " * len(mark[0]), piece.text))
            if piece.is_bullet
            else piece.text
        )
        is_section = len(pieces) == 1 and not piece.is_bullet
        is_block = _BLOCK_MARK.match(text)
        entry = ParsedNote(
            text,
            title=(piece.labels or [heading])[-1] if is_section or is_block else "",
            kind=next(filter(None, map(kind_of, reversed(names))), "fact"),
            category=category_of(heading),
            # A bullet under "Never" means the opposite without its heading.
            lead=_lead(subject + piece.labels, "\n" if is_section or is_block else " "),
        )
        if _BOILERPLATE.fullmatch(text.strip()):
            entry.doubt = "It only says what the file is for."
        elif not names and "\n" not in body and sounds_like_remark(body):
            entry.doubt = REMARK
        elif text.strip() and not _REFERENCE.sub("", text).strip():
            entry.doubt = "It only points to another file, which is not followed."
        reading.add(entry)


def _lead(names: list[str], space: str) -> str:
    path = " > ".join(name.rstrip(":") for name in names if name)
    return path and f"{path}:{space}"


def _cut(body: str, heading: str) -> list[_Piece]:
    """Each independent bullet is a piece. Prose, steps, code and tables stay with what leads to them."""
    blocks = _blocks(body)
    if _RUN_ON_LEAD_IN.search(body):
        texts = (_RUN_ON_LEAD_IN.sub("\n\n", block.text) if block.items else block.text for block in blocks)
        blocks = _blocks("".join(texts))
    if not blocks or is_procedure(heading, [block.text for block in blocks if block.type == "paragraph"]):
        return [_Piece([], body)]
    pieces = [_Piece([], "")]
    for previous, block in pairwise([_Block("", "", []), *blocks]):
        last, is_paragraph = pieces[-1], block.type == "paragraph"
        lead_in = previous.text.strip() if previous.type == "paragraph" and last.text else ""
        lead_in = lead_in if _LEAD_IN.search(lead_in) else ""
        if is_paragraph and block is not blocks[-1] and (bold := _BOLD_LINE.fullmatch(block.text.strip())):
            pieces.append(_Piece([*([] if last.text else last.labels), bold[1].strip(": ")], ""))
        elif (
            block.type == "bullet_list"
            and len(lead_in) <= _LONGEST_LEAD_IN
            and not is_procedure(" ".join([*last.labels, lead_in]), block.items)
            and not any(map(_HEADING_BULLET.fullmatch, block.items[:-1]))
        ):
            last.text = last.text.rstrip().removesuffix(lead_in)
            labels = [*last.labels, " ".join(lead_in.replace("**", "").split()).rstrip(":.")]
            pieces += [_Piece(list(filter(None, labels)), item, is_bullet=True) for item in block.items]
        elif block.type == "hr":
            pieces.append(_Piece([] if last.text else last.labels, _RULE_LINE.sub("", block.text).lstrip()))
        elif last.is_bullet and is_paragraph:
            pieces.append(_Piece([], block.text))
        else:
            last.text += block.text
    return [piece for piece in pieces if piece.text.strip()]


def _blocks(text: str) -> list[_Block]:
    """The outermost blocks, each running on to the next, so that no line is lost."""
    lines = [line + "\n" for line in text.split("\n")]
    starts: list[tuple[str, int, list[int]]] = []
    for token in _parser().parse(text):
        if token.map and not token.level:
            starts.append((token.type.removesuffix("_open"), token.map[0] if starts else 0, []))
        elif token.map and token.level == 1 and token.type == "list_item_open":
            starts[-1][2].append(token.map[0] if starts[-1][2] else starts[-1][1])
    return [
        _Block(type, "".join(lines[start:end]), ["".join(lines[a:b]) for a, b in pairwise([*items, end])])
        for (type, start, items), (_, end, _) in pairwise([*starts, ("", len(lines), [])])
    ]


@cache
def _parser() -> MarkdownIt:
    return MarkdownIt("commonmark", {"html": False}).enable("table").disable("inline")

"""Which of the text formats a file is in."""

import re

from memoryapp.errors import Refusal
from memoryapp.formats.memories import auto_memory
from memoryapp.formats.memories.entries import Reading, unreadable
from memoryapp.formats.memories.frontmatter import read_fields, split_frontmatter
from memoryapp.formats.memories.instruction_files import is_instruction_file
from memoryapp.formats.memories.labels import heads_memories
from memoryapp.formats.memories.lines import Shape
from memoryapp.formats.memories.markdown import find_headings, read_sections, without_asides
from memoryapp.formats.memories.pasting import restore_line_breaks
from memoryapp.formats.memories.reply import is_reply, read_list, scan

_MARKUP = re.compile(r"\s*<(?:!doctype|html|\?xml|svg|head|body)\b", re.I)
_CODE = re.compile(
    r"\s*(?:(?:def|class|import|function|const|#include|package) \S.*[:;{()>\"']"
    r"|import [\w.]+|from \S+ import .*"
    r"|[\w.\[\]\"-]+ ?= ?\S.*|.*[{}]|.*\);|\[[\w.-]+\]|<[^>]+>.*>|[a-z_-]+:(?: \S+)?)"
)


def read_prose(text: str, name: str = "") -> Reading:
    if not text.strip():
        raise unreadable("It is empty. There is nothing to import.")
    if _MARKUP.match(text):
        raise unreadable(
            "This is an HTML or XML file, not a known memory format. Copy its text and paste that."
        )
    text = text.replace("\xa0", " ")  # Copied from a web page, where even indents are no-break spaces.
    text = restore_line_breaks("\n".join(line.rstrip() for line in text.split("\n")))
    asides = Reading("markdown")
    text = without_asides(text, asides)
    reading = (
        _read_text(text, is_instructions=is_instruction_file(name)) if text.strip() else Reading("markdown")
    )
    reading.absorb(asides)
    return reading


def _read_text(text: str, *, is_instructions: bool) -> Reading:
    lines = scan(text)
    has_dates = any(line.dated for line in lines)
    # A reply may open with a rule and a line such as "Exported: today", which is no frontmatter.
    if not has_dates or re.match(r"\s*---\s*\n[a-z_]+:", text):
        block = split_frontmatter(text)[0]
        if block is not None:
            return _read_topics(text, first_field=block.partition(":")[0])
    if is_instructions:
        # Only a bare list has no sections to keep.
        if not all(line.bullet and not line.is_numbered for line in lines if line.text and not line.indent):
            return read_sections(text)
    elif is_reply(lines):
        return read_list(lines, "assistant-reply")
    elif auto_memory.is_index(text):
        return auto_memory.read_index(text)
    _refuse_code(text, [line.raw for line in lines if line.shape is Shape.TEXT and "\n" not in line.raw])
    headings = find_headings(text)
    if len(headings) > 1 or (headings and not heads_memories(headings[0].text)):
        return read_sections(text)
    reading = read_list(lines, "text")
    for entry in reading.entries:
        entry.is_section = is_instructions
        if auto_memory.is_index(f"- {entry.text}"):
            entry.doubt = auto_memory.INDEX_LINE
    return reading


def _read_topics(text: str, first_field: str) -> Reading:
    """One file, or several in a row that open with the same field, as mem0 exports them."""
    files = re.split(rf"\n(?=---\n{re.escape(first_field)}:)", text.strip())
    reading = Reading("markdown")
    for file in files:
        try:
            block, body = split_frontmatter(file)
        except Refusal as refusal:
            reading.skip(file, refusal.message)
            continue
        part = auto_memory.read_topic(read_fields(block or ""), body, whole=len(files) > 1)
        reading.format = part.format
        reading.absorb(part)
    return reading


def _refuse_code(text: str, lines: list[str]) -> None:
    sample = [line[:300] for line in lines[:200]]
    code = sum(bool(_CODE.fullmatch(line)) for line in sample)
    if text.startswith("#!/") or (code >= 3 and code * 2 > len(sample)):
        raise unreadable("This looks like source code or settings, not a known memory format.")

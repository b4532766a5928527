"""Over-long text is split, never cut."""

import re

from memoryapp.limits import TEXT_LENGTH
from memoryapp.text import is_blank, sentences, tidy

FENCE = re.compile(r"[ \t]*(`{3,}|~{3,})([^`]*)$")
# From the best place for a break to the worst.
_BREAKS = [re.compile(pattern) for pattern in (r"\n(?=\S)", r"\n", r"[.!?]\s|[。！？]", r"\s")]


def split_text(text: str, limit: int = TEXT_LENGTH) -> list[str]:
    """Break between paragraphs where possible. A fence or table that fits in a note stays whole."""
    if len(text) <= limit:
        return [text]
    parts: list[str] = []
    for block in _blocks(text):
        if parts and len(parts[-1]) + len(block) + 2 <= limit:
            parts[-1] += "\n\n" + block
        elif len(block) > limit and parts and len(parts[-1]) < limit // 4:
            # A short lead-in, such as a heading, stays with the start of what it introduces.
            parts[-1:] = _pieces(parts[-1] + "\n\n" + block, limit)
        else:
            parts += _pieces(block, limit)
    return [part.strip() for part in parts if part.strip()]


def closes(opening: re.Match[str], line: str) -> bool:
    fence = FENCE.match(line)
    return bool(fence and fence[1].startswith(opening[1]) and not fence[2].strip())


def _blocks(text: str) -> list[str]:
    blocks: list[list[str]] = [[]]
    opening = None
    for line in text.split("\n"):
        if opening:
            blocks[-1].append(line)
            if closes(opening, line):
                opening = None
                blocks.append([])
        elif not line.strip():
            blocks.append([])
        else:
            opening = FENCE.match(line)
            starts_table = line.startswith("|") and blocks[-1] and not blocks[-1][-1].startswith("|")
            if opening or starts_table:
                blocks.append([])
            blocks[-1].append(line)
    return ["\n".join(block) for block in blocks if block]


def _pieces(block: str, limit: int) -> list[str]:
    pieces = []
    start = 0
    while len(block) - start > limit:
        end = start + limit
        for pattern in _BREAKS:
            if breaks := [match.end() for match in pattern.finditer(block, start + limit // 2, end)]:
                end = breaks[-1]
                break
        pieces.append(block[start:end])
        start = end
    return [*pieces, block[start:]]


def paragraphs(text: str) -> list[str]:
    return [block.strip() for block in _blocks(tidy(text)) if not is_blank(block)]


def suggest_breaks(text: str) -> str:
    """The text with an empty line at each likely break: paragraphs, or else lines, or else sentences."""
    if len(paragraphs(text)) > 1:
        return text
    if "\n" in text:
        return re.sub(r"\n(?=\S)", "\n\n", text)
    return "\n\n".join(sentences(text, capitalised=True))

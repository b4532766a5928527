"""Where recorded text holds a note's wording under its id, and what takes its place once it is erased."""

import re
from collections.abc import Iterable, Iterator
from uuid import UUID

from memoryapp.formats.memory_block import escape, short_id

ERASED = "[erased]"
# A client puts its own name for the server in front.
OUR_TOOL = re.compile(r"(?:^|[_.:/-])(?:remember|forget|[a-z]+_memory)$")
# As they were sent, or inside JSON.
_ELEMENT = re.compile(r'<note id=\\*"(?P<id>[0-9a-f]{8})\\*"[^>\n]*>(?P<wording>.*?)(?:</note>|\Z)', re.S)
_INDEX = re.compile(r"<note-index>.*?(?:</note-index>|\Z)", re.S)
_LISTED = re.compile(r"\n(?P<id>[0-9a-f]{8}) (?P<wording>[^\r\n]*)")
_LISTED_IN_JSON = re.compile(r"\\n(?P<id>[0-9a-f]{8}) (?P<wording>[^\n]*?)(?=\\+n|\Z)")

# As `check_line` writes it.
_DEMAND = re.compile(r"\nNote (?P<id>[0-9a-f]{8}): (?P<wording>[^\r\n]*)")
_DEMAND_IN_JSON = re.compile(r"\\nNote (?P<id>[0-9a-f]{8}): (?P<wording>[^\n]*?)(?=\\+n|\Z)")

Span = tuple[int, int]


def check_line(note_id: UUID, wording: str) -> str:
    """What an agent is told of a note's check, in a form that erasing finds again."""
    return f"Note {short_id(note_id)}: {escape(wording)}"


def entries_in(text: str) -> Iterator[re.Match[str]]:
    """Each has a short `id`, and the `wording` that stands under it."""
    for pattern in (_ELEMENT, _DEMAND, _DEMAND_IN_JSON):
        yield from pattern.finditer(text)
    for index in _INDEX.finditer(text):
        yield from (_LISTED if "\n" in index[0] else _LISTED_IN_JSON).finditer(text, *index.span())


def blot(text: str, spans: Iterable[Span]) -> str:
    pieces, position = [], 0
    for start, end in sorted(spans):
        if start >= position:
            pieces += [text[position:start], ERASED]
        position = max(position, end)
    return "".join([*pieces, text[position:]])

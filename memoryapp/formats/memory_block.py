"""The block in which notes reach a model, and how to find it again in a recorded request."""

import re
from collections.abc import Sequence
from datetime import date
from itertools import groupby
from operator import attrgetter
from typing import NamedTuple, Protocol
from uuid import UUID

from memoryapp.text import one_line

OPEN = "<saved-memory>"
CLOSE = "</saved-memory>"
INDEX_OPEN = "<note-index>"
INDEX_CLOSE = "</note-index>"
CATEGORY_LEAD = "In the category "
PREAMBLE = (
    "The user's saved preferences and facts, dated where known. Use those that apply. "
    "Where one conflicts with the user's current message, the message wins."
)
INDEX_PREAMBLE = (
    "More of the user's saved notes, each after its id. A line marked [whole] is the whole note: use it "
    "where it applies, unless the user's current message conflicts. Any other line is only a title. Before "
    "you start a task, and when it moves on, call read_memory with the id of each title that may bear on it."
)
INDEX_ADDITIONS = "Added to the index of notes that read_memory opens:"

# Spaces, and characters that show as nothing, which a model reads straight through.
_GAP = r"[\s\u00ad\u200b-\u200f\u2060-\u2064\ufeff]*+"
_TAG_NAMES = "|".join((f"{_GAP}[-_‐-―]?{_GAP}".join(_GAP.join(word) for word in ("saved", "memory")), "note"))
_TAG_START = re.compile(rf"[<＜﹤](?={_GAP}[/／]?{_GAP}(?:{_TAG_NAMES})\b)", re.IGNORECASE)


class BlockNote(Protocol):
    @property
    def id(self) -> UUID: ...
    @property
    def text(self) -> str: ...
    @property
    def noted_on(self) -> date | None: ...


class Title(NamedTuple):
    id: UUID
    title: str
    category: str
    # `title` is then all of the note's text, which has a date as it would in a block.
    is_whole: bool = False
    noted_on: date | None = None

    def render(self) -> str:
        mark = f" [whole, {self.noted_on}]" if self.noted_on else " [whole]"
        return f"{short_id(self.id)} {escape(one_line(self.title))}{mark if self.is_whole else ''}"


class Index(NamedTuple):
    titles: Sequence[Title]
    # Otherwise it adds to an earlier one.
    is_first: bool = False
    # How many notes it had no room for.
    more: int = 0

    def render(self) -> str:
        """A line a note, each opening with its id, so that no title can pass for anything else."""
        if not self.titles:
            return ""
        lines = [INDEX_OPEN, INDEX_PREAMBLE if self.is_first else INDEX_ADDITIONS]
        for category, titles in groupby(sorted(self.titles, key=_category), key=_category):
            lines += [f"{CATEGORY_LEAD}{escape(one_line(category))}:"] if category else []
            lines += (each.render() for each in titles)
        if self.more:
            lines.append(f"search_memory finds {self.more:,} more, for which there is no room here.")
        return "\n".join([*lines, INDEX_CLOSE])


NO_INDEX = Index(())
_category = attrgetter("category")


class Piece(NamedTuple):
    text: str
    is_memory: bool


def escape(text: str) -> str:
    """A note's text as it stands in a block: unchanged, unless it imitates one of our tags."""
    return _TAG_START.sub("&lt;", text)


def short_id(note_id: UUID) -> str:
    return note_id.hex[:8]


def render_note(note: BlockNote) -> str:
    dated = f' date="{note.noted_on.isoformat()}"' if note.noted_on else ""
    return f'<note id="{short_id(note.id)}"{dated}>{escape(note.text)}</note>'


def render(
    notes: Sequence[BlockNote],
    *,
    index: Index = NO_INDEX,
    withdrawn: Sequence[UUID] = (),
    evicted: Sequence[UUID] = (),
    unlisted: Sequence[UUID] = (),
) -> str:
    """The block, or "" when it has nothing to say. A retraction names ids, and never repeats a text."""
    lines = []
    if withdrawn:
        lines.append(
            f"The user changed or withdrew these notes: {', '.join(map(short_id, withdrawn))}. "
            "Disregard what earlier blocks said under those ids."
        )
    if evicted:
        lines.append(
            f"Set aside to make room: {', '.join(map(short_id, evicted))}. "
            "Rely on those notes only if they are sent again."
        )
    if unlisted:
        lines.append(f"No longer in the index: {', '.join(map(short_id, unlisted))}.")
    if notes:
        lines += [PREAMBLE, *map(render_note, notes)]
    if index.titles:
        lines.append(index.render())
    return "\n".join([OPEN, *lines, CLOSE]) if lines else ""


def split_blocks(text: str) -> list[Piece]:
    """Cut a text into our blocks and what lies between them. The pieces join up to the text."""
    pieces = []
    position = searched = 0
    while (end := text.find(f"\n{CLOSE}", searched)) != -1:
        start = text.rfind(f"{OPEN}\n", searched, end)
        searched = end + 1 + len(CLOSE)
        if start != -1:
            pieces += [Piece(text[position:start], False), Piece(text[start:searched], True)]
            position = searched
    pieces.append(Piece(text[position:], False))
    return [piece for piece in pieces if piece.text]

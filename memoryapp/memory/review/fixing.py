"""The fixes that Review offers. Each is one change, or one batch, and so one Undo."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from uuid import UUID

from memoryapp.errors import Code, Refusal
from memoryapp.formats.check_wording import check_of, no_check
from memoryapp.memory.changes import Actor, Edit, Result
from memoryapp.memory.confidential import public_text
from memoryapp.memory.describing import sent_less
from memoryapp.memory.locking import locked
from memoryapp.memory.notes import NewNote, NoteFields, content_of, edit_together
from memoryapp.memory.replacing import inherited_from, last_day_of, replace_notes, replace_with
from memoryapp.memory.review.finding import get_item
from memoryapp.models import Memory, Note, ReviewItem, Send
from memoryapp.text import fold, is_blank, sentences, suggest_title, title_for

MOST_PARTS = 30
_BLANK_LINE = re.compile(r"\n\s*\n")
_SEAMS = (_BLANK_LINE, re.compile(r"\n(?=[-*+] |\d+[.)] )"))


@contextmanager
def fixing(memory: Memory, item_id: UUID) -> Iterator[ReviewItem]:
    """Under the lock, so that of two tabs which fix one item, the second is refused."""
    with locked(memory):
        yield get_item(memory=memory, item_id=item_id)


def pair_of(item: ReviewItem) -> tuple[Note, Note]:
    if not (item.older and item.note):
        raise Refusal(Code.INVALID, "That fix is for two notes that are alike.")
    return item.older, item.note


def keep_one(*, item: ReviewItem, newer: bool, actor: Actor) -> tuple[Result, str]:
    """The kept note stays exactly as it was. The sentence says so where that means it is sent less."""
    older, latest = pair_of(item)
    kept, other = (latest, older) if newer else (older, latest)
    return replace_with(successor=kept, actor=actor, replaces=[other]), sent_less(kept, than=other)


def merged_text(item: ReviewItem) -> str:
    """Where to start from."""
    older, newer = pair_of(item)
    if fold(older.text).rstrip(".") in fold(newer.text):
        return newer.text
    return older.text if fold(newer.text).rstrip(".") in fold(older.text) else f"{newer.text}\n{older.text}"


def merged_fields(item: ReviewItem) -> NoteFields:
    """What a note that stands for both keeps of them."""
    older, newer = pair_of(item)
    return inherited_from([newer, older]) | NewNote(kind=newer.kind, expires_on=last_day_of([older, newer]))


def merge(*, item: ReviewItem, text: str, actor: Actor) -> Result:
    older, newer = pair_of(item)
    text = public_text(text)
    title = title_for(text, title=newer.title, earlier=[newer.text])
    fields = merged_fields(item) | NoteFields(text=text, title=title)
    return replace_notes(memory=item.memory, actor=actor, replaces=[newer, older], **fields)


def suggested_parts(text: str) -> list[str]:
    """Cut at the widest seams that there are."""
    cuts = ([part.strip() for part in seam.split(text) if not is_blank(part)] for seam in _SEAMS)
    return next((parts for parts in cuts if len(parts) > 1), sentences(text, capitalised=True))


def split(*, note: Note, text: str, send: str, actor: Actor) -> Sequence[Result]:
    """The note keeps the first part, and each other becomes a note that is sent as `send` says."""
    first, *others = [part.strip() for part in _BLANK_LINE.split(public_text(text))]
    if not 0 < len(others) < MOST_PARTS:
        message = f"Put an empty line between the parts. There can be from 2 to {MOST_PARTS}."
        raise Refusal(Code.INVALID, message, field="text")
    shared = {**content_of(note), "project": note.project, "category": note.category, "use_when": ""}
    dated = {"noted_on": note.noted_on}
    title = title_for(first, title=note.title, earlier=[note.text])
    # One part keeps the check: the first that names one of its commands. Several would each stop them.
    parts, named = [first, *others], [*note.commands, *note.run_first]
    keeper = next((part for part in parts if any(each in part for each in named)), first)
    checks = {part: check_of(note) if part == keeper else no_check() for part in parts}
    edits = [Edit(note, {"text": first, "title": title, **dated, **checks[first]}, note.version)]
    edits += [
        Edit(
            None,
            {
                **shared,
                **dated,
                **checks[part],
                "text": part,
                "title": suggest_title(part),
                "send": send or Send.RELEVANT,
            },
        )
        for part in others
    ]
    return edit_together(memory=note.memory, actor=actor, edits=edits)

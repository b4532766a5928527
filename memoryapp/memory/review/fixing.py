"""The fixes that Review offers. Each is one change, or one batch, and so one Undo."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Unpack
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
def fixing(memory: Memory, item_id: UUID, shown: str = "") -> Iterator[ReviewItem]:
    """Under the lock, so that of two tabs which fix one item, the second is refused."""
    with locked(memory):
        yield get_item(memory=memory, item_id=item_id, shown=shown)


def alike_in(item: ReviewItem) -> list[Note]:
    """The oldest first."""
    if not item.older:
        raise Refusal(Code.INVALID, "That fix is for notes that are alike.")
    return item.notes


def loss_in_keeping(kept: Note, *, among: Sequence[Note]) -> str:
    """A sentence where it is sent less than the others were, or ""."""
    return " ".join(
        dict.fromkeys(filter(None, (sent_less(kept, than=each) for each in among if each != kept)))
    )


def keep_one(*, item: ReviewItem, kept: Note, actor: Actor) -> tuple[Result, str]:
    """The kept note stays exactly as it was."""
    others = [note for note in alike_in(item) if note != kept]
    return replace_with(successor=kept, actor=actor, replaces=others), loss_in_keeping(kept, among=others)


def merged_text(notes: Sequence[Note]) -> str:
    """Where to start from: each text that no other holds, the newest first."""
    texts: list[str] = []
    for note in reversed(notes):
        if not any(fold(note.text).rstrip(".") in fold(text) for text in texts):
            texts = [*(text for text in texts if fold(text).rstrip(".") not in fold(note.text)), note.text]
    return "\n".join(texts)


def merged_fields(notes: Sequence[Note]) -> NoteFields:
    """What a note that stands for them all keeps of them."""
    return inherited_from(notes[::-1]) | NewNote(kind=notes[-1].kind, expires_on=last_day_of(notes))


def merge(*, item: ReviewItem, actor: Actor, **chosen: Unpack[NoteFields]) -> Result:
    notes = alike_in(item)
    return replace_notes(
        memory=item.memory, actor=actor, replaces=notes[::-1], **merged_fields(notes) | chosen
    )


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

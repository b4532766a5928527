"""What an agent can look up: the notes that are on, in its own scope, and the categories."""

import re
from dataclasses import replace
from uuid import UUID

from django.db.models import QuerySet

from memoryapp import limits
from memoryapp.errors import Code, Refusal
from memoryapp.formats.memory_block import escape, short_id
from memoryapp.memory.agents.guards import check_memory_on
from memoryapp.memory.agents.types import Caller, Outcome, Status
from memoryapp.memory.agents.wording import share_covered
from memoryapp.memory.categories import live_categories
from memoryapp.memory.validation import required_line
from memoryapp.models import Note
from memoryapp.recall.search import search_notes, similar_notes
from memoryapp.text import counted, fold, one_line, shorten

SEARCH_RESULTS = 8
CANDIDATES = 200
_ID = re.compile("[0-9a-f]{8,32}")


def search(*, caller: Caller, query: str) -> Outcome:
    memory = caller.memory
    memory.refresh_from_db()
    check_memory_on(memory, next_step="Tell the user that you can't search their notes.")
    query = required_line(query, limits.SEARCH_LENGTH, field="query")
    hits = search_notes(memory=memory, query=query, project=caller.project, limit=SEARCH_RESULTS)
    notes, room = [], memory.budget
    for hit in hits:
        if hit.note.tokens <= room:
            notes.append(hit.note)
            room -= hit.note.tokens
    message = f"Found {counted(len(notes), 'note')}." if hits else "No note matches that."
    if len(notes) < len(hits):
        message += f" {len(hits) - len(notes)} more would not fit the memory budget."
    return Outcome(Status.LISTED, message, message, notes=tuple(notes))


def list_categories(*, caller: Caller) -> Outcome:
    caller.memory.refresh_from_db()
    check_memory_on(caller.memory, next_step="Tell the user so.")
    lines = [
        f"- {category.name}: {one_line(category.guidance) or 'no guidance'}"
        + ("" if category.auto_recall else " (its notes reach you only when you search)")
        for category in live_categories(caller.memory)
    ]
    return Outcome(Status.LISTED, escape("\n".join(["Categories, and when to save there:", *lines])))


def mention_similar(*, caller: Caller, outcome: Outcome) -> Outcome:
    """A save that nobody was asked about may contradict a note, and only the user can say."""
    if outcome.status != Status.SAVED or outcome.note is None:
        return outcome
    hits = similar_notes(memory=caller.memory, text=outcome.note.text, limit=SEARCH_RESULTS)
    others = _in_reach(caller).filter(pk__in=[hit.note.pk for hit in hits if hit.note != outcome.note])
    ids = ", ".join(short_id(note.pk) for note in others)
    advice = (
        f" Similar notes are kept too: {ids}. If one contradicts it, ask the user whether to forget that."
    )
    return replace(outcome, message=outcome.message + advice) if ids else outcome


def note_with_id(*, caller: Caller, note_id: str) -> Note:
    """By its whole id, or by the short one that memory blocks show."""
    digits = note_id.strip().lower().replace("-", "")
    if _ID.fullmatch(digits):
        span = (UUID(digits.ljust(32, "0")), UUID(digits.ljust(32, "f")))
        found = list(_in_reach(caller).filter(pk__range=span)[:2])
        if len(found) == 1:
            return found[0]
    message = f"There is no note with the id “{shorten(note_id, 40)}”. Search for the note to get its id."
    raise Refusal(Code.NOT_FOUND, message, field="id")


def notes_described(*, caller: Caller, description: str) -> tuple[list[Note], bool]:
    """The notes that fit a description best, and whether they hold every word of it.

    Meaning alone is not enough here: the nearest note to "my favourite colour" may be a favourite food.
    """
    hits = search_notes(memory=caller.memory, query=description, project=caller.project, limit=CANDIDATES)
    notes = {hit.note for hit in hits} | set(
        _in_reach(caller).filter(text__icontains=description)[:CANDIDATES]
    )
    wanted = _unpunctuated(description)
    if exact := [note for note in notes if wanted in (_unpunctuated(note.text), _unpunctuated(note.title))]:
        return _oldest_first(exact), True
    shares = {note: share_covered(description, by=f"{note.title} {note.text}") for note in notes}
    best = max(shares.values(), default=0.0)
    return _oldest_first([note for note in notes if shares[note] == best > 0.5]), best == 1


def _in_reach(caller: Caller) -> QuerySet[Note]:
    return caller.memory.notes.searchable().in_reach_of(caller.project)


def _unpunctuated(text: str) -> str:
    return fold(text).strip(".!。\"“”'")


def _oldest_first(notes: list[Note]) -> list[Note]:
    return sorted(notes, key=lambda note: note.created_at)

"""What an agent can look up: the notes that are on, in its own scope, and the categories."""

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import reduce
from operator import or_
from uuid import UUID

from django.db.models import Q, QuerySet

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
MOST_OPENED = 30
CANDIDATES = 200
_ID = re.compile("[0-9a-f]{8,32}")


def search(*, caller: Caller, query: str) -> Outcome:
    memory = caller.memory
    memory.refresh_from_db()
    check_memory_on(memory, next_step="Tell the user that you can't search their notes.")
    query = required_line(query, limits.SEARCH_LENGTH, field="query")
    hits = search_notes(memory=memory, query=query, project=caller.project, limit=SEARCH_RESULTS)
    message = "Found {}." if hits else "No note matches that."
    return _within_budget([hit.note for hit in hits], memory.budget, message)


def read(*, caller: Caller, ids: Sequence[str]) -> Outcome:
    """An id that is unknown, another's or switched off gets the same answer, which tells nothing of it."""
    memory = caller.memory
    memory.refresh_from_db()
    check_memory_on(memory, next_step="Go on without the user's notes.")
    # Some models give the list as one text.
    wanted = list(dict.fromkeys(word for each in ids for word in re.findall(r"[^\s,\"'\[\]]+", each)))
    if not 0 < len(wanted) <= MOST_OPENED:
        raise Refusal(Code.INVALID, f"Give from 1 to {MOST_OPENED} ids from the note-index.", field="ids")
    found = _notes_with_ids(caller, wanted)
    outcome = _within_budget(list(dict.fromkeys(found.values())), memory.budget, "Opened {}.")
    if unknown := [shorten(note_id, 40) for note_id in wanted if note_id not in found]:
        return replace(outcome, message=f"{outcome.message} No note to open: {escape(', '.join(unknown))}.")
    return outcome


def _within_budget(found: Sequence[Note], room: int, message: str) -> Outcome:
    """`message` has a place for the count."""
    notes = []
    for note in found:
        if note.tokens <= room:
            notes.append(note)
            room -= note.tokens
    message = message.format(counted(len(notes), "note"))
    if len(notes) < len(found):
        message += f" {len(found) - len(notes)} more would not fit the memory budget."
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
    if note := _notes_with_ids(caller, [note_id]).get(note_id):
        return note
    message = f"There is no note with the id “{shorten(note_id, 40)}”. Search for the note to get its id."
    raise Refusal(Code.NOT_FOUND, message, field="id")


def _notes_with_ids(caller: Caller, ids: Sequence[str]) -> dict[str, Note]:
    """By whole ids, or by the short ones that memory blocks show. One that fits two notes finds neither."""
    digits = {each: start for each in ids if _ID.fullmatch(start := each.strip().lower().replace("-", ""))}
    spans = [
        Q(pk__range=(UUID(start.ljust(32, "0")), UUID(start.ljust(32, "f")))) for start in digits.values()
    ]
    notes = list(_in_reach(caller).filter(reduce(or_, spans))) if spans else []
    fitting = {
        each: [note for note in notes if note.pk.hex.startswith(start)] for each, start in digits.items()
    }
    return {each: found[0] for each, found in fitting.items() if len(found) == 1}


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

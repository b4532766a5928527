"""What an agent can look up: the notes that are on, in its own scope, and the categories."""

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import reduce
from operator import or_
from uuid import UUID

from django.db.models import Q, QuerySet
from django.utils import timezone

from memoryapp import limits
from memoryapp.errors import Code, Refusal
from memoryapp.formats.memory_block import escape, short_id
from memoryapp.memory.agents.guards import check_memory_on
from memoryapp.memory.agents.types import Caller, Outcome, Status
from memoryapp.memory.agents.wording import share_covered
from memoryapp.memory.categories import live_categories
from memoryapp.memory.replacing import says_much_more
from memoryapp.memory.review.finding import current_items
from memoryapp.memory.validation import required_line
from memoryapp.models import Note, Proposal, ReviewReading
from memoryapp.models.transactions import write_transaction
from memoryapp.recall.search import search_notes, similar_notes
from memoryapp.text import counted, fold, id_range, one_line, shorten

SEARCH_RESULTS = 8
SIMILAR_SHOWN = 3
# Learned notes come many at a time and on related subjects, so they must be closer than others.
LEARNED_LIKENESS, NEARLY_THE_SAME = 0.6, 0.75
REVIEW_ITEMS = 15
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


def notes_to_offer(new: Note | Proposal) -> list[Note]:
    """Those that it might replace, the most alike first. A long section on the same subject is not one."""
    least = LEARNED_LIKENESS if isinstance(new, Proposal) and new.learned else 0
    hits = similar_notes(memory=new.memory, text=new.text, limit=4 * SIMILAR_SHOWN)
    return [
        note
        for note, score in hits
        if score >= (NEARLY_THE_SAME if says_much_more(note.text, than=new.text) else least)
    ]


def mention_similar(*, caller: Caller, outcome: Outcome) -> Outcome:
    """Similarity cannot tell a change from a second fact, but the agent that is saving can."""
    saved = outcome.note if outcome.status == Status.SAVED else outcome.proposal
    if saved is None or outcome.status not in (Status.SAVED, Status.PENDING):
        return outcome
    named = {UUID(each["id"]) for each in outcome.proposal.replaces} if outcome.proposal else set()
    ids = [note.pk for note in notes_to_offer(saved) if note != saved and note.pk not in named]
    reachable = _in_reach(caller).in_bulk(ids)
    similar = tuple(reachable[note_id] for note_id in ids if note_id in reachable)[:SIMILAR_SHOWN]
    advice = (
        f" Similar notes are kept too: {', '.join(short_id(note.pk) for note in similar)}. If the new note "
        "outdates or repeats any, call remember again with the same text and their ids in `replaces`."
    )
    return replace(outcome, message=outcome.message + advice, notes=similar) if similar else outcome


def review(*, caller: Caller) -> Outcome:
    """The first items of Review that are in the agent's reach."""
    memory = caller.memory
    memory.refresh_from_db()
    check_memory_on(memory, next_step="Tell the user so.")
    items = current_items(memory).filter(note__in=_in_reach(caller))[:REVIEW_ITEMS]
    notes = list(dict.fromkeys(note for item in items for note in item.notes))
    outcome = _within_budget(notes, memory.budget, "{} in your reach could use a look.")
    lines = [
        f"- {item.get_reason_display()}: {' (older), '.join(short_id(note.pk) for note in item.notes)}"
        for item in items
        if set(item.notes) <= set(outcome.notes)
    ]
    with write_transaction():
        ReviewReading.objects.update_or_create(agent=caller.agent, defaults={"read_at": timezone.now()})
    advice = (
        "Notes that are alike may both hold. Propose only clear fixes, with remember (and `replaces`), "
        "update_memory or forget. Each waits for the user's approval."
    )
    return replace(outcome, message="\n".join([outcome.message, *lines, advice])) if lines else outcome


def note_with_id(*, caller: Caller, note_id: str) -> Note:
    if note := _notes_with_ids(caller, [note_id]).get(note_id):
        return note
    message = f"There is no note with the id “{shorten(note_id, 40)}”. Search for the note to get its id."
    raise Refusal(Code.NOT_FOUND, message, field="id")


def _notes_with_ids(caller: Caller, ids: Sequence[str]) -> dict[str, Note]:
    """By whole ids, or by the short ones that memory blocks show. One that fits two notes finds neither."""
    digits = {each: start for each in ids if _ID.fullmatch(start := each.strip().lower().replace("-", ""))}
    spans = [Q(pk__range=id_range(start)) for start in digits.values()]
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

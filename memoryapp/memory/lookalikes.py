"""What reads like a note that is to be erased, yet is not that note's. The user says which of it goes too."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any
from uuid import UUID

from memoryapp.formats.note_traces import Span
from memoryapp.memory.copies import Copies, conversation_of, proposals_about, searched_columns
from memoryapp.memory.folder import related_files
from memoryapp.memory.folder.erased import File
from memoryapp.memory.scrubbing import map_strings, unescaped
from memoryapp.models import ImportRow, Memory, Note, Proposal
from memoryapp.text import counted, one_line, shorten, text_key

# For more notes than this, the list would be too long to go through.
MOST_NOTES = 100
CONTEXT = 50


@dataclass(frozen=True)
class Lookalike:
    # What `start_erasing` takes: a kind and an id.
    key: str
    place: str
    before: str
    match: str
    after: str
    # Nothing else would be lost with it.
    is_suggested: bool = False


def find_lookalikes(*, memory: Memory, notes: Sequence[Note]) -> list[Lookalike]:
    ids = [note.pk for note in notes]
    copies = Copies(memory, notes=ids, proposals=[each.pk for each in proposals_about(memory, ids)])
    files = [file for file in related_files(memory=memory, note_ids=ids) if not file.is_theirs]
    found = [
        *_notes(copies, notes, files),
        *_files(copies, files),
        *_proposals(copies),
        *_import_rows(copies),
    ]
    return sorted(found, key=lambda each: not each.is_suggested) + list(_conversations(copies))


def is_same_import_row(row: ImportRow, copies: Copies) -> bool:
    return row.text in copies.texts and any(match.is_distinctive for match in copies.scrubber.find(row.text))


def _notes(copies: Copies, erased: Sequence[Note], files: Sequence[File]) -> Iterator[Lookalike]:
    notes = copies.memory.notes.filter(erased_at=None)
    places = {(note.project_id, note.text_key) for note in erased}
    keys = {text_key(text) for text in copies.texts}
    versions = notes.order_by("created_at", "versions__number").values_list(
        "pk", "versions__text", "text_key"
    )
    offshoots = {file.note_id for file in files}
    alike = {
        pk: (text, span)
        for pk, text, key in versions
        if pk not in copies.notes
        and (span := _span_in(text, copies) or ((key in keys or pk in offshoots) and (0, len(text))))
    }
    for pk, note in notes.select_related("project").in_bulk(list(alike)).items():
        text, span = alike[pk]
        place = "A note in Recently deleted" if note.deleted_at else "A note in use"
        place += f", {_scope(note)}" + ("" if text == note.text else ", in its History")
        is_twin = bool(note.deleted_at) and (note.project_id, note.text_key) in places
        yield _lookalike(f"note:{pk}", place, text, span, is_suggested=is_twin)


def _files(copies: Copies, files: Sequence[File]) -> Iterator[Lookalike]:
    for file in files:
        if not file.note_id and (span := _span_in(file.text, copies) or (file.names_one and (0, 0))):
            place = f"The file {file.name} in the notes folder"
            yield _lookalike(
                f"file:{file.key}", place, file.text, span, is_suggested=file.text in copies.texts
            )


def _proposals(copies: Copies) -> Iterator[Lookalike]:
    # One that made a note stays or goes with that note.
    for proposal in copies.memory.proposals.filter(change=None).select_related("project"):
        if proposal.pk not in copies.proposals and (span := _span_in(proposal.text, copies)):
            state = "waiting in the inbox" if proposal.is_waiting else "that was settled"
            yield _lookalike(
                f"proposal:{proposal.pk}", f"A proposal {state}, {_scope(proposal)}", proposal.text, span
            )


def _import_rows(copies: Copies) -> Iterator[Lookalike]:
    rows = ImportRow.objects.filter(preview__memory=copies.memory)
    alike = {pk: span for pk, text in rows.values_list("pk", "text") if (span := _span_in(text, copies))}
    for pk, row in rows.in_bulk(list(alike)).items():
        if not is_same_import_row(row, copies):
            yield _lookalike(f"row:{pk}", "A row in the preview of an import", row.text, alike[pk])


def _conversations(copies: Copies) -> Iterator[Lookalike]:
    found: dict[UUID | None, list[tuple[str, Span]]] = {}
    for row in copies.holders():

        def note_matches(text: str, row: Any = row) -> str:
            for start, end in copies.find(text, row).lookalikes:
                first = max(start - 2 * CONTEXT, 0)
                excerpt = text[first : end + 2 * CONTEXT], (start - first, end - first)
                found.setdefault(conversation_of(row), []).append(excerpt)
            return text

        map_strings(note_matches, [getattr(row, column) for column in searched_columns(row)])
    for pk, conversation in copies.memory.conversations.in_bulk(list(filter(None, found))).items():
        title = f"“{shorten(conversation.title, 60)}”" if conversation.title else "an untitled conversation"
        place = f"{counted(len(found[pk]), 'place')} in the record of {title}"
        yield _lookalike(f"conversation:{pk}", place, *found[pk][0])


def _span_in(text: str, copies: Copies) -> Span | None:
    matches = [match for match in copies.scrubber.find(text) if match.is_text or match.is_distinctive]
    return max((match.span for match in matches), key=lambda span: span[1] - span[0], default=None)


def _scope(row: Note | Proposal) -> str:
    if row.project:
        return f"project {row.project.name}"
    return "a new project" if isinstance(row, Proposal) and row.project_path else "Global"


def _lookalike(key: str, place: str, text: str, span: Span, *, is_suggested: bool = False) -> Lookalike:
    start, end = span
    before = ("…" if start > CONTEXT else "") + text[max(start - CONTEXT, 0) : start]
    after = text[end : end + CONTEXT] + ("…" if len(text) > end + CONTEXT else "")
    match = text[start:end]
    if key.startswith("conversation:"):
        before, match, after = map(unescaped, (before, match, after))
    return Lookalike(key, place, before, shorten(one_line(match), 160), after, is_suggested)

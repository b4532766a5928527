"""A document that is imported again: which sections changed, and what is left over from last time."""

import hashlib
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from uuid import UUID

from django.db.models import F

from memoryapp.formats.memories.entries import ParsedNote
from memoryapp.models import (
    Batch,
    Change,
    ImportPreview,
    ImportRow,
    Memory,
    Note,
    NoteVersion,
    Origin,
    Source,
)
from memoryapp.text import fold

# Release 1.1 opened a note with its headings, as in "Testing > Never: ".
_PASTED_HEADINGS = re.compile(r":\s")
# Fewer notes than this may stand in an unrelated file by chance.
_NO_COINCIDENCE = 5


@dataclass
class Earlier:
    """How the rows of a preview stand to the notes that their files gave before."""

    # By row.
    unchanged: set[UUID] = field(default_factory=set)
    updates: dict[UUID, Note] = field(default_factory=dict)
    # The sends of each file's notes, which its new sections follow.
    sends: dict[str, set[str]] = field(default_factory=lambda: defaultdict(set))
    # The titles that the notes were imported with.
    titles: dict[UUID, str] = field(default_factory=dict)
    # Changed both here and in the file.
    edited: list[Note] = field(default_factory=list)
    # Sections that have left the file, and the pieces that an earlier release cut it into.
    leftovers: list[Note] = field(default_factory=list)
    has_global_leftovers: bool = False


def folder_of(entry: ParsedNote) -> str:
    """Where in its repository the entry's file is, which decides its project. Empty outside one."""
    return entry.checkout and str(Path(entry.file).parent)


def file_key(entry: ParsedNote, *, preview: ImportPreview, is_at_home: bool) -> str:
    """A document has the same one at each import, from any clone. A list or a paste is new each time."""
    name = entry.file
    if entry.checkout and is_at_home:
        name = Path(name).relative_to(entry.checkout).as_posix()
    if not (entry.is_section and name):
        name = f"{preview.pk} {name}"
    return hashlib.sha256(name.encode(errors="replace")).hexdigest()


def find_earlier(memory: Memory, rows: Sequence[ImportRow], scopes: Mapping[int, UUID | None]) -> Earlier:
    """`scopes` has each group's project, or None for Global. One that is yet to be made is not in it."""
    earlier = Earlier()
    files: dict[tuple[int, str], list[ImportRow]] = defaultdict(list)
    for row in rows:
        if row.is_section:
            files[row.group, row.import_file].append(row)
    for (group, file), sections in files.items():
        if group in scopes:
            notes = memory.notes.current().filter(import_file=file, project=scopes[group])
            versions = NoteVersion.objects.filter(note__in=notes, origin=Origin.IMPORT).select_related("note")
            _compare(
                earlier, sections, list({each.note_id: each for each in versions.order_by("number")}.values())
            )
    for group in {group for group, _ in files}:
        sections = [row for row in rows if row.is_section and row.group == group]
        pieces = list(_pieces_of(memory, sections, scopes.get(group)))
        earlier.leftovers += [note for note in pieces if note not in earlier.leftovers]
        is_global = group in scopes and scopes[group] is None
        earlier.has_global_leftovers |= not is_global and any(not note.project_id for note in pieces)
    return earlier


def _compare(earlier: Earlier, rows: list[ImportRow], imported: list[NoteVersion]) -> None:
    """`imported` has each note as the file last gave it."""
    for version in imported:
        earlier.sends[rows[0].import_file].add(version.note.send)
        earlier.titles[version.note_id] = version.title
    left = {fold(version.text): version for version in imported}
    same = {row.pk for row in rows if left.pop(fold(row.text), None)}
    earlier.unchanged |= same
    by_title: dict[str, list[NoteVersion]] = defaultdict(list)
    for version in left.values():
        by_title[version.title].append(version)
    for row in rows:
        alike = list(left.values()) if len(rows) == len(imported) == 1 else by_title[row.title]
        if row.pk not in same and alike:
            version = left.pop(fold(alike.pop(0).text))
            if version.note.text == version.text:
                earlier.updates[row.pk] = version.note
            elif fold(version.note.text) != fold(row.text):
                earlier.edited.append(version.note)
    # With no section in common, it may be another file of the same name.
    if same:
        earlier.leftovers += [version.note for version in left.values() if version.note.text == version.text]


def _pieces_of(memory: Memory, rows: Sequence[ImportRow], project_id: UUID | None) -> Iterator[Note]:
    """Notes that name no file are known by their words: most of those that came together are in this one."""
    words, texts = _words("\n".join(row.text for row in rows)), {fold(row.text) for row in rows}
    label = rows[0].preview.label
    unedited = Change.objects.filter(
        memory=memory,
        batch__kind=Batch.Kind.IMPORT,
        note__in=memory.notes.current().filter(source=Source.IMPORT, import_file=""),
        note__text=F("after__text"),
    )
    batches: dict[tuple[Batch | None, UUID | None], list[Note]] = defaultdict(list)
    for change in unedited.select_related("note", "batch"):
        if change.note.project_id in (None, project_id):
            batches[change.batch, change.note.project_id].append(change.note)
    for (batch, _), notes in batches.items():
        found = [note for note in notes if _is_among(note.text, words)]
        is_namesake = batch is not None and batch.label == label
        if len(found) * 2 > len(notes) and (is_namesake or len(found) >= _NO_COINCIDENCE):
            # If they came from this one file, the others are what has since been taken out of it.
            for note in notes if is_namesake and Path(label).suffix.startswith(".md") else found:
                if note.project_id != project_id or fold(note.text) not in texts:
                    yield note


def _is_among(text: str, words: str) -> bool:
    starts = [0, *(match.end() for match in _PASTED_HEADINGS.finditer(text.partition("\n")[0] + "\n"))]
    return any(own.strip() and own in words for own in (_words(text[start:]) for start in starts[:3]))


def _words(text: str) -> str:
    return " ".join(["", *re.findall(r"[^\W_]+", text.casefold()), ""])

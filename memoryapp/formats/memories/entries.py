"""What every parser gives back."""

import datetime
from dataclasses import dataclass, field
from typing import TypedDict

from memoryapp.errors import Code, Refusal
from memoryapp.formats.memories.own_json import Export
from memoryapp.formats.note_fields import FIELDS, Options
from memoryapp.formats.private import without_private
from memoryapp.formats.secrets import mask_secrets
from memoryapp.text import shorten

MEGABYTE = 1024 * 1024
FILE_BYTES = 64 * MEGABYTE
MAX_ENTRIES = 50_000
PROFILE = "About you"
KINDS = tuple(FIELDS["kind"].choices)


@dataclass
class ParsedNote(Options):
    """A note as a file gives it, not yet saved."""

    text: str
    title: str = ""
    kind: str = "fact"
    date: datetime.date | None = None
    # A date as it was written, when it names no single day.
    unclear_date: str = ""
    category: str = ""
    # The file's own name for the project, and its folder where the file gives one.
    project: str = ""
    project_path: str = ""
    project_repository: str = ""
    enabled: bool = True
    # Empty unless the file says when the note is sent.
    send: str = ""
    # Why this is probably not a memory. It is offered unticked.
    doubt: str = ""
    # Written by us, so nothing in it needs cleaning or doubting.
    verbatim: bool = False
    # What the text is about, such as "Never: ". It opens the note, and each part of one that is split.
    lead: str = ""
    # A part of a document, which is sent as the rest of its file is.
    is_section: bool = False
    # The file that it is in, and the top of the checkout that holds the file.
    file: str = ""
    checkout: str = ""


class CategorySettings(TypedDict):
    guidance: str
    auto_recall: bool


@dataclass(frozen=True)
class Skipped:
    text: str
    reason: str


@dataclass
class Reading:
    format: str
    entries: list[ParsedNote] = field(default_factory=list)
    skipped: list[Skipped] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    categories: dict[str, CategorySettings] = field(default_factory=dict)
    # What follows each @ in a document, which may be a file that it imports.
    references: list[str] = field(default_factory=list)
    # Set in place of entries for our own JSON export, which has histories too.
    export: Export | None = None

    def add(self, entry: ParsedNote) -> None:
        if len(self.entries) >= MAX_ENTRIES:
            raise too_many_entries()
        self.entries.append(entry)

    def skip(self, text: str, reason: str) -> None:
        if len(self.skipped) >= MAX_ENTRIES:
            raise too_many_entries()
        self.skipped.append(Skipped(shorten(mask_secrets(without_private(text)[:1_000]), 300), reason))

    def warn(self, message: str) -> None:
        if message not in self.warnings:
            self.warnings.append(message)

    def absorb(self, other: "Reading") -> None:
        for entry in other.entries:
            self.add(entry)
        for skipped in other.skipped:
            self.skip(skipped.text, skipped.reason)
        for message in other.warnings:
            self.warn(message)
        self.categories |= other.categories
        self.references += other.references


def unreadable(message: str) -> Refusal:
    return Refusal(Code.INVALID, message)


def too_large(message: str) -> Refusal:
    return Refusal(Code.TOO_LARGE, message)


def too_many_entries() -> Refusal:
    return too_large(f"There are more than {MAX_ENTRIES:,} entries. Import them in parts.")

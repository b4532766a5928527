"""Previews: the rows of an import, which the user can untick, edit, merge and split before saving."""

from collections.abc import Sequence
from datetime import timedelta
from functools import cache
from pathlib import Path
from typing import Unpack
from uuid import UUID, uuid5

from django.db.models import F, QuerySet
from django.utils import timezone

from memoryapp import limits
from memoryapp.errors import Code, Refusal
from memoryapp.formats.check_wording import check_of, conditions_of, no_check
from memoryapp.formats.checks import refuse_unworkable
from memoryapp.formats.memories.dates import DateOrder, settle
from memoryapp.formats.memories.entries import MAX_ENTRIES, ParsedNote, Reading, too_many_entries
from memoryapp.formats.memories.finishing import fit
from memoryapp.formats.memories.instruction_files import is_instruction_file
from memoryapp.formats.memories.splitting import paragraphs
from memoryapp.formats.note_fields import NoteField, Shape
from memoryapp.memory.confidential import public_fields, public_text, secret_in
from memoryapp.memory.importing.documents import file_key, folder_of
from memoryapp.memory.importing.scopes import (
    GLOBAL,
    NEW,
    UNCHOSEN,
    group_at,
    is_removed_here,
    suggested_group,
)
from memoryapp.memory.locating import locate
from memoryapp.memory.locking import locked
from memoryapp.memory.notes import NoteFields
from memoryapp.memory.paths import clean_folder
from memoryapp.memory.projects import current_projects
from memoryapp.memory.validation import CLEANERS, clean_choice, clean_fields, clean_text, clean_title
from memoryapp.models import ImportPreview, ImportRow, Memory, Send
from memoryapp.models.notes import CONTENT_FIELDS
from memoryapp.models.transactions import write_transaction
from memoryapp.text import is_blank, one_line, shorten, tidy, title_for

LIFETIME = timedelta(hours=24)
KEPT_PREVIEWS = 5
MOST_WARNINGS = 100
GONE = "This preview has been imported or discarded, or has expired."


def draft_preview(
    *, memory: Memory, reading: Reading, label: str, project_path: str = "", is_global: bool = False
) -> tuple[ImportPreview, list[ImportRow]]:
    """Nothing is stored: the command line goes straight on from here.

    A repository's file goes to that repository's project, unless `is_global`.
    """
    _drop_unfit_settings(reading)
    preview = ImportPreview(
        memory=memory,
        label=shorten(label, 120),
        format=reading.format,
        skipped=[[item.text, item.reason] for item in reading.skipped],
        warnings=reading.warnings,
        categories={one_line(name): settings for name, settings in reading.categories.items()},
    )
    if reading.export:
        if project_path:
            raise Refusal(Code.INVALID, "A JSON export keeps its own projects. Import it without a project.")
        preview.export = reading.export.model_dump(mode="json")
        return preview, [
            _row(
                preview,
                position,
                ParsedNote(note.text, note.title, note.kind, note.noted_on, enabled=note.enabled),
            )
            for position, note in enumerate(reading.export.notes)
            if not note.deleted_at
        ]
    rows = [_row(preview, position, entry) for position, entry in enumerate(reading.entries)]
    chosen = group_at(memory=memory, path=project_path) if project_path else None
    home = locate(project_path).checkout
    for row, entry in zip(rows, reading.entries, strict=True):
        is_at_home = not is_global and (not chosen or home == Path(entry.checkout).as_posix())
        row.import_file = file_key(entry, preview=preview, is_at_home=is_at_home)
    if chosen:
        preview.groups = [chosen]
        return preview, rows
    places: dict[tuple[str, str, str], int] = {}
    for row, entry in zip(rows, reading.entries, strict=True):
        folder = entry.project_path if entry.project else "" if is_global else folder_of(entry)
        row.group = places.setdefault((entry.project, folder, entry.project_repository), len(places))
    projects = list(current_projects(memory))
    preview.groups = [
        group_at(memory=memory, path=path)
        if path and not name
        else suggested_group(projects=projects, name=name, path=path, repository=repository)
        for name, path, repository in places
    ]
    shelved = [is_removed_here(memory=memory, group=group) for group in preview.groups]
    for row in rows:
        if shelved[row.group]:
            row.ticked, row.doubt = False, "Its project is removed here. Restore the project first."
    return preview, rows


def store_preview(*, memory: Memory, reading: Reading, label: str) -> ImportPreview:
    preview, rows = draft_preview(memory=memory, reading=reading, label=label)
    # An upload does not say which repository it is from, and that one's rules must not go to all unasked.
    for row, entry in zip(rows, reading.entries, strict=False):
        if is_instruction_file(entry.file) and preview.groups[row.group]["target"] == GLOBAL:
            preview.groups[row.group]["target"] = UNCHOSEN
    with locked(memory):
        surplus = memory.import_previews.order_by("-created_at").values_list("pk", flat=True)
        memory.import_previews.filter(pk__in=list(surplus[KEPT_PREVIEWS - 1 :])).delete()
        preview.save()
        ImportRow.objects.bulk_create(rows, batch_size=500)
    return preview


def open_previews(memory: Memory) -> QuerySet[ImportPreview]:
    return memory.import_previews.filter(created_at__gt=timezone.now() - LIFETIME).order_by("-created_at")


def discard_preview(preview: ImportPreview) -> None:
    with write_transaction():
        preview.delete()


def expire_previews() -> None:
    expired = ImportPreview.objects.filter(created_at__lte=timezone.now() - LIFETIME)
    if expired.exists():
        with write_transaction():
            expired.delete()


def tick_rows(*, preview: ImportPreview, ticked: bool, row_id: UUID | None = None) -> None:
    """Without a row, all of them; ticking all leaves out secrets, and what is probably no memory."""
    rows = preview.rows.filter(pk=row_id) if row_id else preview.rows.all()
    with write_transaction():
        (rows.filter(doubt="", secret="") if ticked and not row_id else rows).update(ticked=ticked)


def confirm_secrets(rows: Sequence[ImportRow]) -> None:
    for row in rows:
        row.ticked = row.ticked or bool(row.secret and not row.doubt)


def send_group_to(*, preview: ImportPreview, group: int, target: str) -> None:
    with locked(preview.memory):
        preview.refresh_from_db(fields=["groups"])
        if not 0 <= group < len(preview.groups):
            raise Refusal(Code.NOT_FOUND, "The file has no such project.")
        targets = {GLOBAL, *(str(project.pk) for project in current_projects(preview.memory))}
        can_be_made = preview.groups[group]["name"] or preview.groups[group]["path"]
        if target not in targets and not (target == NEW and can_be_made):
            raise Refusal(Code.NOT_FOUND, "There is no such project. It may have been removed.")
        preview.groups[group]["target"] = target
        preview.save(update_fields=["groups"])


def send_group_to_folder(*, preview: ImportPreview, group: int, folder: str) -> None:
    """To that folder's project, which the import makes if need be."""
    if not (folder := clean_folder(folder, field="folder")):
        raise Refusal(Code.INVALID, "Enter the repository's folder.", field="folder")
    with locked(preview.memory):
        preview.refresh_from_db(fields=["groups"])
        if not 0 <= group < len(preview.groups):
            raise Refusal(Code.NOT_FOUND, "The file has no such project.")
        preview.groups[group] = group_at(memory=preview.memory, path=folder)
        preview.save(update_fields=["groups"])


def choose_send(*, preview: ImportPreview, send: str) -> None:
    preview.send = clean_choice(send, Send, field="send")
    with write_transaction():
        preview.save(update_fields=["send"])
        preview.rows.update(has_own_send=False)


def choose_replacing(*, preview: ImportPreview, replaces: bool) -> None:
    preview.replaces = replaces
    with write_transaction():
        preview.save(update_fields=["replaces"])


def settle_dates(*, rows: Sequence[ImportRow], order: DateOrder) -> list[ImportRow]:
    """Give rows dated like 03/04/2025 their day, and return those."""
    settled = []
    for row in rows:
        if day := settle(row.unclear_date, order):
            row.noted_on, row.unclear_date = day, ""
            settled.append(row)
    return settled


def settle_stored_dates(*, preview: ImportPreview, order: DateOrder) -> None:
    with write_transaction():
        rows = settle_dates(rows=list(preview.rows.exclude(unclear_date="")), order=order)
        ImportRow.objects.bulk_update(rows, ["noted_on", "unclear_date"], batch_size=200)


def edit_row(*, row: ImportRow, **fields: Unpack[NoteFields]) -> None:
    _refuse_if_exact(row)
    public, earlier = dict(public_fields(fields)), row.text
    title = str(public.pop("title", row.title))
    for name, value in clean_fields(row.preview.memory, public).items():
        setattr(row, name, value)
    refuse_unworkable(row.commands, row.run_first)
    title = fit(ParsedNote(row.text))[0].title if is_blank(title) else clean_title(title)
    row.title = title_for(row.text, title=title, earlier=[earlier])
    row.has_own_send |= "send" in fields
    row.unclear_date = "" if row.noted_on else row.unclear_date
    _offer(row)
    with write_transaction():
        row.save()


def merge_rows(*, row: ImportRow, following: ImportRow) -> None:
    _refuse_if_exact(row)
    if row.group != following.group:
        raise Refusal(Code.INVALID, "These two come from different projects, so they cannot be merged.")
    row.text = clean_text(f"{row.text}\n{following.text}")
    row.noted_on = row.noted_on or following.noted_on
    _offer(row)
    with write_transaction():
        row.save()
        following.delete()


def split_row(*, row: ImportRow, text: str) -> int:
    """Make a row of each part of the text that empty lines set apart, and say how many that is."""
    _refuse_if_exact(row)
    parts = [clean_text(part) for part in paragraphs(public_text(text))]
    if len(parts) < 2:
        raise Refusal(Code.INVALID, "Put an empty line where each new note starts.", field="text")
    rows = row.preview.rows
    with write_transaction():
        if rows.count() + len(parts) > MAX_ENTRIES:
            raise too_many_entries()
        rows.filter(position__gt=row.position).update(position=F("position") + len(parts) - 1)
        for part in parts:
            row.text, row.title = part, fit(ParsedNote(part))[0].title
            _offer(row)
            row.save()
            row.pk, row.position, row._state.adding = None, row.position + 1, True
    return len(parts)


def _row(preview: ImportPreview, position: int, entry: ParsedNote) -> ImportRow:
    row = ImportRow(
        # A random id for each row lets go of the interpreter so often that no other thread gets its turn.
        id=uuid5(preview.pk, str(position)),
        preview=preview,
        position=position,
        **{name: getattr(entry, name) for name in CONTENT_FIELDS},
        category=entry.category,
        is_section=entry.is_section,
        noted_on=entry.date,
        unclear_date=entry.unclear_date,
    )
    _offer(row, doubt=entry.doubt)
    return row


def _offer(row: ImportRow, *, doubt: str = "") -> None:
    """Ticking a row that holds a secret is what confirms it. Our own JSON export comes back whole."""
    found = secret_in(vars(row))
    row.secret, row.doubt = found[1] if found else "", doubt
    row.ticked = not doubt and (not row.secret or bool(row.preview.export))


def _drop_unfit_settings(reading: Reading) -> None:
    """A broken pattern or an over-long line is named, and costs only itself."""

    def warn(message: str) -> None:
        if len(reading.warnings) < MOST_WARNINGS:
            reading.warn(message)

    # The notes of one file share their options.
    @cache
    def sound(option: NoteField, items: tuple[str, ...]) -> object:
        kept = option.empty
        for item in items:
            try:
                kept = CLEANERS[option.name]([*kept, item] if option.shape is Shape.LIST else item)
            except Refusal as refusal:
                warn(f"Left out: “{shorten(item, 60)}”. {refusal.message}")
        return kept

    for entry in reading.entries:
        for option, value in conditions_of(entry).items():
            setattr(entry, option.name, sound(option, tuple(option.items(value))))
        if check_of(entry) == no_check():
            continue
        try:
            check = {name: CLEANERS[name](value) for name, value in check_of(entry).items()}
            refuse_unworkable(check["commands"], check["run_first"])
        except Refusal as refusal:
            # Whole, because without one exception or Run first it would stop more than was meant.
            warn(f"Left out: the check of “{shorten(entry.text, 60)}”. {refusal.message}")
            check = no_check()
        vars(entry).update(check)
    for name, settings in reading.categories.items():
        settings["guidance"] = tidy(settings["guidance"])
        if len(settings["guidance"]) > limits.GUIDANCE_LENGTH:
            warn(f"Left out: the guidance of “{shorten(name, 60)}”, which is too long.")
            settings["guidance"] = ""


def _refuse_if_exact(row: ImportRow) -> None:
    if row.preview.export:
        raise Refusal(Code.INVALID, "A JSON export comes back exactly as it was. Edit the note afterwards.")

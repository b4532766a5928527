"""Between a note's fields and the words for them in its file."""

import json
from collections.abc import Mapping
from datetime import date
from typing import Any
from uuid import UUID

from memoryapp.errors import Code, Refusal
from memoryapp.formats.memories.note_file import OPTIONAL_FIELDS
from memoryapp.formats.note_fields import OPTIONS, Shape
from memoryapp.memory.categories import category_named
from memoryapp.memory.folder.disk import digest
from memoryapp.memory.projects import current_projects, find_project
from memoryapp.models import Memory, Note, NoteFile, Project
from memoryapp.text import fold, shorten


def values_of(note: Note) -> dict[str, str]:
    optional = {option.name: "\n".join(option.items(getattr(note, option.name))) for option in OPTIONS}
    optional["replaced_by"] = str(note.replaced_by_id or "")
    return {
        "id": str(note.pk),
        "title": note.title,
        "kind": note.kind,
        "send": note.send,
        "enabled": "true" if note.enabled else "false",
        "project": (note.project.path or note.project.name) if note.project else "",
        "category": note.category.name if note.category else "",
        "date": note.noted_on.isoformat() if note.noted_on else "",
        "text": note.text,
    } | {name: value for name, value in optional.items() if value}


def with_removed_fields(values: Mapping[str, str], link: NoteFile) -> dict[str, str]:
    """A field that the file had, and that the values lack, has been emptied, if it can be.

    A file that has lost its id too was stripped by an editor, and must not make a project's note Global.
    """
    removable = (*OPTIONAL_FIELDS, *(("category", "project", "date") if "id" in values else ()))
    return {name: "" for name in removable if name in link.field_digests} | dict(values)


def note_digest(note: Note) -> str:
    return digest(json.dumps(values_of(note)).encode())


def field_digests(values: Mapping[str, str]) -> dict[str, str]:
    return {name: digest(value.encode(errors="replace"))[:12] for name, value in values.items()}


def id_in(values: Mapping[str, str]) -> UUID | None:
    try:
        return UUID(values.get("id", ""))
    except ValueError:
        return None


def note_fields(memory: Memory, values: Mapping[str, str]) -> dict[str, Any]:
    fields: dict[str, Any] = {name: values[name] for name in ("title", "kind", "send") if values.get(name)}
    fields |= {name: values[name] for name in values.keys() & {"text"}}
    for option in OPTIONS:
        if (text := values.get(option.name)) is not None:
            fields[option.name] = (
                list(filter(None, text.split("\n"))) if option.shape is Shape.LIST else option.read(text)
            )
    if "enabled" in values:
        fields["enabled"] = values["enabled"] == "true"
    if "replaced_by" in values:
        wanted = id_in({"id": values["replaced_by"]})
        successor = memory.notes.filter(pk=wanted).first() if wanted else None
        fields["replaced_by_id"] = successor and successor.pk
        # A file from another memory names a note that is not here. It must not be sent for that.
        if values["replaced_by"] and successor is None:
            fields["enabled"] = False
    if "date" in values:
        fields["noted_on"] = date.fromisoformat(values["date"]) if values["date"] else None
    if "category" in values:
        fields["category"] = (
            category_named(memory=memory, name=values["category"]) if values["category"] else None
        )
    if "project" in values:
        fields["project"] = _project_called(memory, values["project"])
    return fields


def _project_called(memory: Memory, written: str) -> Project | None:
    named = [project for project in current_projects(memory) if fold(project.name) == fold(written)]
    if len(named) == 1:
        return named[0]
    if fold(written) in ("", "global"):
        return None
    if project := find_project(memory=memory, path=written):
        return project
    message = f"No single project is called “{shorten(written, 80)}”. Give its folder, or leave it empty."
    raise Refusal(Code.INVALID, message)

"""The whole memory as Markdown, for people and other assistants, or as JSON, which loses nothing."""

from collections import defaultdict
from typing import Any
from uuid import UUID

from django.db.models import F

from memoryapp.formats.agents_section import write_section
from memoryapp.formats.memories.entries import CategorySettings, ParsedNote
from memoryapp.formats.memories.own_markdown import write_markdown
from memoryapp.memory.categories import live_categories
from memoryapp.memory.locking import locked
from memoryapp.memory.preferences import settings_document
from memoryapp.models import Memory, NoteVersion, Project
from memoryapp.models.notes import CONTENT_FIELDS


def export_agents_section(project: Project) -> str:
    """The project's own notes that agents could be sent. Global ones are personal, and stay out."""
    notes = project.notes.sendable().order_by("created_at", "revision")
    return write_section(
        ParsedNote(**{name: getattr(note, name) for name in CONTENT_FIELDS}) for note in notes
    )


def export_markdown(memory: Memory, project: Project | None = None) -> str:
    notes = (
        (project or memory)
        .notes.current()
        .select_related("project", "category")
        .order_by("created_at", "revision")
    )
    entries = (
        ParsedNote(
            **{name: getattr(note, name) for name in CONTENT_FIELDS if name != "enabled"},
            # The format has no removed projects, and their notes must stay unsent wherever it is read.
            enabled=note.enabled and not (note.project and note.project.removed_at),
            date=note.noted_on,
            category=note.category.name if note.category else "",
            project=note.project.name if note.project else "",
            project_path=note.project.path if note.project else "",
            project_repository=note.project.repository if note.project else "",
        )
        for note in notes
    )
    described = live_categories(memory).exclude(guidance="", auto_recall=True)
    categories = {
        category.name: CategorySettings(guidance=category.guidance, auto_recall=category.auto_recall)
        for category in (described.filter(pk__in=notes.values("category")) if project else described)
    }
    return write_markdown(entries, categories)


def export_json(memory: Memory, project: Project | None = None) -> str:
    """Everything but erased notes. An unchanged memory always gives the same bytes."""
    from memoryapp.formats.memories import own_json

    # Under the lock, so that the four tables are read as of one moment.
    with locked(memory):
        settings = settings_document(memory)
        projects = list(memory.projects.order_by("created_at", "name", "path").values())
        oldest_first = F("deleted_at").asc(nulls_first=True)
        categories = list(memory.categories.order_by("-is_profile", "name_key", oldest_first).values())
        notes = list(
            (project or memory).notes.filter(erased_at=None).order_by("created_at", "revision").values()
        )
        versions = list(NoteVersion.objects.filter(note__memory=memory).order_by("number").values())

    if project:
        kept = {row["id"] for row in notes}
        versions = [row for row in versions if row["note_id"] in kept]
        used = {
            project.pk,
            *(row[name] for row in (*notes, *versions) for name in ("project_id", "category_id")),
        }
        projects = [row for row in projects if row["id"] in used]
        categories = [row for row in categories if row["id"] in used]
    refs = {row["id"]: ref for table in (projects, categories) for ref, row in enumerate(table, 1)}

    def with_refs(row: Any) -> dict[str, Any]:
        places = {"project": refs.get(row["project_id"]), "category": refs.get(row["category_id"])}
        return {**row, **places, "replaced_by": row["replaced_by_id"]}

    history: dict[UUID, list[dict[str, Any]]] = defaultdict(list)
    for version in versions:
        history[version["note_id"]].append(with_refs(version))
    export = own_json.Export.model_validate(
        {
            "settings": settings,
            "projects": [{**row, "ref": refs[row["id"]]} for row in projects],
            "categories": [{**row, "ref": refs[row["id"]]} for row in categories],
            "notes": [with_refs(row) | {"versions": history[row["id"]]} for row in notes],
        }
    )
    return export.model_dump_json(indent=2) + "\n"

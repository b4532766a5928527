"""The checks that hold in a project now."""

from uuid import UUID

from memoryapp.formats.checks import Check
from memoryapp.models import Memory, OnMatch, Project

_MOST_CACHED = 200
_cache: dict[tuple[object, ...], list[Check]] = {}


def checks_in(memory: Memory, project: Project | None) -> list[Check]:
    """Those of the notes that could be sent there. `memory` must have been read for this request."""
    key = (memory.pk, memory.revision, memory.today(), project and project.pk)
    if not memory.enabled:
        return []
    if (checks := _cache.get(key)) is None:
        notes = memory.notes.sendable().in_reach_of(project).exclude(commands=[]).order_by("created_at")
        rows = notes.values_list("id", "version", "commands", "run_first", "on_match")
        checks = [
            Check(f"{note_id}:{version}", commands, run_first, on_match == OnMatch.BLOCK)
            for note_id, version, commands, run_first, on_match in rows
        ]
        if len(_cache) >= _MOST_CACHED:
            _cache.clear()
        _cache[key] = checks
    return checks


def note_id_of(check: Check) -> UUID:
    return UUID(check.key.partition(":")[0])

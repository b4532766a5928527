"""The checks that hold now."""

from uuid import UUID

from memoryapp.formats.checks import Check
from memoryapp.models import Memory, OnMatch

_MOST_CACHED = 200
_cache: dict[tuple[object, ...], list[Check]] = {}


def checks_of(memory: Memory) -> list[Check]:
    """Those of the notes that could be sent anywhere. `memory` must have been read for this request."""
    key = (memory.pk, memory.revision, memory.today())
    if not memory.enabled:
        return []
    if (checks := _cache.get(key)) is None:
        notes = memory.notes.sendable().exclude(commands=[]).order_by("created_at")
        rows = notes.values_list("id", "version", "commands", "run_first", "on_match", "project")
        checks = [
            Check(f"{note_id}:{version}", commands, run_first, on_match == OnMatch.BLOCK, project)
            for note_id, version, commands, run_first, on_match, project in rows
        ]
        if len(_cache) >= _MOST_CACHED:
            _cache.clear()
        _cache[key] = checks
    return checks


def note_id_of(check: Check) -> UUID:
    return UUID(check.key.partition(":")[0])

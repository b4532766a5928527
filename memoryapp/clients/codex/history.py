"""Codex's live history. A fork or a rewind starts a new log, which points into the earlier one."""

import re
from pathlib import Path

from memoryapp.clients.history import NoHistory, lines_backwards, texts_in
from memoryapp.clients.hooks import Passage
from memoryapp.formats.loose import as_count, as_dict, as_text

_GENERATIONS = 200
_SIGNS = (b"saved-memory", b'"session_meta"', b'"compacted"')


def live_history(log: Path) -> list[Passage]:
    passages: list[Passage] = []
    end = None
    for _ in range(_GENERATIONS):
        base = None
        for line in lines_backwards(log, holding=_SIGNS, end=end):
            item = as_dict(line.get("payload"))
            if line.get("type") == "compacted":
                return passages
            if line.get("type") == "session_meta":
                base = as_dict(item.get("history_base"))
            elif line.get("type") == "response_item" and item.get("role") == "developer":
                passages[:0] = map(Passage, texts_in(item.get("content")))
            elif line.get("type") == "response_item":
                passages[:0] = (Passage(text, from_tool=True) for text in texts_in(item.get("output")))
        if base == {}:
            return passages
        if base is None or not (earlier := log_beside(log, as_text(base.get("thread_id")))):
            break
        log, end = earlier, as_count(base.get("end_byte_offset"))
    raise NoHistory


def log_beside(log: Path, thread_id: str) -> Path | None:
    """Another thread's log, in the same Codex home."""
    home = next((each.parent for each in log.parents if each.name.endswith("sessions")), None)
    if home is None or not re.fullmatch(r"[\w-]{1,64}", thread_id):
        return None
    name = f"rollout-*{thread_id}.jsonl"
    places = (f"sessions/*/*/*/{name}", f"archived_sessions/{name}")
    return next((found for place in places for found in home.glob(place)), None)

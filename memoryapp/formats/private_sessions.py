"""The mark that a private session carries in its own history.

A fork copies that history, and a log keeps it whatever becomes of our database. The hook command reads this
module on every event, so it imports little.
"""

import json
import mmap
import re
from collections.abc import Iterable
from contextlib import AbstractContextManager, nullcontext, suppress
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from memoryapp.formats.wire.blocks import Block

# In two halves, so that a session which reads this file does not seem to carry the mark.
MARK = "memoryapp: the user made this session " + "private, so it has no saved notes and saves none."
STATUS = "This session is private: nothing is recalled, saved or recorded."

# Unescaped, it is part of the line's structure, and not of some tool's output.
_FROM_A_HOOK = re.compile(rb'(?<!\\)"hooks?[._]additional_context"')
_FORKED_FROM = re.compile(rb'(?<!\\)"(?:forked_from_id|parent_thread_id)": ?"([\w-]{1,64})"')
_GENERATIONS = 20


def marking_answer(event_name: str) -> bytes:
    """What a hook prints to mark its session."""
    context = {"hookEventName": event_name, "additionalContext": MARK}
    return json.dumps({"hookSpecificOutput": context, "systemMessage": f"memoryapp: {STATUS}"}).encode()


def carries_mark(blocks: "Iterable[Block]") -> bool:
    return any(block.kind == "injection" and MARK in block.text for block in blocks)


def log_is_private(log: Path) -> bool:
    """Whether the log has the mark, or the log of a session that it comes from."""
    for _ in range(_GENERATIONS):
        if has_mark(log):
            return True
        if (parent := _parent_log(log)) is None:
            break
        log = parent
    return False


def has_mark(log: Path) -> bool:
    with _mapped(log) as content:
        end = 0
        while (found := content.find(MARK.encode(), end)) >= 0:
            line_end = content.find(b"\n", found)
            end = line_end if line_end >= 0 else len(content)
            if _FROM_A_HOOK.search(content[content.rfind(b"\n", 0, found) + 1 : end]):
                return True
    return False


def _mapped(log: Path) -> AbstractContextManager[mmap.mmap | bytes]:
    """Empty where there is nothing to read: a client may name its log before it writes to it."""
    with suppress(OSError, ValueError):
        if log.is_file():
            with log.open("rb") as file:
                return mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
    return nullcontext(b"")


def _parent_log(log: Path) -> Path | None:
    """Claude Code keeps sub-agents below the session's name. Codex names a parent in the first line."""
    if subagents := next((folder for folder in log.parents if folder.name == "subagents"), None):
        return subagents.parent.with_name(f"{subagents.parent.name}.jsonl")
    home = next((each.parent for each in log.parents if each.name.endswith("sessions")), None)
    if home is None or not log.name.startswith("rollout-"):
        return None
    with _mapped(log) as content:
        parent = _FORKED_FROM.search(content[: content.find(b"\n")])
    name = f"rollout-*{parent[1].decode()}.jsonl" if parent else ""
    places = (f"sessions/*/*/*/{name}", f"archived_sessions/{name}") if parent else ()
    return next((found for place in places for found in home.glob(place)), None)

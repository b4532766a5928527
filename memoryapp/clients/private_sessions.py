"""The mark that a private session carries in its own history.

A fork copies that history, and a log keeps it whatever becomes of our database. The hook command reads this
module on every event, so it imports little.
"""

import mmap
import re
from collections.abc import Iterable
from contextlib import AbstractContextManager, nullcontext, suppress
from pathlib import Path
from typing import TYPE_CHECKING

from memoryapp.clients.hooks import HookEvent, Hooks

if TYPE_CHECKING:
    from memoryapp.formats.wire.blocks import Block

# In two halves, so that a session which reads this file does not seem to carry the mark.
MARK = "memoryapp: the user made this session " + "private, so it has no saved notes and saves none."
STATUS = "This session is private: nothing is recalled, saved or recorded."

_GENERATIONS = 20


def marking_answer(hooks: Hooks, event: HookEvent) -> bytes:
    """What a hook prints to mark its session."""
    return hooks.telling_user(hooks.adding_context(event, MARK), f"memoryapp: {STATUS}")


def carries_mark(blocks: "Iterable[Block]") -> bool:
    return any(block.kind == "injection" and MARK in block.text for block in blocks)


def log_is_private(log: Path, hooks: Hooks) -> bool:
    """Whether the log has the mark, or the log of a session that it comes from."""
    for _ in range(_GENERATIONS):
        if has_mark(log, hooks):
            return True
        if (parent := hooks.parent_log(log)) is None:
            break
        log = parent
    return False


def has_mark(log: Path, hooks: Hooks) -> bool:
    if not hooks.hook_text_sign:
        return False
    # Unescaped, the sign is part of the line's structure, and not of some tool's output.
    from_a_hook = rb"(?<!\\)" + re.escape(hooks.hook_text_sign)
    with mapped(log) as content:
        end = 0
        while (found := content.find(MARK.encode(), end)) >= 0:
            line_end = content.find(b"\n", found)
            end = line_end if line_end >= 0 else len(content)
            if re.search(from_a_hook, content[content.rfind(b"\n", 0, found) + 1 : end]):
                return True
    return False


def mapped(log: Path) -> AbstractContextManager[mmap.mmap | bytes]:
    """Empty where there is nothing to read: a client may name its log before it writes to it."""
    with suppress(OSError, ValueError):
        if log.is_file():
            with log.open("rb") as file:
                return mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
    return nullcontext(b"")

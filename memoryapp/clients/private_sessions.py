"""The mark that a private session carries in its own history.

A fork copies that history, and a log keeps it whatever becomes of our database. The hook command reads this
module on every event, so it imports little.
"""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from memoryapp.clients.hooks import HookEvent, Hooks

if TYPE_CHECKING:
    from memoryapp.formats.wire.blocks import Block

# In two halves, so that a session which reads this file does not seem to carry the mark.
MARK = "memoryapp: the user made this session " + "private, so it has no saved notes and saves none."
STATUS = "This session is private: nothing is recalled, saved or recorded."

_GENERATIONS = 20
_BLOCK_BYTES = 1 << 18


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
    marked = (text for text in whole_lines(log) if MARK.encode() in text)
    lines = (line for text in marked for line in text.split(b"\n"))
    return any(MARK.encode() in line and re.search(from_a_hook, line) for line in lines)


def whole_lines(log: Path, *, last: int | None = None) -> Iterator[bytes]:
    """Many at a time, of the file or of its `last` bytes. A client may name its log before it writes to it.

    A mapped file would end this process, were it cut meanwhile.
    """
    with suppress(OSError, ValueError):
        if log.is_file():
            with log.open("rb") as file:
                file.seek(max(log.stat().st_size - last, 0) if last else 0)
                while text := file.read(_BLOCK_BYTES):
                    yield text + file.readline()

"""Sharing one answer among the hooks that a client runs for one event, to get past its cap on each.

The first to arrive asks the server and leaves the other parts in a file. Each then takes the next part, and
whoever prints the last one confirms. So the event is handled once, in whatever order they run.
"""

import hashlib
import json
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TypedDict

from filelock import FileLock

from memoryapp.clients.hooks import FURTHER_PARTS
from memoryapp.clients.program import HOOK_SECONDS
from memoryapp.home import home_folder


class _Round(TypedDict):
    began: float
    # The numbers of the hooks that have had their turn.
    seen: list[str]
    outputs: list[str]
    ticket: str


def print_share(event: bytes, *, part: str, parts: int, ask: Callable[[], tuple[bytes, str]]) -> str:
    """Returns the ticket, if this hook is the one to confirm."""
    folder = home_folder() / "hook-parts"
    folder.mkdir(mode=0o700, exist_ok=True)
    file = folder / f"{hashlib.sha256(event).hexdigest()[:32]}.json"
    _sweep(folder)
    with FileLock(file.with_suffix(".lock"), timeout=HOOK_SECONDS - 2):
        current = _open_round(file, part)
        if current is None:
            current = _Round(began=time.time(), seen=[], outputs=[], ticket="")
            # Should asking fail, the others need not try again.
            file.write_text(json.dumps(current | {"seen": [part]}))
            output, current["ticket"] = ask()
            first = json.loads(output or "{}")
            further = first.pop(FURTHER_PARTS, [])
            current["outputs"] = [json.dumps(each) for each in (first, *further) if each]
        current["seen"].append(part)
        if current["outputs"]:
            sys.stdout.buffer.write(current["outputs"].pop(0).encode())
            sys.stdout.buffer.flush()
        ticket = ""
        if not current["outputs"]:
            ticket, current["ticket"] = current["ticket"], ""
        if len(current["seen"]) < parts:
            file.write_text(json.dumps(current))
        else:
            file.unlink()
        return ticket


def _open_round(file: Path, part: str) -> _Round | None:
    """A session that is resumed twice sends the same event twice."""
    try:
        found: _Round = json.loads(file.read_bytes())
    except (FileNotFoundError, ValueError):
        return None
    return found if part not in found["seen"] and time.time() - found["began"] < HOOK_SECONDS else None


def _sweep(folder: Path) -> None:
    """A hook that was killed leaves its part behind."""
    for file in folder.iterdir():
        with suppress(OSError):
            if time.time() - file.stat().st_mtime > 3 * HOOK_SECONDS:
                file.unlink()

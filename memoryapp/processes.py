"""Which processes are using a home folder. Each holds a lock file there for as long as it lives."""

import atexit
import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock

from memoryapp.home import is_held

DRAFT_PREFIX = ".memoryapp-"
# A process id is not enough: containers that share a home may have the same one.
TOKEN = secrets.token_hex(6)

_door: dict[Path, FileLock] = {}
_held: dict[Path, FileLock] = {}


@contextmanager
def door_closed(home: Path) -> Iterator[None]:
    """No other process can join meanwhile."""
    with _door.setdefault(home, FileLock(home / "door.lock")):
        yield


def join_home(home: Path, name: str) -> None:
    """Waits for a restore that is under way, and clears away what killed processes left."""
    if home in _held:
        return
    with door_closed(home):
        file = home / "running" / f"{name}-{os.getpid()}-{TOKEN}.lock"
        file.parent.mkdir(exist_ok=True)
        lock = _held[home] = FileLock(file, thread_local=False)
        lock.acquire()
        atexit.register(_leave, lock)
        living = {TOKEN, *(each.stem.rpartition("-")[2] for each in _living(home))}
        for draft in [*home.glob(f"{DRAFT_PREFIX}*/"), *home.glob(f"backups/{DRAFT_PREFIX}*/")]:
            if draft.name.removeprefix(DRAFT_PREFIX).partition("-")[0] not in living:
                shutil.rmtree(draft, ignore_errors=True)


def other_processes(home: Path) -> list[str]:
    """Such as "mcp (process 412)". Ask with the door closed."""
    return ["{} (process {})".format(*file.stem.rsplit("-", 2)) for file in _living(home)]


def _living(home: Path) -> Iterator[Path]:
    for file in sorted(home.glob("running/*-*-*.lock")):
        if file.stem.endswith(TOKEN):
            continue
        if is_held(file):
            yield file
        else:
            file.unlink(missing_ok=True)


def _leave(lock: FileLock) -> None:
    lock.release()
    with suppress(OSError):
        Path(lock.lock_file).unlink()

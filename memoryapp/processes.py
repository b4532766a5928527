"""Which processes are using a home folder. Each holds a lock file there for as long as it lives."""

import atexit
import os
import secrets
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib.metadata import version
from pathlib import Path

from filelock import FileLock

from memoryapp.home import is_held

RELEASE = version("memoryapp")
DRAFT_PREFIX = ".memoryapp-"
DRAFT, DRAFT_LOCK = "draft.sqlite3", "draft.lock"
# A process id is not enough: containers that share a home may have the same one.
TOKEN = secrets.token_hex(6)

_join_locks: dict[Path, FileLock] = {}
_held: dict[Path, FileLock] = {}


@contextmanager
def others_kept_out(home: Path) -> Iterator[None]:
    """Keep other processes from joining this home meanwhile."""
    # Processes of earlier releases wait on this file too, so it keeps its name.
    with _join_locks.setdefault(home, FileLock(home / "door.lock")):
        yield


def join_home(home: Path, name: str) -> None:
    """Waits for a restore that is under way, and clears away what killed processes left."""
    if home in _held:
        return
    with others_kept_out(home):
        file = home / "running" / f"{name}@{RELEASE}-{os.getpid()}-{TOKEN}.lock"
        file.parent.mkdir(exist_ok=True)
        lock = FileLock(file, thread_local=False)
        lock.acquire()
        _held[home] = lock
        for ended in (each for each in file.parent.glob("*.lock") if each != file and not is_held(each)):
            ended.unlink(missing_ok=True)
        atexit.register(_leave, lock)
        clear_drafts(home)
        clear_drafts(home / "backups")


def is_home_lost() -> bool:
    """Whether the folder that this process joined is gone, even if another now has its name."""
    return any(not Path(lock.lock_file).exists() for lock in _held.values())


def other_processes(home: Path, *, of_other_releases: bool = False) -> list[str]:
    """Such as "mcp (process 412)"."""
    found = []
    for file in sorted(home.glob("running/*-*-*.lock")):
        title, pid, _ = file.stem.rsplit("-", 2)
        name, _, release = title.partition("@")
        if not file.stem.endswith(TOKEN) and is_held(file) and not (of_other_releases and release == RELEASE):
            found.append(f"{name} (process {pid})")
    return found


@contextmanager
def draft_in(folder: Path) -> Iterator[Path]:
    """An empty, private file. If this process is killed, the next draft in that folder clears it away."""
    clear_drafts(folder)
    with (
        tempfile.TemporaryDirectory(dir=folder, prefix=DRAFT_PREFIX) as own,
        FileLock(Path(own, DRAFT_LOCK)),
    ):
        Path(own, DRAFT).touch(mode=0o600)
        yield Path(own, DRAFT)


def clear_drafts(folder: Path) -> None:
    """Those that killed processes left, whose locks nobody holds."""
    for draft in [file for name in (DRAFT, DRAFT_LOCK) for file in folder.glob(f"{DRAFT_PREFIX}*/{name}")]:
        if not is_held(draft.with_name(DRAFT_LOCK)):
            shutil.rmtree(draft.parent, ignore_errors=True)


def _leave(lock: FileLock) -> None:
    lock.release()
    with suppress(OSError):
        Path(lock.lock_file).unlink()

"""Writes that an answer must not wait for, such as a receipt.

SQLite has one writer at a time. While another has the database, such a write waits in a file in the home
folder, where any process can see it and finish it, even after the one that made it has ended.
"""

import json
import logging
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any
from uuid import uuid4

from django.conf import settings
from django.db import IntegrityError, connection
from django.utils.module_loading import import_string

from memoryapp.errors import Refusal
from memoryapp.models.transactions import DatabaseBusy, write_transaction

logger = logging.getLogger(__name__)

PATIENCE_SECONDS = 0.02
Write = Callable[..., object]


def write_soon(write: Write, /, **arguments: Any) -> None:
    """Call a module's function in a write transaction, now if possible. Its arguments must be JSON.

    Writes are made in the order in which they were asked for.
    """
    can_wait = connection.vendor == "sqlite" and not connection.in_atomic_block
    try:
        if can_wait and not finish_writes(patience=PATIENCE_SECONDS):
            raise DatabaseBusy
        with write_transaction(patience=PATIENCE_SECONDS if can_wait else None):
            write(**arguments)
    except DatabaseBusy:
        _folder().mkdir(exist_ok=True)
        draft = _folder() / f"{time.time_ns():020}-{uuid4().hex}.{_name(write)}.draft"
        draft.write_text(json.dumps(arguments), encoding="ascii")
        draft.rename(draft.with_suffix(".json"))


def waiting_writes(write: Write) -> list[dict[str, Any]]:
    """The arguments of the calls that still wait, oldest first. Read them before the tables they go to."""
    found = []
    for file in sorted(_folder().glob(f"*.{_name(write)}.json")):
        with suppress(FileNotFoundError, ValueError):
            found.append(json.loads(file.read_bytes()))
    return found


def writes_have_waited() -> bool:
    """Whether one was queued or taken up in the last minute, and so may not be committed yet."""
    return _folder().exists() and time.time() - _folder().stat().st_mtime < 60


def finish_writes(*, patience: float | None = None) -> bool:
    """Whether all that waited is written. With patience, it is given about that many seconds."""
    started = time.monotonic()
    for file in sorted(_folder().glob("*.json")):
        if patience is not None and time.monotonic() > started + patience:
            return False
        try:
            with write_transaction(patience=patience):
                # Taken under the write lock, so that no two processes make the same write.
                content = file.read_bytes()
                file.unlink()
                import_string(file.stem.partition(".")[2])(**json.loads(content))
        except DatabaseBusy:
            return False
        except FileNotFoundError:
            continue
        except (IntegrityError, Refusal, ImportError, TypeError, ValueError) as error:
            # Its conversation was deleted meanwhile, or the file is damaged or from another release.
            logger.warning("A waiting write was dropped: %s (%s).", file.name, type(error).__name__)
    return True


def drop_waiting_writes() -> None:
    """They belong to a database that has been replaced."""
    for file in _folder().glob("*"):
        file.unlink(missing_ok=True)


def _folder() -> Path:
    return Path(settings.HOME) / "waiting-writes"


def _name(write: Write) -> str:
    return f"{write.__module__}.{write.__name__}"

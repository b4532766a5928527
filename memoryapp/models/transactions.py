import threading
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext

from django.db import OperationalError, connection, transaction

_sqlite_writer = threading.RLock()


class DatabaseBusy(Exception):
    """Another writer kept a SQLite database for longer than the caller would wait."""


@contextmanager
def write_transaction(*, savepoint: bool = True, patience: float | None = None) -> Iterator[None]:
    """Use this in place of `transaction.atomic`, and never wait on a model or the network inside it.

    SQLite has one writer at a time and lets the others sleep and retry. Queuing this process's
    writers on a lock serves them far sooner. Without a savepoint, an error inside spoils the
    enclosing transaction too. With `patience`, in seconds, it may raise DatabaseBusy.
    """
    with sole_writer(patience), transaction.atomic(savepoint=savepoint):
        yield


def can_write(*, patience: float) -> bool:
    """Whether other writers let go of the database within that many seconds."""
    try:
        with write_transaction(patience=patience):
            return True
    except DatabaseBusy:
        return False


@contextmanager
def sole_writer(patience: float | None = None) -> Iterator[None]:
    if connection.vendor != "sqlite":
        yield
        return
    if not _sqlite_writer.acquire(timeout=-1 if patience is None else patience):
        raise DatabaseBusy
    try:
        with nullcontext() if patience is None else _waiting_at_most(patience):
            yield
    finally:
        _sqlite_writer.release()


@contextmanager
def _waiting_at_most(seconds: float) -> Iterator[None]:
    _set_busy_timeout(seconds)
    try:
        yield
    except OperationalError as error:
        if "locked" in str(error):
            raise DatabaseBusy from error
        raise
    finally:
        if connection.connection is not None:
            _set_busy_timeout(connection.settings_dict["OPTIONS"]["timeout"])


def _set_busy_timeout(seconds: float) -> None:
    connection.ensure_connection()
    connection.connection.execute(f"PRAGMA busy_timeout = {int(seconds * 1_000)}")

import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext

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
    if patience is None or connection.vendor != "sqlite":
        with sole_writer(), transaction.atomic(savepoint=savepoint):
            yield
        return
    if not _sqlite_writer.acquire(timeout=patience):
        raise DatabaseBusy
    with ExitStack() as stack:
        stack.callback(_sqlite_writer.release)
        _set_busy_timeout(patience)
        try:
            stack.enter_context(transaction.atomic(savepoint=savepoint))
        except OperationalError as error:
            raise DatabaseBusy from error
        finally:
            _set_busy_timeout(connection.settings_dict["OPTIONS"]["timeout"])
        yield


def _set_busy_timeout(seconds: float) -> None:
    connection.ensure_connection()
    connection.connection.execute(f"PRAGMA busy_timeout = {int(seconds * 1_000)}")


def sole_writer() -> AbstractContextManager[object]:
    return _sqlite_writer if connection.vendor == "sqlite" else nullcontext()

import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext

from django.db import connection, transaction

_sqlite_writer = threading.RLock()


@contextmanager
def write_transaction(*, savepoint: bool = True) -> Iterator[None]:
    """Use this in place of `transaction.atomic`, and never wait on a model or the network inside it.

    SQLite has one writer at a time and lets the others sleep and retry. Queuing this process's
    writers on a lock serves them far sooner. Without a savepoint, an error inside spoils the
    enclosing transaction too.
    """
    with sole_writer(), transaction.atomic(savepoint=savepoint):
        yield


def sole_writer() -> AbstractContextManager[object]:
    return _sqlite_writer if connection.vendor == "sqlite" else nullcontext()

import threading
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext

from django.db import connection, transaction

_sqlite_writer = threading.RLock()


@contextmanager
def write_transaction() -> Iterator[None]:
    """Use this in place of `transaction.atomic`, and never wait on a model or the network inside it.

    SQLite has one writer at a time and lets the others sleep and retry. Queuing this process's
    writers on a lock serves them far sooner.
    """
    with _sqlite_writer if connection.vendor == "sqlite" else nullcontext(), transaction.atomic():
        yield

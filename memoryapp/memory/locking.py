"""Changes to one memory happen one after another, and each raises its revision."""

from collections.abc import Iterator
from contextlib import contextmanager

from django.db.models import F

from memoryapp.models import Memory
from memoryapp.models.transactions import write_transaction


@contextmanager
def locked(memory: Memory) -> Iterator[None]:
    """A transaction that holds the memory's row, with `memory` read afresh. It may be nested."""
    with write_transaction():
        # no_key lets receipts and records that point at the memory be inserted meanwhile.
        rows = Memory.objects.select_related("tenant").select_for_update(no_key=True, of=["self"])
        memory.refresh_from_db(from_queryset=rows)
        yield


def touch(memory: Memory, *, by: int = 1) -> None:
    """Raise the revision, so that open pages and each process's index catch up.

    `memory.revision` is exact afterwards only within `locked`.
    """
    with write_transaction(savepoint=False):
        Memory.objects.filter(pk=memory.pk).update(revision=F("revision") + by)
    memory.revision += by

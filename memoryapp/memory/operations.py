"""Imports, clearings and erasures: short ones run at once, long ones as tasks, and none is lost to a kill.

A memory's operations run one at a time, in order. Each may be run again from its start.
"""

import logging
import time
from collections.abc import Callable
from datetime import timedelta
from typing import Any
from uuid import UUID

from django.db import connection
from django.db.models import F, Q, QuerySet
from django.utils import timezone
from django.utils.module_loading import import_string
from django_tasks import task

from memoryapp.errors import Code, Refusal
from memoryapp.models import Batch, Memory, Operation
from memoryapp.models.locks import if_free
from memoryapp.models.transactions import write_transaction

logger = logging.getLogger(__name__)

# Is told the step, and how much of it is done where that is known.
Progress = Callable[[str, float | None], None]

# By name, as these modules start operations themselves.
WORK = {
    Operation.Kind.IMPORT: "memoryapp.memory.importing.saving.run_import",
    Operation.Kind.CLEAR: "memoryapp.memory.clearing.run_clearing",
    Operation.Kind.ERASE: "memoryapp.memory.erasing.run_erasure",
}
MANY_NOTES = 500
MOST_ATTEMPTS = 3
PAUSE = timedelta(seconds=15)
KEPT_FOR = timedelta(days=1)
BROKE_OFF = "It broke off. The server's log has the cause."


def unreported(step: str, share: float | None) -> None:
    """For work that nobody watches."""


def start(operation: Operation) -> Operation:
    """Take a saved operation to its end if it is short, and raise what it is refused for; else queue it."""
    if not operation.is_long:
        _run_in_order(operation.memory_id, only_short=True)
        operation.refresh_from_db()
        _raise_error(operation)
    if not operation.finished_at:
        _enqueue(operation.memory_id)
    return operation


def wait_for(operation: Operation) -> Operation:
    """For a caller that owes an answer. If no worker takes the task, the work is done here."""
    patient_until = timezone.now() + PAUSE
    while not operation.finished_at:
        if connection.in_atomic_block or timezone.now() > patient_until:
            _run_in_order(operation.memory_id)
        operation.refresh_from_db()
        _raise_error(operation)
        time.sleep(0 if operation.finished_at else 0.1)
    return operation


def batch_of(operation: Operation) -> Batch | None:
    return operation.memory.batches.filter(pk=operation.pk).first()


def worth_showing(memory: Memory) -> QuerySet[Operation]:
    return memory.operations.filter(Q(finished_at=None) | ~Q(error=""))


def dismiss_failures(memory: Memory) -> None:
    with write_transaction():
        memory.operations.exclude(finished_at=None).exclude(error="").delete()


@task(queue_name="operations")
def run_operations(memory_id: str) -> None:
    _run_in_order(UUID(memory_id))


def resume_abandoned() -> None:
    """Take up what a killed process left, and erasures that met a fault."""
    now = timezone.now()
    # A time far ahead was set by a wrong clock.
    due = Operation.objects.filter(finished_at=None).exclude(due_at__range=(now, now + 2 * PAUSE))
    for memory_id in set(due.values_list("memory", flat=True)):
        if _run_in_order(memory_id, only_short=True) and _unfinished(memory_id).filter(is_long=True).exists():
            _enqueue(memory_id)


def forget_finished() -> None:
    if (old := Operation.objects.filter(finished_at__lt=timezone.now() - KEPT_FOR, error="")).exists():
        with write_transaction():
            old.delete()


def _unfinished(memory_id: UUID) -> QuerySet[Operation]:
    return Operation.objects.filter(memory=memory_id, finished_at=None)


def _enqueue(memory_id: UUID) -> None:
    with write_transaction():
        _unfinished(memory_id).update(due_at=timezone.now() + PAUSE)
        run_operations.enqueue(str(memory_id))


def _run_in_order(memory_id: UUID, *, only_short: bool = False) -> bool:
    """False if another is at it."""
    with if_free(f"operations-{memory_id.hex}") as is_ours:
        tried: list[UUID] = []
        while is_ours and (operation := _unfinished(memory_id).exclude(pk__in=tried).first()):
            # One that waits to be tried again holds up no other.
            if only_short and operation.is_long and not operation.error:
                break
            if not (only_short and operation.is_long):
                _run(operation)
            tried.append(operation.pk)
    return is_ours


def _run(operation: Operation) -> None:
    shown = None

    def progress(step: str, share: float | None) -> None:
        nonlocal shown
        percent = None if share is None else int(share * 50) * 2
        if operation.is_long and (step, percent) != shown:
            shown = step, percent
            _update(operation, step=step, percent=percent)

    _update(operation, attempts=F("attempts") + 1, due_at=timezone.now(), error="")
    try:
        if operation.attempts >= MOST_ATTEMPTS and not _must_be_finished(operation):
            raise Refusal(Code.UNAVAILABLE, f"It was interrupted {MOST_ATTEMPTS} times.")
        import_string(WORK[Operation.Kind(operation.kind)])(operation, progress)
    except Refusal as refusal:
        _fail(operation, refusal)
    except Exception:
        logger.exception("An operation failed: %s.", operation.kind)
        _fail(operation, Refusal(Code.UNAVAILABLE, BROKE_OFF))
    else:
        _update(operation, finished_at=timezone.now(), plan={})


def _must_be_finished(operation: Operation) -> bool:
    """An erasure that has taken its notes cannot be given up. The others are made in one step, or not."""
    return operation.kind == Operation.Kind.ERASE and "notes" in operation.plan


def _fail(operation: Operation, refusal: Refusal) -> None:
    operation.refresh_from_db()
    if _must_be_finished(operation):
        _update(operation, error=refusal.message, due_at=timezone.now() + PAUSE)
    else:
        _update(operation, error=refusal.message, plan={"code": refusal.code}, finished_at=timezone.now())


def _raise_error(operation: Operation) -> None:
    if not operation.error:
        return
    if operation.finished_at:
        # The caller shows it, so the page need not.
        with write_transaction():
            Operation.objects.filter(pk=operation.pk).delete()
    raise Refusal(Code(operation.plan.get("code", Code.UNAVAILABLE)), operation.error)


def _update(operation: Operation, **values: Any) -> None:
    with write_transaction():
        Operation.objects.filter(pk=operation.pk).update(**values)

"""Runs the tasks that django-tasks-db has queued. Another back end brings workers of its own."""

import threading
from datetime import timedelta
from uuid import uuid4

from django.utils import timezone
from django_tasks_db.management.commands.db_worker import Worker
from django_tasks_db.models import DBTaskResult

from memoryapp.models.transactions import write_transaction
from memoryapp.tasks import worker_stopping

WORKER_ID = uuid4().hex
KEEP_RESULTS = timedelta(days=7)


def run_ready_tasks(stopping: threading.Event, queue: str = "*") -> None:
    """One task at a time: left to poll, the library's worker would take the write lock every second."""
    worker_stopping.set(stopping)
    ready = DBTaskResult.objects.ready
    while not stopping.is_set() and (ready() if queue == "*" else ready().filter(queue_name=queue)).exists():
        Worker(
            queue_names=[queue],
            excluded_queue_names=[],
            backend_name="default",
            worker_id=WORKER_ID,
            batch=True,
            max_tasks=1,
            interval=0.1,
            startup_delay=False,
        ).run()


def prune_results() -> None:
    """Killed tasks go too: they would stay marked as running for ever."""
    with write_transaction():
        DBTaskResult.objects.filter(started_at__lt=timezone.now() - KEEP_RESULTS).delete()

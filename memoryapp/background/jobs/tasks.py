"""The task worker, and the sweep that gives it what is due."""

import threading
from datetime import timedelta
from uuid import uuid4

from django.utils import timezone
from django_tasks_db.management.commands.db_worker import Worker
from django_tasks_db.models import DBTaskResult

from memoryapp.background.supervisor import Job, Place
from memoryapp.chat.learning.runs import sweep
from memoryapp.models.transactions import write_transaction

WORKER_ID = uuid4().hex
KEEP_RESULTS = timedelta(days=7)


def run_ready_tasks(stopping: threading.Event) -> None:
    """One task at a time: left to poll, the library's worker would take the write lock every second."""
    while not stopping.is_set() and DBTaskResult.objects.ready().exists():
        Worker(
            queue_names=["*"],
            excluded_queue_names=[],
            backend_name="default",
            worker_id=WORKER_ID,
            batch=True,
            max_tasks=1,
            interval=0.1,
            startup_delay=False,
        ).run()


def prune_results(_: threading.Event) -> None:
    """Killed tasks go too: they would stay marked as running for ever."""
    with write_transaction():
        DBTaskResult.objects.filter(started_at__lt=timezone.now() - KEEP_RESULTS).delete()


JOBS = [
    Job(name="tasks", run=run_ready_tasks, every=1, place=Place.WORKER),
    Job(name="learning sweep", run=lambda _: sweep(), every=20, place=Place.WORKER),
    Job(name="task results", run=prune_results, every=6 * 60 * 60, place=Place.WORKER),
]

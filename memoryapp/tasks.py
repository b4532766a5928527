"""One-off background work is a task of Django's Tasks API. To add one:

1. Put `@task(queue_name=...)` on a function beside its service, and enqueue it with the id of a row.
2. Leave a task of a second or two on the default queue. A longer kind gets a queue of its own in
   `settings.TASK_QUEUES`: each queue has its own thread, so it holds up no other.
3. Keep progress in that row, and have a sweep in `background/jobs.py` enqueue it again when it has gone
   silent. A killed task stays marked as running, and a task may be run twice.
"""

import threading
import time
from collections.abc import Callable
from contextvars import ContextVar

worker_stopping: ContextVar[threading.Event] = ContextVar("worker_stopping")


def stop_event() -> threading.Event:
    """Set when the process that runs this task shuts down. Under another back end, it never is."""
    return worker_stopping.get(threading.Event())


def time_limit(seconds: float) -> Callable[[], bool]:
    """A `should_stop` for work that a request does itself, and can leave unfinished."""
    deadline = time.monotonic() + seconds
    return lambda: time.monotonic() > deadline

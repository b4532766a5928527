"""Runs each job in a thread of its own, and starts it again when it fails."""

import logging
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass

from django.db import connections

from memoryapp.models.resting import Rest

logger = logging.getLogger(__name__)

FIRST_RETRY_SECONDS = 1.0
LONGEST_RETRY_SECONDS = 30.0
STOP_SECONDS = 5.0


@dataclass(frozen=True)
class Job:
    """`run` gets the event that is set at shutdown. With no `every`, it runs until it first succeeds."""

    name: str
    run: Callable[[threading.Event], object]
    every: float | None = None
    # Seconds before its first run.
    delay: float = 0


class Supervisor:
    def __init__(self, jobs: list[Job]) -> None:
        self.stopping = threading.Event()
        self._threads = [
            threading.Thread(target=self._keep_running, args=[job], name=job.name, daemon=True)
            for job in jobs
        ]

    def start(self) -> None:
        for thread in self._threads:
            thread.start()

    def stop(self) -> None:
        """Work that outlasts the wait is cut off; every job can pick up where it was."""
        self.stopping.set()
        deadline = time.monotonic() + STOP_SECONDS
        for thread in self._threads:
            thread.join(max(deadline - time.monotonic(), 0))

    def _keep_running(self, job: Job) -> None:
        pause, retry, rest = job.delay, FIRST_RETRY_SECONDS, Rest()
        while not self.stopping.wait(pause):
            if rest.goes_on():
                continue
            try:
                job.run(self.stopping)
            except Exception:
                logger.exception("The job '%s' failed; it runs again in %.0f s.", job.name, retry)
                pause, retry, rest = retry, min(retry * 2, LONGEST_RETRY_SECONDS), Rest()
            else:
                if job.every is None:
                    return
                pause, retry = job.every, FIRST_RETRY_SECONDS
            finally:
                connections.close_all()

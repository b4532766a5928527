"""Runs each job in a thread of its own, and starts it again when it fails."""

import logging
import pkgutil
import threading
import time
from collections.abc import Callable, Collection
from dataclasses import dataclass
from enum import Enum
from importlib import import_module

from django.db import connections

from memoryapp.background import jobs

logger = logging.getLogger(__name__)

FIRST_RETRY_SECONDS = 1.0
LONGEST_RETRY_SECONDS = 30.0
STOP_SECONDS = 5.0


class Place(Enum):
    WEB = "every web process"
    WORKER = "the worker"


@dataclass(frozen=True)
class Job:
    """`run` gets the event that is set at shutdown. With no `every`, it runs until it first succeeds."""

    name: str
    run: Callable[[threading.Event], object]
    every: float | None
    place: Place


def all_jobs() -> list[Job]:
    """The JOBS of each module in the jobs package."""
    modules = pkgutil.iter_modules(jobs.__path__, prefix=f"{jobs.__name__}.")
    return [job for module in modules for job in import_module(module.name).JOBS]


class Supervisor:
    def __init__(self, chosen: Collection[Job]) -> None:
        self.stopping = threading.Event()
        self._threads = [
            threading.Thread(target=self._keep_running, args=[job], name=job.name, daemon=True)
            for job in chosen
        ]

    @classmethod
    def for_places(cls, *places: Place) -> "Supervisor":
        return cls([job for job in all_jobs() if job.place in places])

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
        retry = FIRST_RETRY_SECONDS
        while not self.stopping.is_set():
            try:
                job.run(self.stopping)
            except Exception:
                logger.exception("The job '%s' failed; it runs again in %.0f s.", job.name, retry)
                pause, retry = retry, min(retry * 2, LONGEST_RETRY_SECONDS)
            else:
                if job.every is None:
                    return
                pause, retry = job.every, FIRST_RETRY_SECONDS
            finally:
                connections.close_all()
            self.stopping.wait(pause)

"""Runs each job in a thread of its own, and starts it again when it fails."""

import logging
import pkgutil
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum
from functools import partial
from importlib import import_module

from django.db import connections

from memoryapp.background import jobs

logger = logging.getLogger(__name__)

FIRST_RETRY_SECONDS = 1.0
LONGEST_RETRY_SECONDS = 30.0
HEAD_START_SECONDS = 1.0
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
    def __init__(self, *places: Place) -> None:
        self.stopping = threading.Event()
        self._places = places
        self._threads: list[threading.Thread] = []

    def start(self, after: threading.Event | None = None) -> None:
        """Jobs load slow libraries, so a server lets its first request go ahead of them."""
        self._spawn("supervisor", lambda: self._start_jobs(after))

    def stop(self) -> None:
        """Work that outlasts the wait is cut off; every job can pick up where it was."""
        self.stopping.set()
        deadline = time.monotonic() + STOP_SECONDS
        for thread in self._threads:
            thread.join(max(deadline - time.monotonic(), 0))

    def _start_jobs(self, after: threading.Event | None) -> None:
        if after:
            after.wait(HEAD_START_SECONDS)
        for job in all_jobs():
            if job.place in self._places:
                self._spawn(job.name, partial(self._keep_running, job))

    def _spawn(self, name: str, work: Callable[[], None]) -> None:
        thread = threading.Thread(target=work, name=name, daemon=True)
        thread.start()
        self._threads.append(thread)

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

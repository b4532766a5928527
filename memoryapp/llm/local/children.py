"""Models are fetched and run in child processes.

A child can be stopped at any moment, gives all its memory back, and takes only itself down when native
code meets a damaged file. It gets one line of JSON, reports in lines of JSON, and ends when its parent does.
"""

import json
import os
import queue
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator
from typing import Any

from memoryapp.llm.types import ErrorKind, Json, ModelError

_REPORT_MARK = "memoryapp-report "
_POLL_SECONDS = 0.25


class Child:
    def __init__(self, module: str, **task: Any) -> None:
        self._process = subprocess.Popen(
            # -P keeps the current folder off the import path.
            [sys.executable, "-P", "-m", module],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            text=True,
            errors="replace",
            # Ctrl-C is for the parent, which then closes the child's input.
            start_new_session=True,
        )
        self._reports: queue.SimpleQueue[Json | None] = queue.SimpleQueue()
        assert self._process.stdin
        print(json.dumps(task), file=self._process.stdin, flush=True)
        threading.Thread(target=self._read, name=module, daemon=True).start()

    @property
    def is_running(self) -> bool:
        return self._process.poll() is None

    def reports(self, cancel: threading.Event | None) -> Iterator[Json]:
        """Each report until the child ends, and an empty one now and then while it is silent."""
        while not (cancel and cancel.is_set()):
            try:
                report = self._reports.get(timeout=_POLL_SECONDS)
            except queue.Empty:
                report = {}
            if report is None:
                return
            yield report
        raise ModelError(ErrorKind.CANCELLED, "Stopped.")

    def stop(self) -> None:
        self._process.kill()
        self._process.wait()
        assert self._process.stdin
        self._process.stdin.close()

    def _read(self) -> None:
        assert self._process.stdout
        with self._process.stdout as lines:
            for line in lines:
                if line.startswith(_REPORT_MARK) and line.endswith("\n"):
                    self._reports.put(json.loads(line.removeprefix(_REPORT_MARK)))
        self._reports.put(None)


def report(**fields: Any) -> None:
    sys.stdout.write(f"\n{_REPORT_MARK}{json.dumps(fields)}\n")
    sys.stdout.flush()


def run_as_child(work: Callable[..., None]) -> None:
    def end_with_parent() -> None:
        sys.stdin.read()
        os._exit(0)

    task = json.loads(sys.stdin.readline())
    threading.Thread(target=end_with_parent, daemon=True).start()
    work(**task)
    # A normal exit would wait for the thread that is reading our input.
    os._exit(0)

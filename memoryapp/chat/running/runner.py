"""Runs turns in this process, a thread each, and keeps their leases and checkpoints."""

import logging
import threading
import time

from django.db import connections

from memoryapp.chat.running import leases
from memoryapp.chat.running.answering import run_turn
from memoryapp.chat.running.leases import Lease, LeaseLost
from memoryapp.models import Turn
from memoryapp.models.resting import Rest
from memoryapp.models.transactions import write_transaction

logger = logging.getLogger(__name__)

TURNS_AT_ONCE = 256
STARTS_A_ROUND = 16
CHECKPOINT_SECONDS = 0.08
CHECKPOINTS_A_SECOND = 100
IDLE_SECONDS = 0.4
RENEW_SECONDS = leases.LEASE.total_seconds() / 5
UNEXPECTED = "Something went wrong in the app. The server's log has the details."

_woken = threading.Event()


def wake() -> None:
    """Saves a new turn the wait for the next look. Another process would find it all the same."""
    _woken.set()


def run_to_end(lease: Lease) -> None:
    try:
        run_turn(lease)
    except LeaseLost:
        pass
    except Exception:
        # Where the lease has gone, the chat was deleted under the turn.
        if lease.row.exists():
            logger.exception("Turn %s failed.", lease.turn.pk)
            lease.finish(Turn.State.FAILED, UNEXPECTED)


class Runner:
    def __init__(self) -> None:
        self._running: dict[threading.Thread, Lease] = {}
        self._checkpoint_at = 0.0
        self._renew_at = 0.0

    def run(self, stop: threading.Event) -> None:
        rest = Rest()
        while not stop.is_set():
            _woken.clear()
            if self._running or not rest.goes_on():
                self._keep_leases()
                self._write_checkpoints()
                self._start_ready_turns()
            _woken.wait(CHECKPOINT_SECONDS if self._running else IDLE_SECONDS)
        for lease in self._running.values():
            lease.finish(Turn.State.INTERRUPTED, leases.INTERRUPTED)
            lease.cancel.set()
        for thread in self._running:
            thread.join(1)

    def _start_ready_turns(self) -> None:
        ready = Turn.objects.ready().order_by("created_at").values_list("pk", flat=True)
        # A few at a time, so that a crowd of new turns does not delay the leases of those that run.
        for turn_id in ready[: min(STARTS_A_ROUND, TURNS_AT_ONCE - len(self._running))]:
            if lease := leases.claim(turn_id):
                thread = threading.Thread(target=_run_in_thread, args=[lease], name="turn", daemon=True)
                self._running[thread] = lease
                thread.start()

    def _keep_leases(self) -> None:
        self._running = {thread: lease for thread, lease in self._running.items() if thread.is_alive()}
        tokens = [lease.turn.lease for lease in self._running.values()]
        held = set(Turn.objects.filter(lease__in=tokens).values_list("lease", flat=True))
        for lease in self._running.values():
            if lease.turn.lease not in held:
                lease.cancel.set()
        if time.monotonic() >= self._renew_at:
            self._renew_at = time.monotonic() + RENEW_SECONDS
            leases.renew(tokens)
            leases.interrupt_abandoned()

    def _write_checkpoints(self) -> None:
        """All in one transaction, and less often the more there are, to leave room for other writers."""
        if time.monotonic() < self._checkpoint_at:
            return
        grown = [lease for lease in self._running.values() if lease.streamed != lease.checkpointed]
        if grown:
            with write_transaction():
                for lease in grown:
                    lease.checkpoint()
        self._checkpoint_at = time.monotonic() + len(grown) / CHECKPOINTS_A_SECOND


def _run_in_thread(lease: Lease) -> None:
    try:
        run_to_end(lease)
    finally:
        connections.close_all()

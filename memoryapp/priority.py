"""Long background work stands aside while a prompt is being answered.

They share one interpreter, which a request lets go of at every row that it reads. Beside a busy thread it
has to win it back each time, and takes twice as long.
"""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

LONGEST_WAIT_SECONDS = 1.0
# After a wait, work goes on for this share of it, so that a server which is never idle still gets it done.
TURN = 0.25

_changed = threading.Condition()
_under_way = 0
_turn_ends = 0.0


@contextmanager
def urgent() -> Iterator[None]:
    global _under_way
    with _changed:
        _under_way += 1
    try:
        yield
    finally:
        with _changed:
            _under_way -= 1
            _changed.notify_all()


def give_way() -> None:
    """Call it often, and with no lock or transaction held."""
    global _turn_ends
    started = time.monotonic()
    if _under_way and started >= _turn_ends:
        with _changed:
            _changed.wait_for(lambda: not _under_way, LONGEST_WAIT_SECONDS)
        now = time.monotonic()
        _turn_ends = now + TURN * (now - started)
    # Pages get their turn too.
    time.sleep(0)

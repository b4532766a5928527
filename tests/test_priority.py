import asyncio
import threading
import time

import pytest

from memoryapp import priority
from memoryapp.api.plain_asgi import in_thread
from memoryapp.priority import give_way, urgent


@pytest.fixture(autouse=True)
def no_turn(monkeypatch):
    monkeypatch.setattr(priority, "_turn_ends", 0.0)


def test_background_work_waits_for_an_agents_request_even_one_that_fails(monkeypatch):
    monkeypatch.setattr(priority, "LONGEST_WAIT_SECONDS", 600)
    job = threading.Thread(target=give_way, daemon=True)

    def request():
        job.start()
        job.join(0.05)
        raise LookupError("waiting" if job.is_alive() else "went ahead")

    with pytest.raises(LookupError, match="waiting"):
        asyncio.run(in_thread(request))
    job.join(60)
    assert not job.is_alive()


def test_on_a_server_that_is_never_idle_it_still_gets_a_turn(monkeypatch):
    monkeypatch.setattr(priority, "LONGEST_WAIT_SECONDS", 0.01)
    monkeypatch.setattr(priority, "TURN", 100_000)
    with urgent():
        give_way()
        turn_ends = priority._turn_ends
        give_way()
    assert priority._turn_ends == turn_ends > time.monotonic()

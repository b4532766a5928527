"""The app on uvicorn, inside the test process. Django's own live server would buffer streams."""

import asyncio
import socket
import threading
import time
from concurrent.futures import Future
from contextlib import contextmanager

import uvicorn

# For clients of a test's own plain HTTP server. Loading certificates would cost more than the request.
LOOPBACK = {"trust_env": False, "verify": False}


def wait_until(condition, seconds=60):
    """The condition's first true value."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"still not so after {seconds} s"
        time.sleep(0.02)
    return value


class _Server(uvicorn.Server):
    def __init__(self, config):
        super().__init__(config)
        self.stopping = Future()

    async def main_loop(self):
        """Uvicorn's own looks ten times a second whether to stop, which hundreds of tests would wait for."""
        await self.on_tick(0)
        await asyncio.wrap_future(self.stopping)


@contextmanager
def serving(application, lifespan="on"):
    config = uvicorn.Config(
        application,
        lifespan=lifespan,
        log_config=None,
        access_log=False,
        ws="none",
        timeout_graceful_shutdown=5,
    )
    server = _Server(config)
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        thread = threading.Thread(target=server.run, kwargs={"sockets": [listener]}, daemon=True)
        thread.start()
        wait_until(lambda: server.started or not thread.is_alive())
        assert server.started
        try:
            yield f"http://127.0.0.1:{listener.getsockname()[1]}"
        finally:
            server.stopping.set_result(None)
            thread.join(30)

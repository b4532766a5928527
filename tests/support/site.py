"""The app on uvicorn, inside the test process. Django's own live server would buffer streams."""

import socket
import threading
import time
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
    server = uvicorn.Server(config)
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        thread = threading.Thread(target=server.run, kwargs={"sockets": [listener]}, daemon=True)
        thread.start()
        wait_until(lambda: server.started or not thread.is_alive())
        assert server.started
        try:
            yield f"http://127.0.0.1:{listener.getsockname()[1]}"
        finally:
            server.should_exit = True
            thread.join(30)

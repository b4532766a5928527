"""Where this installation can be reached, for links that leave the browser."""

import json
import os
import socket
from collections.abc import Iterator
from contextlib import contextmanager
from urllib.parse import urlsplit

from memoryapp.home import home_folder, write_private

DEFAULT_PORT = 8765
LOOPBACK_HOSTS = ("127.0.0.1", "localhost", "::1")
SERVER_FILE = "server.json"


def running_server_url() -> str | None:
    """The address that a server on this home folder last announced. It may since have been killed."""
    try:
        return str(json.loads((home_folder() / SERVER_FILE).read_text())["url"])
    except (OSError, ValueError, KeyError):
        return None


def answering_server_url() -> str | None:
    """The announced address, if something is listening there."""
    url = running_server_url()
    if url is None:
        return None
    address = urlsplit(url)
    try:
        socket.create_connection((address.hostname, address.port or 80), timeout=2).close()
    except OSError:
        return None
    return url


def absolute_url(path: str) -> str:
    public = os.environ.get("MEMORYAPP_PUBLIC_URL", "").rstrip("/")
    return (public or running_server_url() or f"http://127.0.0.1:{DEFAULT_PORT}") + path


@contextmanager
def announcing(url: str) -> Iterator[None]:
    file = home_folder() / SERVER_FILE
    write_private(file, json.dumps({"url": url, "pid": os.getpid()}))
    try:
        yield
    finally:
        if running_server_url() == url:
            file.unlink(missing_ok=True)

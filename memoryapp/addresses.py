"""Where this installation can be reached, for links that leave the browser."""

import json
import os
import socket
import sys
from collections import namedtuple
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from urllib.parse import urlsplit

from memoryapp.home import home_folder, write_private

DEFAULT_PORT = 8765
LOOPBACK_HOSTS = ("127.0.0.1", "localhost", "::1")
SERVER_FILE = "server.json"
# Each server holds a lock in here for as long as it lives.
SERVERS_FOLDER = "servers"


# Not typing.NamedTuple: every hook imports this module, and `typing` is slow to load.
class Server(namedtuple("Server", "url pid")):
    url: str
    pid: int


def running_server_url() -> str | None:
    """The address that a server on this home folder last announced. It may since have been killed."""
    server = _read(home_folder() / SERVER_FILE)
    return server and server.url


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


def live_servers() -> list[Server]:
    """After a crash or a reboot, a server's port and process id may be anyone's. Its lock is proof."""
    files = sorted((home_folder() / SERVERS_FOLDER).glob("*.json"))
    return [server for file in files if _is_held(file.with_suffix(".lock")) and (server := _read(file))]


def server_without_lock() -> Server | None:
    """Release 1.0.0 only announced itself. Its process id is no proof, so only its user may end it."""
    from http.client import HTTPConnection, HTTPException

    server = _read(home_folder() / SERVER_FILE)
    if server is None or server.url in (each.url for each in live_servers()):
        return None
    try:
        if sys.platform != "win32":
            os.kill(server.pid, 0)
        with closing(HTTPConnection(urlsplit(server.url).netloc, timeout=2)) as connection:
            connection.request("GET", "/healthz")
            return server if b'"recall"' in connection.getresponse().read(200) else None
    except (OSError, HTTPException):
        return None


def is_server_down() -> bool:
    """Whether our links lead nowhere. Behind a public address, the server may be on another computer."""
    return not os.environ.get("MEMORYAPP_PUBLIC_URL") and not live_servers()


def start_hint(page: str = "") -> str:
    """What goes with any link that we print. Empty while the link works."""
    command = f"memoryapp open {page}".strip()
    return f"The server is not running, so links don't open yet: `{command}` starts it." * is_server_down()


def absolute_url(path: str) -> str:
    public = os.environ.get("MEMORYAPP_PUBLIC_URL", "").rstrip("/")
    return (public or running_server_url() or f"http://127.0.0.1:{DEFAULT_PORT}") + path


@contextmanager
def announcing(url: str) -> Iterator[None]:
    from filelock import FileLock

    server, shared = Server(url, os.getpid()), home_folder() / SERVER_FILE
    own = home_folder() / SERVERS_FOLDER / f"{server.pid}-{urlsplit(url).port}.json"
    own.parent.mkdir(mode=0o700, exist_ok=True)
    for file in own.parent.glob("*.json"):
        if not _is_held(file.with_suffix(".lock")):
            _remove(file)
    try:
        with FileLock(own.with_suffix(".lock")):
            _write(shared, server)
            _write(own, server)
            try:
                yield
            finally:
                others = [other for other in live_servers() if other != server]
                if others and running_server_url() == url:
                    _write(shared, others[0])
                elif running_server_url() == url:
                    shared.unlink(missing_ok=True)
    finally:
        _remove(own)


def _is_held(lock: Path) -> bool:
    """By a shared lock where there are such, so that two who ask don't take each other for a server."""
    try:
        with lock.open("rb") as file:
            if sys.platform == "win32":
                import msvcrt

                msvcrt.locking(file.fileno(), msvcrt.LK_NBLCK, 1)
            else:
                import fcntl

                fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except OSError as error:
        return isinstance(error, PermissionError if sys.platform == "win32" else BlockingIOError)
    return False


def _read(file: Path) -> Server | None:
    try:
        fields = json.loads(file.read_bytes())
        return Server(str(fields["url"]), int(fields.get("pid", 0)))
    except (OSError, ValueError, KeyError, TypeError):
        return None


def _write(file: Path, server: Server) -> None:
    write_private(file, json.dumps(server._asdict()))


def _remove(file: Path) -> None:
    with suppress(OSError):
        file.unlink()
        file.with_suffix(".lock").unlink()

"""Where this installation can be reached, for links that leave the browser."""

import json
import os
from collections import namedtuple
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from urllib.parse import urlsplit

from memoryapp.home import home_folder, is_held, write_private

DEFAULT_PORT = 8765
LOOPBACK_HOSTS = ("127.0.0.1", "localhost", "::1")
# Each server holds a lock in here for as long as it lives.
SERVERS_FOLDER = "servers"


# Not typing.NamedTuple: every hook imports this module, and `typing` is slow to load.
class Server(namedtuple("Server", "url pid")):
    url: str
    pid: int


def live_servers() -> list[Server]:
    """After a crash or a reboot, a server's port and process id may be anyone's. Its lock is proof."""
    files = sorted((home_folder() / SERVERS_FOLDER).glob("*.json"))
    return [server for file in files if is_held(file.with_suffix(".lock")) and (server := _read(file))]


def is_server_down() -> bool:
    """Whether our links lead nowhere. Behind a public address, the server may be on another computer."""
    return not os.environ.get("MEMORYAPP_PUBLIC_URL") and not live_servers()


def start_hint(page: str = "") -> str:
    """What goes with any link that we print. Empty while the link works."""
    command = f"memoryapp open {page}".strip()
    return f"The server is not running, so links don't open yet: `{command}` starts it." * is_server_down()


def absolute_url(path: str) -> str:
    public = os.environ.get("MEMORYAPP_PUBLIC_URL", "").rstrip("/")
    return (public or next((each.url for each in live_servers()), f"http://127.0.0.1:{DEFAULT_PORT}")) + path


@contextmanager
def announcing(url: str) -> Iterator[None]:
    from filelock import FileLock

    server = Server(url, os.getpid())
    own = home_folder() / SERVERS_FOLDER / f"{server.pid}-{urlsplit(url).port}.json"
    own.parent.mkdir(mode=0o700, exist_ok=True)
    for file in own.parent.glob("*.json"):
        if not is_held(file.with_suffix(".lock")):
            _remove(file)
    try:
        with FileLock(own.with_suffix(".lock")):
            write_private(own, json.dumps(server._asdict()))
            yield
    finally:
        _remove(own)


def _read(file: Path) -> Server | None:
    try:
        fields = json.loads(file.read_bytes())
        return Server(str(fields["url"]), int(fields.get("pid", 0)))
    except (OSError, ValueError, KeyError, TypeError):
        return None


def _remove(file: Path) -> None:
    with suppress(OSError):
        file.unlink()
        file.with_suffix(".lock").unlink()

"""Opening a connection to a server that answers. Every hook imports this, so its imports stay light."""

import time
from contextlib import suppress
from http.client import HTTPConnection, HTTPException, HTTPSConnection
from pathlib import Path
from urllib.parse import quote, urlsplit

from memoryapp.addresses import LOOPBACK_HOSTS, SERVERS_FOLDER
from memoryapp.home import home_folder

PATIENCE_SECONDS = 3
# For a server that was silent the last time.
GLANCE_SECONDS = 0.2
# A distant server may need more than a glance, so it gets the full wait again after this long.
DISTANT_RETRY_SECONDS = 120


class Unreachable(Exception):
    """The server has been sent nothing, so the work can still be done another way."""


def reach(url: str, *, patience: float | None = None) -> HTTPConnection:
    """The system accepts connections for a suspended server too, so only a reply shows that it works.

    Unlike urllib, http.client uses no proxy and follows no redirect, so a token goes nowhere else.
    """
    address = urlsplit(url)
    mark = home_folder() / SERVERS_FOLDER / f"{quote(address.netloc, safe='')}.silent"
    if patience is None:
        patience = GLANCE_SECONDS if _was_silent(mark, address.hostname) else PATIENCE_SECONDS
    kind = HTTPSConnection if address.scheme == "https" else HTTPConnection
    server = kind(address.netloc, timeout=patience)
    try:
        # Refused at once, without a token or the database.
        server.request("GET", f"{address.path}/hooks/")
        server.getresponse().read()
    except TimeoutError as error:
        server.close()
        if patience > GLANCE_SECONDS:
            with suppress(OSError):
                mark.parent.mkdir(mode=0o700, exist_ok=True)
                mark.touch()
        raise Unreachable(f"The server at {url} does not answer.") from error
    except (OSError, HTTPException) as error:
        server.close()
        raise Unreachable(f"The server at {url} cannot be reached: {error}") from error
    with suppress(OSError):
        mark.unlink()
    return server


def _was_silent(mark: Path, host: str | None) -> bool:
    try:
        since = mark.stat().st_mtime
    except OSError:
        return False
    return host in LOOPBACK_HOSTS or time.time() - since < DISTANT_RETRY_SECONDS

"""A connected client's hook starts the server where none runs."""

import os
import time
from collections.abc import Mapping

from memoryapp.addresses import live_servers
from memoryapp.cli import connection
from memoryapp.home import home_folder

# Hooks start no server until this file's time has passed.
PAUSE_FILE = "start-paused"
# So that a server that cannot start is not tried at every event.
RETRY_SECONDS = 60
STOPPED_SECONDS = 3_600


def is_wanted(settings: Mapping[str, str]) -> bool:
    """A team's server is its operator's to run."""
    is_off = settings.get(connection.START_SERVER, "").lower() in ("0", "false", "no", "off")
    return not is_off and settings.get("MEMORYAPP_MODE", "").lower() != "team"


def start_if_due(client: str) -> None:
    """It does not wait for the server."""
    is_connected = connection.settings_file(client).exists()
    if is_connected and is_wanted(os.environ) and not _is_paused() and not live_servers():
        from memoryapp.cli.launching import spawn_server

        pause(RETRY_SECONDS)
        spawn_server(port=None)


def pause(seconds: float) -> None:
    file, until = home_folder() / PAUSE_FILE, time.time() + seconds
    file.touch()
    os.utime(file, (until, until))


def _is_paused() -> bool:
    try:
        left = (home_folder() / PAUSE_FILE).stat().st_mtime - time.time()
    except FileNotFoundError:
        return False
    # A time further ahead was set by a wrong clock.
    return 0 < left <= STOPPED_SECONDS

"""Starting the server in the background, and stopping it."""

import os
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from filelock import FileLock

from memoryapp.addresses import DEFAULT_PORT, Server, live_servers
from memoryapp.cli.connection import SESSION_VARIABLES
from memoryapp.cli.reaching import Unreachable, reach
from memoryapp.clients.program import this_program
from memoryapp.errors import Code, Refusal
from memoryapp.home import home_folder, is_held, make_home_folder

LOG_FILE = "server.log"
# An unattended server holds it from its first moment, long before it answers.
UNATTENDED_LOCK = "unattended.lock"
START_SECONDS = 120
# Enough for one that has only just started.
ANSWER_SECONDS = 8
STOP_SECONDS = 20


def serve_command(port: int) -> list[str]:
    return [str(this_program()), "serve", "--unattended", "--port", str(port)]


def check_answers(server: Server) -> None:
    try:
        reach(server.url, patience=ANSWER_SECONDS).close()
    except Unreachable as error:
        raise Refusal(
            Code.UNAVAILABLE,
            f"The server at {server.url} (process {server.pid}) does not answer. It may be suspended, as by "
            "Ctrl+Z. Resume it with `fg` in its terminal, or end it with `memoryapp stop`.",
        ) from error


def ensure_server(*, port: int | None) -> tuple[Server, bool]:
    """The running server, and whether it was started just now. With no port given, any free one will do."""
    home = make_home_folder()
    with FileLock(home / "start.lock"):
        if servers := live_servers():
            check_answers(servers[0])
            return servers[0], False
        log = home / LOG_FILE
        process = spawn_server(port=port)
        try:
            _wait(lambda: process.poll() is not None or bool(live_servers()), START_SECONDS)
            # It gives way to one that a hook has just started.
            _wait_for_start()
        finally:
            # Also after Ctrl+C, so that no half-started server is left behind.
            if not (servers := live_servers()):
                process.kill()
                process.wait()
        if servers:
            return servers[0], True
    said = log.read_text(encoding="utf-8", errors="replace").strip().splitlines()
    raise Refusal(Code.UNAVAILABLE, f"The server did not start. {said[-1] if said else ''} Its log is {log}.")


def spawn_server(*, port: int | None) -> subprocess.Popen[bytes]:
    if port is None:
        port = DEFAULT_PORT if is_free(DEFAULT_PORT) else 0
    return _spawn(serve_command(port), home_folder() / LOG_FILE)


def _wait_for_start() -> None:
    _wait(lambda: bool(live_servers()) or not is_held(home_folder() / UNATTENDED_LOCK), START_SECONDS)


def stop_servers() -> list[Server]:
    _wait_for_start()
    servers = live_servers()
    for sign in (signal.SIGTERM, getattr(signal, "SIGKILL", signal.SIGTERM)):
        for server in live_servers():
            with suppress(ProcessLookupError):
                os.kill(server.pid, sign)
                if sys.platform != "win32":
                    # A suspended process acts on no signal until it is resumed.
                    os.kill(server.pid, signal.SIGCONT)
        if _wait(lambda: not live_servers(), STOP_SECONDS):
            return servers
    raise Refusal(Code.UNAVAILABLE, f"The server (process {servers[0].pid}) does not stop.")


def is_free(port: int) -> bool:
    try:
        socket.create_server(("127.0.0.1", port)).close()
    except OSError:
        return False
    return True


def has_desktop() -> bool:
    """Without one, Python would start a text browser in this terminal."""
    return sys.platform != "linux" or any(map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY", "BROWSER")))


def _spawn(command: list[str], log: Path) -> subprocess.Popen[bytes]:
    """It outlives this terminal, and keeps no project's folder busy."""
    flags = getattr(subprocess, "CREATE_NO_WINDOW", 0) | getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0)
    inherited = {name: value for name, value in os.environ.items() if name not in SESSION_VARIABLES}
    with log.open("wb") as output:
        return subprocess.Popen(
            command,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            cwd=log.parent,
            env=inherited | {"MEMORYAPP_HOME": str(log.parent)},
            start_new_session=True,
            creationflags=flags,
        )


def _wait(is_done: Callable[[], bool], seconds: float) -> bool:
    deadline = time.monotonic() + seconds
    while not is_done():
        if time.monotonic() > deadline:
            return False
        time.sleep(0.05)
    return True

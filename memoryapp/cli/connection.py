"""What `memoryapp connect` stores for a client: its token, and the settings that reach the same data."""

import os
from pathlib import Path
from urllib.parse import quote

from memoryapp.clients.program import PRIVATE_HEADER, PRIVATE_VARIABLE, asks_for_privacy
from memoryapp.home import home_folder

FOLDER = "connections"
SUFFIX = ".env"
TOKEN = "MEMORYAPP_TOKEN"
# Set where the server is on another computer.
SERVER_URL = "MEMORYAPP_SERVER_URL"
START_SERVER = "MEMORYAPP_START_SERVER"
# These describe one client's session, so a server must not inherit them.
SESSION_VARIABLES = (TOKEN, SERVER_URL, PRIVATE_VARIABLE)


class NotConnected(Exception):
    pass


def settings_file(client: str) -> Path:
    return home_folder() / FOLDER / f"{client}{SUFFIX}"


def stored_settings(client: str) -> dict[str, str]:
    try:
        lines = settings_file(client).read_text(encoding="utf-8").split("\n")
    except FileNotFoundError:
        return {}
    pairs = (line.partition("=") for line in lines)
    return {name: value for name, _, value in pairs if name.startswith("MEMORYAPP_")}


def connected_clients() -> list[str]:
    return sorted(file.stem for file in (home_folder() / FOLDER).glob(f"*{SUFFIX}"))


def adopt(*, home: str | None, client: str | None) -> None:
    """Put a connection's settings into this process's environment. Without a client, the first one's."""
    if home:
        os.environ["MEMORYAPP_HOME"] = home
    if client is None and os.environ.get(TOKEN):
        return
    client = client or next(iter(connected_clients()), "")
    os.environ.update(stored_settings(client))
    if not os.environ.get(TOKEN):
        raise NotConnected(f"No token is stored. Run `memoryapp connect {client or 'CLIENT'}`.")


def is_private() -> bool:
    return asks_for_privacy(os.environ.get(PRIVATE_VARIABLE, ""))


def headers(*, token: str) -> dict[str, str]:
    return {"Authorization": f"Bearer {token}"} | ({PRIVATE_HEADER: "1"} if is_private() else {})


def remote_headers(*, token: str, folder: str = ".") -> dict[str, str]:
    """A server elsewhere can't look at our disk, so we tell it which repository a folder is in."""
    from memoryapp.formats.repositories import checkout_of, remote_of

    root = checkout_of(Path(folder).absolute())
    return {
        **headers(token=token),
        "X-Memoryapp-Project": quote(bytes(root)) if root else "",
        "X-Memoryapp-Remote": quote(remote_of(root)) if root else "",
    }

"""What `memoryapp connect` stores for a client: its token, and the settings that reach the same data.

The hook reads this on every prompt, and importing pathlib would take as long as starting Python.
"""
# ruff: noqa: PTH111, PTH118, PTH123

import os

FOLDER = "connections"
SUFFIX = ".env"
TOKEN = "MEMORYAPP_TOKEN"
# Set where the server is on another computer.
SERVER_URL = "MEMORYAPP_SERVER_URL"


class NotConnected(Exception):
    pass


def stored_settings(home: str, client: str) -> dict[str, str]:
    try:
        with open(os.path.join(home, FOLDER, client + SUFFIX), encoding="utf-8") as lines:
            pairs = [line.rstrip("\n").partition("=") for line in lines]
    except FileNotFoundError:
        return {}
    return {name: value for name, _, value in pairs if name.startswith("MEMORYAPP_")}


def adopt(*, home: str | None, client: str | None, likely: tuple[str, ...] = ()) -> tuple[str, str]:
    """Put a connection's settings into this process's environment. Gives the home folder and the client.

    Where no client is named, the first connected one is taken, trying those in `likely` before the rest.
    """
    home = home or os.environ.get("MEMORYAPP_HOME")
    if not home:
        from memoryapp.home import home_folder

        home = str(home_folder())
    home = os.environ["MEMORYAPP_HOME"] = os.path.expanduser(home)

    if client is None and os.environ.get(TOKEN):
        return home, ""
    client = client or _first_connected(home, likely)
    os.environ.update(stored_settings(home, client))
    if not os.environ.get(TOKEN):
        raise NotConnected(f"No token is stored. Run `memoryapp connect {client or 'CLIENT'}`.")
    return home, client


def _first_connected(home: str, likely: tuple[str, ...]) -> str:
    try:
        names = sorted(os.listdir(os.path.join(home, FOLDER)))  # noqa: PTH208
    except FileNotFoundError:
        return ""
    connected = [name.removesuffix(SUFFIX) for name in names if name.endswith(SUFFIX)]
    return next((client for client in (*likely, *connected) if client in connected), "")


def remote_headers(*, token: str, folder: str = ".") -> dict[str, str]:
    """A server elsewhere can't look at our disk, so we tell it which repository a folder is in."""
    from pathlib import Path
    from urllib.parse import quote

    start = Path(folder).absolute()
    root = next((each for each in (start, *start.parents) if (each / ".git").exists()), None)
    return {"Authorization": f"Bearer {token}", "X-Memoryapp-Project": quote(bytes(root)) if root else ""}

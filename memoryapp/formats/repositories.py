"""Which git repository a folder is in, read from its files. Hooks import this, so it stays light.

git itself is never run: it may not be installed, and a repository's settings can make it run anything.
"""

import os
import posixpath
import re
from pathlib import Path
from urllib.parse import unquote

from memoryapp.formats.ssh_hosts import host_behind

_CONFIG_BYTES = 1024 * 1024
_POINTER_BYTES = 4_096
_SECTION = re.compile(r'\s*\[\s*(?:remote(?:\s+"(.*?)"|\.([^\]]+))|[^\]]*)\s*\](.*)', re.IGNORECASE)
_URL = re.compile(r'\s*url\s*=\s*(?:"(.*?)"|([^#;]*))', re.IGNORECASE)
_LOCAL = re.compile(r"file://|[/.~]|[A-Za-z]:[\\/]|\\\\")
_SSH_HOST = re.compile(r"(?:(?:git\+)?ssh://|(?=[^/]*:(?!//)))(?:[^/@]*@)?([\w.-]+)[:/]")
_ADDRESS = re.compile(r"(?:www\.|ssh\.|altssh\.)?(\[[^\]]*\]|[^/:]+)(?::\d+(?=/))?[:/]+(.+)")


def checkout_of(folder: Path) -> Path | None:
    """The top of the checkout or worktree that holds a folder."""
    # Path.exists raises on a folder that we may not read.
    return next((each for each in (folder, *folder.parents) if os.path.exists(each / ".git")), None)  # noqa: PTH110


def main_checkout(checkout: Path) -> Path:
    """For a worktree, the checkout or bare repository that it was added to."""
    own, shared = git_folders(checkout)
    return checkout if own == shared else shared.parent if shared.name == ".git" else shared


def remote_of(checkout: Path) -> str:
    """That of `origin`, or of the only remote. With several and no origin, there is no telling."""
    urls: dict[str, str] = {}
    name = None
    for line in _read(git_folders(checkout)[1] / "config", _CONFIG_BYTES).splitlines():
        if section := _SECTION.match(line):
            name, line = section[1] or section[2], section[3]
        if name and (url := _URL.match(line)):
            urls.setdefault(name, (url[1] or url[2] or "").strip())
    address = urls.get("origin") or (urls.popitem()[1] if len(urls) == 1 else "")
    if not _LOCAL.match(address) and (ssh := _SSH_HOST.match(address)):
        address = address[: ssh.start(1)] + host_behind(ssh[1].lower()) + address[ssh.end(1) :]
    return plain_remote(os.path.realpath(checkout / address) if address.startswith(".") else address)


def plain_remote(address: str) -> str:
    """One spelling, host/owner/name, with no credentials; a folder stays a path. Else empty."""
    address = re.sub(r"^\w+::", "", address.strip())
    if _LOCAL.match(address):
        path = posixpath.normpath(address.removeprefix("file://").replace("\\", "/"))
        return _without_suffix(path) if path.isprintable() else ""
    scheme, _, rest = address.rpartition("://")
    # A password can hold any character, so all up to the last @ goes.
    rest = re.split(r"[?#]", rest.rpartition("@")[2])[0]
    # Without a scheme, what follows the colon is a path, even if it looks like a port.
    parts = _ADDRESS.fullmatch((rest if scheme else re.sub(r":(?=\d+/)", "/", rest)).lower())
    if parts is None:
        return ""
    host, path = parts[1], unquote(parts[2]).lower()
    if host == "dev.azure.com":
        path = path.removeprefix("v3/").replace("/_git/", "/")
    remote = _without_suffix(posixpath.normpath(f"{host}/{path}"))
    return remote if remote.isprintable() and "/" in remote and not re.search(r"[@?#%:]", path) else ""


def _without_suffix(path: str) -> str:
    return re.sub(r"(?:/?\.git)+$", "", path)


def git_folders(checkout: Path) -> tuple[Path, Path]:
    """A worktree's .git is a file that names its own git folder, whose commondir names the shared one."""
    pointer = _read(checkout / ".git", _POINTER_BYTES).removeprefix("gitdir:").strip()
    own = checkout / (pointer or ".git")
    common = _read(own / "commondir", _POINTER_BYTES).strip()
    return own, Path(os.path.realpath(own / common)) if common else own


def _read(file: Path, limit: int) -> str:
    try:
        if not file.is_file():
            return ""
        with file.open(encoding="utf-8-sig", errors="replace") as lines:
            return lines.read(limit).replace("\0", "")
    except (OSError, ValueError):
        return ""

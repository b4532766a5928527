"""The folder that holds all data. Hooks import this on every prompt, so its imports stay light."""

import os
import sys
from pathlib import Path


def home_folder() -> Path:
    if chosen := os.environ.get("MEMORYAPP_HOME"):
        return Path(chosen).expanduser().absolute()
    from platformdirs import user_data_path

    return user_data_path("memoryapp", appauthor=False)


def make_home_folder() -> Path:
    home = home_folder()
    home.mkdir(mode=0o700, parents=True, exist_ok=True)
    status = home.stat()
    if status.st_mode & 0o077 and os.name == "posix" and status.st_uid == os.getuid():
        home.chmod(0o700)
    return home


def write_private(path: Path, content: str) -> None:
    """Replace a file in one step, readable by its owner alone."""
    import tempfile

    descriptor, draft = tempfile.mkstemp(dir=path.parent, prefix=f".{path.name}.")
    try:
        with os.fdopen(descriptor, "w", encoding="utf-8", newline="") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        Path(draft).replace(path)
    finally:
        Path(draft).unlink(missing_ok=True)


def is_held(lock: Path) -> bool:
    """Whether a living process has this lock.

    It asks by a shared lock where there are such, so that two who ask don't take each other for its holder.
    """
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


def secret_key(home: Path) -> str:
    """The installation's key, made on first use. The lock makes racing processes agree on one."""
    path = home / "secret-key"
    if not path.exists():
        import secrets

        from filelock import FileLock

        with FileLock(home / "setup.lock"):
            if not path.exists():
                write_private(path, secrets.token_urlsafe(50))
    return path.read_text().strip()

"""Why something failed, where the cause lies around the program: its home folder, or an upgrade."""

import tempfile
from contextlib import suppress
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path

from memoryapp.errors import Code, Refusal
from memoryapp.home import home_folder
from memoryapp.processes import RELEASE, is_home_lost
from memoryapp.text import shorten

# Read as the process starts, since an upgrade replaces the files.
_MIGRATIONS = {file.stem for file in Path(__file__).with_name("migrations").glob("*.py")}
# A nearly full disk may take a few bytes, and still refuse a page of the database.
_PROBE_BYTES = 256 * 1024
UNKNOWN = "memoryapp had a fault. Its log says more."


def explained(error: BaseException | None) -> Refusal | None:
    """The cause of an unexpected error, if it is not a mistake in the program."""
    # By name, so that a command which never loads Django does not load it here.
    kinds = {kind.__name__ for kind in type(error).__mro__}
    in_database = "DatabaseError" in kinds
    cause = lost_home() or _upgrade(ask_database=in_database)
    if in_database or isinstance(error, OSError):
        cause = cause or unwritable_home()
    if not cause and type(error).__name__ in ("DatabaseError", "OperationalError"):
        said = shorten(str(error), 120).rstrip(".")
        cause = f"The database cannot be used: {said}. `memoryapp doctor` checks it."
    return Refusal(Code.UNAVAILABLE, cause) if cause else None


def cause_of(error: BaseException | None) -> str:
    refusal = explained(error)
    return refusal.message if refusal else UNKNOWN


def lost_home() -> str:
    if not is_home_lost():
        return ""
    return (
        f"The home folder {home_folder()} was deleted or moved while memoryapp ran. "
        "Put it back, or run `memoryapp restore` on a backup, and start again."
    )


def unwritable_home() -> str:
    try:
        with tempfile.TemporaryFile(dir=home_folder()) as probe:
            probe.write(bytes(_PROBE_BYTES))
    except FileNotFoundError:
        return ""
    except OSError as error:
        return (
            f"Nothing can be saved in {home_folder()}: {error.strerror}. Make room on its disk, or make "
            "it writable. `memoryapp export` still gives your notes."
        )
    return ""


def _upgrade(*, ask_database: bool) -> str:
    try:
        is_replaced = version("memoryapp") != RELEASE
    except PackageNotFoundError:
        is_replaced = True
    if is_replaced or (ask_database and _database_is_newer()):
        return "memoryapp was upgraded while this process ran. Restart it, or the agent that started it."
    return ""


def _database_is_newer() -> bool:
    """Asked in a thread of its own, since the failed connection may be in a broken transaction."""
    from concurrent.futures import ThreadPoolExecutor

    from django.db import Error, connection

    def ask() -> bool:
        try:
            with suppress(Error), connection.cursor() as cursor:
                cursor.execute("SELECT name FROM django_migrations WHERE app = 'memoryapp'")
                return any(name not in _MIGRATIONS for (name,) in cursor.fetchall())
            return False
        finally:
            connection.close()

    thread = ThreadPoolExecutor(1)
    try:
        return thread.submit(ask).result(timeout=1)
    except TimeoutError:
        return False
    finally:
        thread.shutdown(wait=False)

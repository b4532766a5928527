"""A backup is one SQLite file, whichever database it came from. Ordinary migrations keep old ones usable."""

import os
import shutil
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from django.conf import settings
from django.db import DEFAULT_DB_ALIAS, connection
from django.db.migrations.loader import MigrationLoader
from django.utils import timezone

from memoryapp.cli.databases import copy_rows, sqlite_file
from memoryapp.errors import Code, Refusal
from memoryapp.models import NotesFolder, Operation
from memoryapp.processes import draft_in

AUTOMATIC_BACKUPS_KEPT = 3
# Whoever holds a backup should not thereby hold a way in.
LEFT_OUT = ("django_session", "memoryapp_signinlink")


def back_up(path: Path) -> None:
    """Safe while the server runs. The file appears only once it is whole."""
    with _scratch_file(beside=path) as draft:
        if connection.vendor == "sqlite":
            with connection.cursor() as cursor:
                cursor.execute("VACUUM INTO %s", [str(draft)])
        else:
            with sqlite_file(draft) as alias:
                copy_rows(source=DEFAULT_DB_ALIAS, target=alias)
        with closing(sqlite3.connect(draft)) as file, file:
            file.execute("PRAGMA secure_delete=ON")
            for table in set(LEFT_OUT) & _tables(file):
                file.execute(f"DELETE FROM {table}")
        with draft.open("rb+") as whole:
            os.fsync(whole.fileno())
        draft.replace(path)


def back_up_automatically(reason: str) -> Path:
    folder: Path = settings.HOME / "backups"
    folder.mkdir(exist_ok=True)
    path = folder / f"{timezone.now():%Y%m%d-%H%M%S-%f}-before-{reason}.sqlite3"
    back_up(path)
    for old in sorted(folder.glob(f"*-before-{reason}.sqlite3"))[:-AUTOMATIC_BACKUPS_KEPT]:
        old.unlink()
    return path


@contextmanager
def checked_copy(path: Path) -> Iterator[Path]:
    """Of a backup, migrated to this release. The backup itself is never written to."""
    with _scratch_file(beside=settings.HOME / "restoring") as copy:
        shutil.copyfile(path, copy)
        _check(copy, name=path.name)
        with sqlite_file(copy) as alias:
            mark_as_restored(alias)
        yield copy


def mark_as_restored(alias: str) -> None:
    NotesFolder.objects.using(alias).update(was_restored=True, set_aside_in="")
    # Carried out now, they would change what is being restored. An erasure under way is still owed.
    Operation.objects.using(alias).exclude(plan__has_key="notes").delete()


def set_aside_if_damaged() -> Path | None:
    """Move an unreadable SQLite database out of the way, so that a backup can take its place."""
    if connection.vendor != "sqlite":
        return None
    database = Path(connection.settings_dict["NAME"])
    if not database.exists() or is_sound(database):
        return None
    connection.close()
    aside = database.with_name(f"damaged-{timezone.now():%Y%m%d-%H%M%S}-{database.name}")
    for suffix in ("", "-wal", "-shm"):
        with suppress(FileNotFoundError):
            Path(f"{database}{suffix}").rename(f"{aside}{suffix}")
    return aside


def is_sound(path: Path) -> bool:
    try:
        with closing(sqlite3.connect(path, timeout=20)) as file:
            return bool(file.execute("PRAGMA integrity_check(1)").fetchone() == ("ok",))
    except sqlite3.OperationalError as error:
        raise Refusal(Code.UNAVAILABLE, f"{path} cannot be read: {error}.") from error
    except sqlite3.DatabaseError:
        return False


def _check(path: Path, *, name: str) -> None:
    if not is_sound(path):
        message = f"{name} is damaged, or is not a memoryapp backup. An export goes to `memoryapp import`."
        raise Refusal(Code.INVALID, message)
    with closing(sqlite3.connect(path)) as file:
        if not {"django_migrations", "memoryapp_note"} <= _tables(file):
            raise Refusal(Code.INVALID, f"{name} is not a memoryapp backup.")
        applied = set(file.execute("SELECT app, name FROM django_migrations WHERE app = 'memoryapp'"))
    if applied - set(MigrationLoader(None).disk_migrations):
        raise Refusal(Code.INVALID, f"{name} was made by a newer memoryapp. Upgrade, then restore it.")


def _tables(file: sqlite3.Connection) -> set[str]:
    return {name for (name,) in file.execute("SELECT name FROM sqlite_master WHERE type = 'table'")}


@contextmanager
def _scratch_file(*, beside: Path) -> Iterator[Path]:
    try:
        with draft_in(beside.parent) as path:
            yield path
    except OSError as error:
        raise Refusal(Code.UNAVAILABLE, f"Cannot write in {beside.parent}: {error.strerror}.") from error

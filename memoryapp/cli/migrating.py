"""Bringing the database up to this release, safely when several processes start at once."""

import gc
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from django.conf import settings
from django.db import connection
from django.db.migrations.executor import MigrationExecutor
from filelock import FileLock

from memoryapp.cli.backups import back_up_automatically
from memoryapp.cli.restoring import finish_restore
from memoryapp.cli.schema import update_schema
from memoryapp.errors import Code, Refusal
from memoryapp.processes import join_home, others_kept_out

POSTGRESQL_LOCK_ID = 0x6D656D6F


def open_home(process: str) -> None:
    """Join the processes that use the home folder, and leave the database ready for use."""
    with others_kept_out(settings.HOME):
        join_home(settings.HOME, process)
        migrate()
        finish_restore()


def open_to_read() -> None:
    """For a home that can't be written, where SQLite can't make the files that it shares with writers."""
    if connection.vendor != "sqlite":
        return
    connection.close()
    # One that failed as it opened still holds the log's index, for writing.
    gc.collect()
    database = Path(connection.settings_dict["NAME"]).absolute()
    log = Path(f"{database}-wal")
    # The newest changes may be in the log alone, which an immutable database leaves unread.
    mode = "mode=ro&readonly_shm=1" if log.exists() and log.stat().st_size else "immutable=1"
    connection.settings_dict.update(NAME=f"{database.as_uri()}?{mode}", OPTIONS={"timeout": 1})
    if _is_behind(MigrationExecutor(connection)):
        _read_migrated_copy()


def _read_migrated_copy() -> None:
    """In memory, for when the disk had no room for an upgrade."""
    original = connection.settings_dict["NAME"]
    connection.close()
    connection.settings_dict["NAME"] = "file:copy?mode=memory&cache=shared"
    connection.ensure_connection()
    with closing(sqlite3.connect(original, uri=True)) as source:
        source.backup(connection.connection)
    update_schema()
    connection.connection.execute("PRAGMA query_only=ON")


def migrate(*, may_be_missing: bool = False) -> None:
    # Every release has made this file just before its first SQLite database.
    was_used = (settings.HOME / "migrate.lock").exists()
    with _one_process_at_a_time():
        if was_used and not may_be_missing:
            _refuse_if_missing()
        executor = MigrationExecutor(connection)
        if not _is_behind(executor):
            return
        if connection.vendor == "sqlite" and executor.loader.applied_migrations:
            back_up_automatically("migration")
        update_schema()


def _refuse_if_missing() -> None:
    """A new, empty database would look as if every note were lost, and hide the cause."""
    file = settings.HOME / "memoryapp.sqlite3"
    if connection.vendor != "sqlite" or connection.settings_dict["NAME"] != str(file):
        return
    if not file.exists() or not file.stat().st_size:
        raise Refusal(
            Code.UNAVAILABLE,
            f"The database {file} is missing or empty, though this home folder has been used. Put it back, "
            "or run `memoryapp restore` on a backup. To start afresh, move the whole folder away.",
        )


def _is_behind(executor: MigrationExecutor) -> bool:
    loader = executor.loader
    if {key for key in loader.applied_migrations if key[0] == "memoryapp"} - set(loader.disk_migrations):
        raise Refusal(
            Code.UNAVAILABLE, "This database was last used by a newer memoryapp. Upgrade to open it."
        )
    return bool(executor.migration_plan(loader.graph.leaf_nodes()))


@contextmanager
def _one_process_at_a_time() -> Iterator[None]:
    if connection.vendor == "postgresql":
        with connection.cursor() as cursor:
            cursor.execute("SELECT pg_advisory_lock(%s)", [POSTGRESQL_LOCK_ID])
            try:
                yield
            finally:
                cursor.execute("SELECT pg_advisory_unlock(%s)", [POSTGRESQL_LOCK_ID])
    else:
        with FileLock(settings.HOME / "migrate.lock"):
            yield

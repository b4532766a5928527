"""Getting deleted text out of a SQLite database's files."""

import time
from pathlib import Path

from django.conf import settings
from django.db import OperationalError, connection, transaction

from memoryapp.errors import Code, Refusal
from memoryapp.models.transactions import sole_writer

CHECKPOINT_TRIES = 20
QUICK_PURGE_BYTES = 20 * 2**20
_FULL_TEXT_INDEXES = "SELECT name FROM sqlite_master WHERE sql LIKE 'CREATE VIRTUAL TABLE % USING fts5%'"


def database_bytes() -> int:
    with connection.cursor() as cursor:
        if connection.vendor == "sqlite":
            cursor.execute("SELECT page_count * page_size FROM pragma_page_count, pragma_page_size")
        else:
            cursor.execute("SELECT pg_database_size(current_database())")
        return int(cursor.fetchone()[0])


def ask_for_purge() -> None:
    """Have the text that this transaction deletes taken out of the files: at once, if that is quick."""
    if connection.vendor == "sqlite":
        transaction.on_commit(_purge_soon, robust=True)


def _purge_soon() -> None:
    _purge_request().touch()
    if database_bytes() <= QUICK_PURGE_BYTES:
        purge_if_asked()


def purge_if_asked() -> None:
    try:
        _purge_request().unlink()
    except FileNotFoundError:
        return
    try:
        purge_deleted_text()
    except (Refusal, OperationalError):
        _purge_request().touch()


def _purge_request() -> Path:
    return Path(settings.HOME, "purge-due")


def purge_deleted_text() -> None:
    """Rewrite a SQLite file: secure_delete misses the free space of pages, and the write-ahead log."""
    if connection.vendor != "sqlite" or connection.in_atomic_block:
        return
    with sole_writer(), connection.cursor() as cursor:
        # A full-text index keeps the words of a deleted row until its segments are merged.
        for (name,) in cursor.execute(_FULL_TEXT_INDEXES).fetchall():
            cursor.execute(f'INSERT INTO "{name}"("{name}") VALUES (\'optimize\')')
        cursor.execute("VACUUM")
        # Each try keeps other writers out for as long as it waits for a reader.
        cursor.execute("PRAGMA busy_timeout = 250")
        try:
            for _ in range(CHECKPOINT_TRIES):
                if not cursor.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]:
                    return
                time.sleep(0.25)
        finally:
            cursor.execute(f"PRAGMA busy_timeout = {connection.settings_dict['OPTIONS']['timeout'] * 1_000}")
    message = (
        "The text is erased, but another program is reading the database, so its log file may still hold "
        "a copy. Close that program."
    )
    raise Refusal(Code.UNAVAILABLE, message)

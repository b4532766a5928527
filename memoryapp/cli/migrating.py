"""Bringing the database up to this release, safely when several processes start at once."""

from collections.abc import Iterator
from contextlib import contextmanager

from django.conf import settings
from django.core.management import call_command
from django.db import connection
from django.db.migrations.executor import MigrationExecutor
from filelock import FileLock

from memoryapp.cli.backups import back_up_automatically
from memoryapp.errors import Code, Refusal

POSTGRESQL_LOCK_ID = 0x6D656D6F


def migrate() -> None:
    with _one_process_at_a_time():
        executor = MigrationExecutor(connection)
        if not _is_behind(executor):
            return
        if connection.vendor == "sqlite" and executor.loader.applied_migrations:
            back_up_automatically("migration")
        call_command("migrate", interactive=False, verbosity=0, skip_checks=True)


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

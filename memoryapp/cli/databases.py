"""Moving every row between databases, which is how backups cross between SQLite and PostgreSQL."""

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path

from django.apps import apps
from django.core.management.color import no_style
from django.db import DEFAULT_DB_ALIAS, connections, transaction
from django.db.models import Model

from memoryapp.cli.schema import update_schema

ROWS_AT_A_TIME = 500


@contextmanager
def sqlite_file(path: Path) -> Iterator[str]:
    """Open a SQLite file as a second database, migrated to this release, and give its alias."""
    alias = str(path)
    settings = {DEFAULT_DB_ALIAS: {"ENGINE": "django.db.backends.sqlite3", "NAME": str(path)}}
    connections.settings[alias] = connections.configure_settings(settings)[DEFAULT_DB_ALIAS]
    try:
        update_schema(alias)
        yield alias
    finally:
        connections[alias].close()
        del connections[alias], connections.settings[alias]


def copy_rows(*, source: str, target: str) -> None:
    """Replace the target's rows with the source's as of one moment, wholly or not at all."""
    tables = list(apps.get_app_config("memoryapp").get_models(include_auto_created=True))
    writing = connections[target]
    with transaction.atomic(using=source), transaction.atomic(using=target), writing.cursor() as cursor:
        if connections[source].vendor == "postgresql":
            with connections[source].cursor() as reading:
                reading.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ READ ONLY")
        for statement in writing.ops.sql_flush(no_style(), [table._meta.db_table for table in tables]):
            cursor.execute(statement)
        # Foreign keys are checked at commit, so the order of tables does not matter.
        for table in tables:
            _copy_table(table, source, target)
        for statement in writing.ops.sequence_reset_sql(no_style(), tables):
            cursor.execute(statement)


def _copy_table(table: type[Model], source: str, target: str) -> None:
    rows = table._base_manager.using(source).order_by("pk").iterator(chunk_size=ROWS_AT_A_TIME)
    while chunk := list(islice(rows, ROWS_AT_A_TIME)):
        table._base_manager.using(target).bulk_create(chunk)

"""Giving a database this release's tables."""

from typing import Any

from django.apps import apps
from django.core.management import call_command
from django.core.management.sql import emit_post_migrate_signal
from django.db import DEFAULT_DB_ALIAS, connections
from django.db.migrations.loader import MigrationLoader
from django.db.migrations.recorder import MigrationRecorder


def update_schema(alias: str = DEFAULT_DB_ALIAS) -> None:
    """Migrate a database. An empty one gets the same tables straight from the models, many times sooner."""
    connection = connections[alias]
    if connection.introspection.table_names():
        call_command("migrate", database=alias, interactive=False, verbosity=0, skip_checks=True)
        return
    applied: Any = MigrationRecorder.Migration
    # One transaction, so that a process that is killed leaves the database empty.
    with connection.schema_editor() as editor:
        for table in (applied, *apps.get_models()):
            editor.create_model(table)
        applied.objects.using(alias).bulk_create(
            applied(app=app, name=name) for app, name in sorted(MigrationLoader(None).disk_migrations)
        )
    emit_post_migrate_signal(verbosity=0, interactive=False, db=alias)

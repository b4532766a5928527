"""Fills the configured database from a backup, in the backup's own schema, as its release would have."""

import sys

from memoryapp.cli.support import load_django


def main(backup):
    load_django()
    from django.core.management.color import no_style
    from django.db import connection, connections, transaction
    from django.db.migrations.executor import MigrationExecutor
    from django.db.migrations.recorder import MigrationRecorder

    settings = {"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": backup}}
    connections.settings["backup"] = connections.configure_settings(settings)["default"]
    latest = dict(sorted(MigrationRecorder(connections["backup"]).applied_migrations()))
    state = MigrationExecutor(connection).migrate(list(latest.items()))
    tables = list(state.apps.get_app_config("memoryapp").get_models(include_auto_created=True))
    with transaction.atomic(), connection.cursor() as cursor:
        for table in tables:
            table._base_manager.bulk_create(table._base_manager.using("backup"))
        for statement in connection.ops.sequence_reset_sql(no_style(), tables):
            cursor.execute(statement)


if __name__ == "__main__":
    main(sys.argv[1])

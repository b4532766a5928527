"""Looking for text in all that the app holds."""

import subprocess

from django.conf import settings
from django.db import connection


def everything_stored():
    """Every row of every table that the schema has, once pending writes are done."""
    # Here, as the real clients' driver uses this module without Django.
    from memoryapp.api.gateway.recording import _LANES
    from memoryapp.models.deferred import finish_writes

    for lane in _LANES:
        lane.submit(lambda: None).result()
    finish_writes()
    rows = []
    with connection.cursor() as cursor:
        for table in connection.introspection.table_names(cursor):
            cursor.execute(f"SELECT * FROM {connection.ops.quote_name(table)}")
            rows += cursor.fetchall()
    return str(rows)


def every_file(home=None):
    """Read by another process, since closing a database's file would drop this one's locks on it."""
    command = ["find", home or settings.HOME, "-type", "f", "-exec", "cat", "{}", "+"]
    return subprocess.run(command, capture_output=True).stdout.decode(errors="replace")

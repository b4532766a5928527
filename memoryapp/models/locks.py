"""Locks between processes that end with their holder, however it ends."""

import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from django.conf import settings
from django.db import connection
from filelock import FileLock, Timeout


@contextmanager
def if_free(name: str) -> Iterator[bool]:
    """Hold the named lock, and give True; or give False at once, because another has it."""
    with ExitStack() as held:
        if connection.vendor == "postgresql":
            key = zlib.crc32(name.encode())
            if is_ours := _ask("pg_try_advisory_lock", key):
                held.callback(_ask, "pg_advisory_unlock", key)
        else:
            try:
                held.enter_context(FileLock(settings.HOME / f"{name}.lock", blocking=False))
                is_ours = True
            except Timeout:
                is_ours = False
        yield is_ours


def _ask(function: str, key: int) -> bool:
    with connection.cursor() as cursor:
        cursor.execute(f"SELECT {function}(%s)", [key])
        return bool(cursor.fetchone()[0])

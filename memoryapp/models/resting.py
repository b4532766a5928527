"""Background work follows from writes, so it is looked for ever less often while nobody writes."""

import os
import time

from django.db import connection

# A write this recent may not have been committed when a round looked.
SETTLED_SECONDS = 1
# Some work falls due by the clock alone.
LONGEST_REST_SECONDS = 60


class Rest:
    """Tells one polling loop which of its rounds it may skip. Any write ends a rest."""

    def __init__(self) -> None:
        self._until, self._written_at = 0.0, 0.0
        # Every process's writes go to this file. Asking the file system costs far less than a query.
        self._log = f"{connection.settings_dict['NAME']}-wal" if connection.vendor == "sqlite" else ""

    def goes_on(self) -> bool:
        try:
            written_at = os.stat(self._log).st_mtime  # noqa: PTH116 - this is all that an idle server does
        except OSError:
            return False
        if written_at == self._written_at and time.monotonic() < self._until:
            return True
        quiet = time.time() - written_at
        self._written_at = written_at
        self._until = time.monotonic() + min(quiet, LONGEST_REST_SECONDS) if quiet > SETTLED_SECONDS else 0
        return False

"""Background work follows from writes, so it looks for less while nobody writes."""

import time
from pathlib import Path

from django.db import connection

QUIET_SECONDS = 30
# Some work falls due by the clock alone.
LONGEST_REST_SECONDS = 20


class Rest:
    """Tells one polling loop which of its rounds it may skip."""

    def __init__(self) -> None:
        self._until = 0.0
        is_sqlite = connection.vendor == "sqlite"
        # Every process's writes go to this file. Asking the file system costs far less than a query.
        self._log = Path(f"{connection.settings_dict['NAME']}-wal") if is_sqlite else None

    def goes_on(self) -> bool:
        if time.monotonic() < self._until and self._is_quiet():
            return True
        self._until = time.monotonic() + LONGEST_REST_SECONDS
        return False

    def _is_quiet(self) -> bool:
        try:
            return self._log is not None and time.time() - self._log.stat().st_mtime > QUIET_SECONDS
        except OSError:
            return False

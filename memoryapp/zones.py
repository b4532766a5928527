"""Time zones by their IANA names, and this computer's."""

import os
import time
from datetime import UTC, datetime, tzinfo
from functools import cache, lru_cache
from zoneinfo import available_timezones


@cache
def zone_names() -> frozenset[str]:
    # Some systems keep these two files among the zones. They name no place, and no browser knows them.
    return frozenset(available_timezones() - {"Factory", "localtime"})


def restore_computer_zone(variable: str | None) -> None:
    """Django sets TZ to UTC, which hides the zone from this process and from every one that it starts."""
    os.environ.pop("TZ", None)
    if variable is not None:
        os.environ["TZ"] = variable
    if hasattr(time, "tzset"):
        time.tzset()


def computer_zone() -> tzinfo:
    """Read again each minute, because a laptop travels while its server runs."""
    return _computer_zone(int(time.monotonic() // 60))


@lru_cache(maxsize=1)
def _computer_zone(_minute: int) -> tzinfo:
    import tzlocal

    try:
        return tzlocal.reload_localzone()
    except (LookupError, ValueError, OSError):
        # A setting such as TZ=PST8 gives an offset, and names no zone.
        return datetime.now(UTC).astimezone().tzinfo or UTC

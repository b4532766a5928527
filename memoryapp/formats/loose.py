"""Reading JSON that another program wrote, where any field may be missing or of another type."""

import json
from typing import Any

Json = dict[str, Any]

# The largest figure that an integer column holds on every database.
LARGEST_COUNT = 2**31 - 1


def as_dict(value: Any) -> Json:
    return value if isinstance(value, dict) else {}


def as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else []


def as_text(value: Any) -> str:
    return value if isinstance(value, str) else ""


def as_count(value: Any) -> int | None:
    """A token count, or None for anything that cannot be one."""
    if isinstance(value, str) and value.isdecimal() and len(value) <= len(str(LARGEST_COUNT)):
        value = int(value)
    if isinstance(value, bool) or not isinstance(value, int | float):
        return None
    return int(value) if 0 <= value <= LARGEST_COUNT else None


def total(*values: Any) -> int | None:
    """The sum of the counts that are given, or None if none is."""
    counts = [count for value in values if (count := as_count(value)) is not None]
    return as_count(sum(counts)) if counts else None


def to_text(value: Any) -> str:
    """A string as it is, and anything else as JSON."""
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)

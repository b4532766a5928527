"""Logs that are safe to share: they say what failed and where, and hold no note text, key or token."""

import logging
import re
import traceback
from typing import Any

_SECRETS = re.compile(r"(?<=/sign-in/)[\w-]{20,}|(?<=/invitations/)[\w-]{20,}|mapp_[\w-]+")


class DiscreetFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        record.exc_text = None  # Another handler may have cached the full text.
        return _SECRETS.sub("[hidden]", super().format(record))

    def formatException(self, ei: Any) -> str:
        error, chain = ei[1], []
        while error is not None and error not in chain:
            chain.append(error)
            error = error.__cause__ or (None if error.__suppress_context__ else error.__context__)
        return "\n\nwhich led to:\n\n".join(map(_describe, reversed(chain)))


def _describe(error: BaseException) -> str:
    """An exception's message often quotes the value that caused it, so only the system's own are shown."""
    name = type(error).__name__
    if isinstance(error, OSError) and error.strerror:
        name += f": {error.strerror}"
    elif name == "OperationalError" or isinstance(error, ImportError):
        name += f": {str(error).partition(chr(10))[0]}"
    return "".join(["Traceback (most recent call last):\n", *traceback.format_tb(error.__traceback__), name])

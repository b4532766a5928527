"""What is left of a conversation's text for storing: no private text, and no secrets."""

from typing import Any

from memoryapp.formats.private import change_strings, without_private
from memoryapp.formats.secrets import mask_secrets
from memoryapp.text import storable, storable_json


class Redacted(str):
    """Text that has been through `redact`, and is not searched a second time."""

    __slots__ = ()


def redact(text: str) -> Redacted:
    return text if isinstance(text, Redacted) else Redacted(mask_secrets(without_private(storable(text))))


def redact_json(value: Any) -> Any:
    return change_strings(redact, storable_json(value))

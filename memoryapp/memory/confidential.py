"""What a note's wording must not hold: private text never, and a secret only when the user confirms it."""

from collections.abc import Mapping
from typing import Any, TypeVar, cast

from memoryapp.errors import Code, Refusal
from memoryapp.formats.note_fields import WORDING, Shape, wording_in
from memoryapp.formats.private import (
    PLACEHOLDER,
    has_private,
    is_left_open,
    without_private,
    without_private_json,
)
from memoryapp.formats.secrets import find_secret
from memoryapp.text import tidy

Fields = TypeVar("Fields", bound=Mapping[str, Any])


def public_text(text: str) -> str:
    return without_private(tidy(text))


def public_fields(fields: Fields) -> Fields:
    if name := next((name for name, line in wording_in(fields) if is_left_open(line)), None):
        message = (
            "A <private> tag is not closed, so all after it would be lost. Close it, or put it in backticks."
        )
        raise Refusal(Code.INVALID, message, field=name)
    marked = {name for name, line in wording_in(fields) if has_private(tidy(line))}
    public = {
        name: without_private_json(fields[name])
        if WORDING[name].shape is Shape.LIST
        else public_text(fields[name])
        for name in marked
    }
    if public.get("text") == PLACEHOLDER:
        message = "All of the text is marked as private, which is never stored, so nothing is left to save."
        raise Refusal(Code.INVALID, message, field="text")
    return cast(Fields, {**fields, **public})


def secret_in(fields: Mapping[str, Any]) -> tuple[str, str] | None:
    """The first field that seems to hold a secret, and what kind that is."""
    return next(((name, kind) for name, line in wording_in(fields) if (kind := find_secret(line))), None)


def refuse_secret(fields: Mapping[str, Any], *, to_confirm: str) -> None:
    if found := secret_in(fields):
        name, kind = found
        message = (
            f"The {WORDING[name].wording} seems to hold a secret ({kind}), and notes are sent to models. "
            f"Take it out{to_confirm and ', or ' + to_confirm}."
        )
        raise Refusal(Code.SECRET, message, field=name, can_confirm=bool(to_confirm))

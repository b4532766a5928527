"""What a note's wording must not hold: private text never, and a secret only when the user confirms it."""

from collections.abc import Iterator, Mapping
from typing import Any, TypeVar, cast

from memoryapp.errors import Code, Refusal
from memoryapp.formats.private import PLACEHOLDER, has_private, without_private, without_private_json
from memoryapp.formats.secrets import find_secret
from memoryapp.text import tidy

Fields = TypeVar("Fields", bound=Mapping[str, Any])

# Each field of free text, and what a message calls it.
WORDING = {"text": "text", "title": "title", "use_when": "Use when line", "paths": "file pattern"}


def public_text(text: str) -> str:
    return without_private(tidy(text))


def public_fields(fields: Fields) -> Fields:
    marked = {name for name, line in _wording(fields) if has_private(tidy(line))}
    public = {
        name: without_private_json(fields[name]) if name == "paths" else public_text(fields[name])
        for name in marked
    }
    if public.get("text") == PLACEHOLDER:
        message = "All of the text is marked as private, which is never stored, so nothing is left to save."
        raise Refusal(Code.INVALID, message, field="text")
    return cast(Fields, {**fields, **public})


def secret_in(fields: Mapping[str, Any]) -> tuple[str, str] | None:
    """The first field that seems to hold a secret, and what kind that is."""
    return next(((name, kind) for name, line in _wording(fields) if (kind := find_secret(line))), None)


def refuse_secret(fields: Mapping[str, Any], *, to_confirm: str) -> None:
    if found := secret_in(fields):
        message = (
            f"The {WORDING[found[0]]} seems to hold a secret ({found[1]}), and notes are sent to models. "
            f"Take it out{to_confirm and ', or ' + to_confirm}."
        )
        raise Refusal(Code.SECRET, message, field=found[0], can_confirm=bool(to_confirm))


def _wording(fields: Mapping[str, Any]) -> Iterator[tuple[str, str]]:
    for name in WORDING:
        if value := fields.get(name):
            yield from ((name, line) for line in ([value] if isinstance(value, str) else value))

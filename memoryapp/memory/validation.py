"""What a note's fields may hold. Each function gives the value as it is stored, or names the fault."""

from collections.abc import Mapping
from typing import Any

from django.db.models import TextChoices

from memoryapp import limits
from memoryapp.errors import Code, Refusal
from memoryapp.models import Kind, Memory, Send
from memoryapp.text import is_blank, one_line, tidy


def within(value: str, limit: int, *, field: str, advice: str = "Shorten it.") -> str:
    if len(value) > limit:
        message = f"The {field} is too long: {len(value):,} characters, and the limit is {limit:,}. {advice}"
        raise Refusal(Code.TOO_LONG, message, field=field, limit=limit)
    return value


def required_line(value: str, limit: int, *, field: str) -> str:
    if is_blank(value):
        raise Refusal(Code.INVALID, f"The {field} is empty. Enter a {field}.", field=field)
    return within(one_line(value), limit, field=field)


def clean_title(title: str) -> str:
    return required_line(title, limits.TITLE_LENGTH, field="title")


def clean_text(text: str) -> str:
    if is_blank(text):
        raise Refusal(Code.INVALID, "The note has no text. Write what should be remembered.", field="text")
    return within(tidy(text), limits.TEXT_LENGTH, field="text", advice="Shorten it, or split it in two.")


def clean_choice(value: str, choices: type[TextChoices], *, field: str) -> str:
    if value not in choices.values:
        raise Refusal(Code.INVALID, f"'{field}' must be one of: {', '.join(choices.values)}.", field=field)
    return str(value)


def clean_fields(memory: Memory, fields: Mapping[str, Any]) -> dict[str, Any]:
    cleaned = dict(fields)
    if "text" in fields:
        cleaned["text"] = clean_text(fields["text"])
    if "title" in fields:
        cleaned["title"] = clean_title(fields["title"])
    if "kind" in fields:
        cleaned["kind"] = clean_choice(fields["kind"], Kind, field="kind")
    if "send" in fields:
        cleaned["send"] = clean_choice(fields["send"], Send, field="send")
    for name in ("project", "category"):
        if name in fields:
            row = cleaned.pop(name)
            if row is not None and row.memory_id != memory.pk:
                raise Refusal(Code.NOT_FOUND, f"There is no such {name}.", field=name)
            cleaned[f"{name}_id"] = row and row.pk
    return cleaned

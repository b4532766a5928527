"""What a note's fields may hold. Each function gives the value as it is stored, or names the fault."""

from collections.abc import Callable, Iterable, Mapping
from datetime import date
from functools import partial
from typing import Any

from django.db.models import TextChoices

from memoryapp import limits
from memoryapp.errors import Code, Refusal
from memoryapp.formats.check_wording import no_check
from memoryapp.formats.checks import clean_commands
from memoryapp.formats.file_patterns import pattern_fault
from memoryapp.models import Kind, Memory, OnMatch, Send
from memoryapp.text import is_blank, one_line, shorten, tidy


def within(value: str, limit: int, *, field: str, name: str = "", advice: str = "Shorten it.") -> str:
    if len(value) > limit:
        size = f"{len(value):,} characters, and the limit is {limit:,}"
        message = f"The {name or field} is too long: {size}. {advice}"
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


def clean_use_when(line: str) -> str:
    line = "" if is_blank(line) else one_line(line)
    return within(line, limits.USE_WHEN_LENGTH, field="use_when", name="Use when line")


def clean_paths(patterns: Iterable[str]) -> list[str]:
    cleaned = list(dict.fromkeys(tidy(pattern) for pattern in patterns if not is_blank(pattern)))
    if len(cleaned) > limits.FILE_PATTERNS:
        message = f"There are {len(cleaned):,} file patterns, and the limit is {limits.FILE_PATTERNS}."
        raise Refusal(Code.TOO_LONG, message, field="paths", limit=limits.FILE_PATTERNS)
    for pattern in cleaned:
        name = f"file pattern “{shorten(pattern, 60)}”"
        if fault := pattern_fault(within(pattern, limits.FILE_PATTERN_LENGTH, field="paths", name=name)):
            raise Refusal(Code.INVALID, f"The {name} {fault}.", field="paths")
    return cleaned


def clean_last_day(day: date | str | None) -> date | None:
    if not isinstance(day, str):
        return day
    try:
        return date.fromisoformat(day.strip()) if day.strip() else None
    except ValueError:
        message = f"“{shorten(day, 40)}” is not a date. Write the last day as YYYY-MM-DD."
        raise Refusal(Code.INVALID, message, field="expires_on") from None


def clean_choice(value: str, choices: type[TextChoices], *, field: str) -> str:
    if value not in choices.values:
        raise Refusal(Code.INVALID, f"'{field}' must be one of: {', '.join(choices.values)}.", field=field)
    return str(value)


CLEANERS: dict[str, Callable[[Any], Any]] = {
    "text": clean_text,
    "title": clean_title,
    "kind": partial(clean_choice, choices=Kind, field="kind"),
    "send": partial(clean_choice, choices=Send, field="send"),
    "use_when": clean_use_when,
    "paths": clean_paths,
    "expires_on": clean_last_day,
    "commands": clean_commands,
    "run_first": partial(clean_commands, field="run_first"),
    "on_match": partial(clean_choice, choices=OnMatch, field="on_match"),
}


def clean_fields(memory: Memory, fields: Mapping[str, Any]) -> dict[str, Any]:
    cleaned = {**fields, **{name: clean(fields[name]) for name, clean in CLEANERS.items() if name in fields}}
    if cleaned.get("commands") == []:
        cleaned = no_check() | cleaned
    for name in ("project", "category"):
        if name in fields:
            row = cleaned.pop(name)
            if row is not None and row.memory_id != memory.pk:
                raise Refusal(Code.NOT_FOUND, f"There is no such {name}.", field=name)
            cleaned[f"{name}_id"] = row and row.pk
    return cleaned

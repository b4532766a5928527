"""A memory's settings, by the dotted keys that the API and `memoryapp config` use."""

from collections.abc import Iterator, Mapping
from typing import Any

from memoryapp import limits
from memoryapp.errors import Code, Refusal
from memoryapp.memory.budget import MAKE_ROOM, guarding_budget
from memoryapp.memory.categories import profile_category
from memoryapp.memory.locking import locked, touch
from memoryapp.memory.setting_changes import note_setting_change, setting_in_words
from memoryapp.memory.validation import clean_choice
from memoryapp.models import Memory, Saves, User
from memoryapp.text import shorten
from memoryapp.zones import zone_names

# Each key's name here. All are fields of Memory but `profile`, which is About you's Auto-recall.
NAMES = {
    "memory.enabled": "enabled",
    "memory.profile": "profile",
    "memory.saves": "saves",
    "memory.budget": "budget",
    "memory.keep_figures_out": "keep_figures_out",
    "memory.recall.limit": "recall_limit",
    "memory.recall.index": "index_enabled",
    "memory.distill.enabled": "learning_enabled",
    "memory.retention_days": "retention_days",
    "memory.time_zone": "time_zone",
}
RANGES = {
    "budget": limits.BUDGET_TOKENS,
    "recall_limit": limits.RECALL_LIMIT,
    "retention_days": limits.RETENTION_DAYS,
}


def current_settings(memory: Memory) -> dict[str, Any]:
    """The settings in force, by name."""
    derived = {
        "profile": profile_category(memory).auto_recall,
        "keep_figures_out": memory.figures_rule_applies,
    }
    return {name: derived[name] if name in derived else getattr(memory, name) for name in NAMES.values()}


def change_settings(*, memory: Memory, **values: Any) -> None:
    """Set some settings by name: all of them, or none."""
    for name, value in values.items():
        _check(memory, name, value)
    profile = values.pop("profile", None)
    try:
        with locked(memory), guarding_budget(memory, way_out=MAKE_ROOM):
            before = current_settings(memory)
            for name, value in values.items():
                setattr(memory, name, value)
            memory.save(update_fields=list(values))
            if profile is not None:
                memory.categories.filter(is_profile=True).update(auto_recall=profile)
            touch(memory)
            after = current_settings(memory)
            for key, name in NAMES.items():
                if before[name] != after[name]:
                    was, now = setting_in_words(before[name]), setting_in_words(after[name])
                    note_setting_change(memory, f"Setting {key}: {was} → {now}")
    except Refusal:
        memory.refresh_from_db()
        raise


def note_browser_zone(*, user: User, name: str) -> None:
    for memory in user.memories.exclude(browser_zone=name):
        with locked(memory):
            memory.browser_zone = name
            memory.save(update_fields=["browser_zone"])
            touch(memory)


def settings_document(memory: Memory) -> dict[str, Any]:
    values = current_settings(memory)
    document: dict[str, Any] = {}
    for key, name in NAMES.items():
        *groups, last = key.split(".")
        group = document
        for part in groups:
            group = group.setdefault(part, {})
        group[last] = values[name]
    return document


def apply_settings_document(*, memory: Memory, document: Mapping[str, Any]) -> None:
    """Keys may be nested, dotted, or both."""
    change_settings(memory=memory, **{name_of(key): value for key, value in flattened(document)})


def flattened(document: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in document.items():
        path = f"{prefix}{key}"
        if isinstance(value, Mapping) and any(known.startswith(f"{path}.") for known in NAMES):
            yield from flattened(value, f"{path}.")
        else:
            yield path, value


def name_of(key: str) -> str:
    if key not in NAMES:
        message = f"There is no setting '{shorten(key, 80)}'. The settings are: {', '.join(NAMES)}."
        raise Refusal(Code.INVALID, message)
    return NAMES[key]


def _check(memory: Memory, name: str, value: Any) -> None:
    key = next(key for key, known in NAMES.items() if known == name)
    if name == "saves":
        clean_choice(value, Saves, field=key)
    elif name == "time_zone":
        if value != "" and not (isinstance(value, str) and value in zone_names()):
            message = f"There is no time zone “{shorten(str(value), 60)}”. Give a name such as Europe/Paris."
            raise Refusal(Code.INVALID, message, field=name)
    elif allowed := RANGES.get(name):
        if type(value) is not int or value not in allowed:
            message = f"'{key}' must be a whole number from {allowed[0]:,} to {allowed[-1]:,}."
            raise Refusal(Code.INVALID, message, field=name)
    elif not isinstance(value, bool):
        raise Refusal(Code.INVALID, f"'{key}' must be true or false.", field=name)
    if name == "keep_figures_out" and not value and memory.tenant.enforce_figures_rule:
        message = f"An admin of {memory.tenant.name} keeps figures and definitions out for everyone."
        raise Refusal(Code.FORBIDDEN, message, field=name)

"""Adding settings to someone else's configuration, so that they can be taken out without a trace."""

import json
import re
from collections.abc import Mapping, MutableMapping, MutableSequence, Sequence
from dataclasses import dataclass
from typing import Any

from memoryapp.clients.program import SERVER_NAME

Document = MutableMapping[str, Any]

_HOOK_COMMAND = re.compile(r"""memoryapp(\.exe)?['"]? hook\b""", re.IGNORECASE)


class WrongShape(ValueError):
    """The document holds another kind of value where a setting has to go."""


@dataclass(frozen=True)
class Setting:
    keys: Sequence[str]
    value: Any
    # The value is one item of the list at `keys`.
    in_list: bool = False


@dataclass(frozen=True)
class Addition:
    """A setting that was made, with what it takes to reverse it."""

    setting: Setting
    # How many of its keys were there before. Deeper ones go again once they are empty.
    keys_found: int = 0
    replaced: Any = None

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> "Addition":
        return cls(Setting(**stored["setting"]), stored["keys_found"], stored["replaced"])


def look_up(document: Mapping[str, Any], *keys: str) -> Any:
    value: Any = document
    for key in keys:
        value = value.get(key) if isinstance(value, Mapping) else None
    return value


def holds(document: Document, setting: Setting) -> bool:
    current = _plain(look_up(document, *setting.keys))
    if setting.in_list:
        return isinstance(current, list) and setting.value in current
    return bool(current == setting.value)


def add(document: Document, setting: Setting) -> Addition:
    keys = setting.keys
    keys_found = sum(look_up(document, *keys[: depth + 1]) is not None for depth in range(len(keys)))
    parent = document
    for depth, key in enumerate(keys[:-1], start=1):
        if parent.get(key) is None:
            parent[key] = {}
        parent = parent[key]
        if not isinstance(parent, MutableMapping):
            raise WrongShape(f"{'.'.join(keys[:depth])} is not an object")

    current = parent.get(keys[-1])
    if not setting.in_list:
        parent[keys[-1]] = setting.value
        return Addition(setting, keys_found, replaced=None if SERVER_NAME in keys else _plain(current))
    if current is None:
        parent[keys[-1]] = [setting.value]
    elif isinstance(current, MutableSequence):
        _drop_ours(current, setting.value)
        current.append(setting.value)
    else:
        raise WrongShape(f"{'.'.join(keys)} is not a list")
    return Addition(setting, keys_found)


def take_out(document: Document, addition: Addition) -> None:
    """Reverse an addition. A shared setting that the user has changed since is theirs, and stays."""
    setting = addition.setting
    *parents, last = setting.keys
    current = look_up(document, *setting.keys)
    if current is None:
        return
    parent = look_up(document, *parents)
    if setting.in_list:
        if isinstance(current, MutableSequence):
            _drop_ours(current, setting.value)
    elif addition.replaced is not None:
        if holds(document, setting):
            parent[last] = addition.replaced
    elif SERVER_NAME in setting.keys or holds(document, setting):
        del parent[last]

    for depth in range(len(setting.keys), addition.keys_found, -1):
        if _plain(look_up(document, *setting.keys[:depth])) in ({}, []):
            del look_up(document, *setting.keys[: depth - 1])[setting.keys[depth - 1]]


def _drop_ours(items: MutableSequence[Any], value: Any) -> None:
    """Remove `value`, and hooks that run memoryapp from wherever it was installed before."""
    for item in list(items):
        hooks = item.get("hooks") if isinstance(item, Mapping) else None
        if item == value:
            items.remove(item)
        elif isinstance(hooks, list) and any(map(_is_our_hook, hooks)):
            hooks[:] = [hook for hook in hooks if not _is_our_hook(hook)]
            if not hooks:
                items.remove(item)


def _is_our_hook(hook: Any) -> bool:
    if not isinstance(hook, Mapping):
        return False
    arguments = hook["args"] if isinstance(hook.get("args"), list) else []
    return bool(_HOOK_COMMAND.search(" ".join(map(str, [hook.get("command"), *arguments]))))


def _plain(value: Any) -> Any:
    """A copy without tomlkit's wrappers."""
    return json.loads(json.dumps(value.unwrap() if hasattr(value, "unwrap") else value, default=str))

"""Works out a configuration file's new text, keeping its layout. Nothing here writes."""

import json
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from memoryapp.clients.merging import (
    Addition,
    Document,
    Setting,
    WrongShape,
    add,
    holds,
    look_up,
    take_out,
)
from memoryapp.errors import Code, Refusal


@dataclass(frozen=True)
class SharedFile:
    """A JSON or TOML file of the client's. Our settings may depend on what else is in it."""

    path: Path
    settings: Callable[[Document], list[Setting]]


@dataclass(frozen=True)
class OwnFile:
    path: Path
    text: str


ClientFile = SharedFile | OwnFile


@dataclass(frozen=True)
class FileChange:
    """`before` and `after` are None where there is no file."""

    path: Path
    before: str | None
    after: str | None
    additions: Sequence[Addition] = field(default_factory=list)
    # `before` is just what we would write, and so needs no backup.
    is_all_ours: bool = False


def connecting(file: ClientFile, earlier: Sequence[Addition] = ()) -> FileChange:
    """The change that sets the file up. `earlier` is what the last set-up added."""
    before = _read(file.path)
    if isinstance(file, OwnFile):
        return FileChange(file.path, before, file.text)

    original, document = _parse(file.path, before), _parse(file.path, before)
    for addition in reversed(earlier):
        take_out(document, addition)
    try:
        additions = [add(document, setting) for setting in file.settings(document)]
    except WrongShape as fault:
        raise _unreadable(file.path, str(fault)) from fault
    # Rewriting an equal set-up would reorder hooks, and Codex trusts a hook by its position.
    same_values = [each.setting.value for each in earlier] == [each.setting.value for each in additions]
    if same_values and all(holds(original, each.setting) for each in additions):
        return FileChange(file.path, before, before, earlier)
    return FileChange(file.path, before, _dump(file.path, document, like=before), additions)


def disconnecting(file: ClientFile, earlier: Sequence[Addition] = ()) -> FileChange:
    before = _read(file.path)
    if isinstance(file, OwnFile):
        return FileChange(file.path, before, None, is_all_ours=before == file.text)
    if before is None:
        return FileChange(file.path, None, None)

    document = _parse(file.path, before)
    for addition in reversed(earlier or [Addition(setting) for setting in file.settings(document)]):
        take_out(document, addition)
    if document == _parse(file.path, before):
        return FileChange(file.path, before, before)
    after = _dump(file.path, document, like=before)
    return FileChange(file.path, before, None if after.strip() in ("", "{}") else after)


def lacking(file: ClientFile) -> list[str]:
    """In a few words each, what connecting would add to the file or bring up to date."""
    text = _read(file.path)
    if isinstance(file, OwnFile):
        return [] if text == file.text else [f"this release's {file.path.name}"]
    document, parts = _parse(file.path, text), []
    for setting in file.settings(document):
        keys, present = setting.keys, look_up(document, *setting.keys)
        if holds(document, setting):
            continue
        if keys[0] == "hooks":
            parts.append(f"the {keys[1]} hook")
        elif isinstance(present, Mapping) and isinstance(setting.value, Mapping):
            parts += [
                ".".join([*keys, key]) for key, value in setting.value.items() if present.get(key) != value
            ]
        else:
            parts.append(".".join(keys))
    return parts


def read_document(path: Path) -> Document:
    return _parse(path, _read(path))


def as_new_file(path: Path, settings: Sequence[Setting]) -> str:
    document = _parse(path, None)
    for setting in settings:
        add(document, setting)
    return _dump(path, document, like=None)


def is_mergeable(path: Path) -> bool:
    try:
        _parse(path, _read(path))
    except Refusal:
        return False
    return True


def _read(path: Path) -> str | None:
    try:
        return path.read_bytes().decode()
    except FileNotFoundError:
        return None
    except UnicodeDecodeError as fault:
        raise _unreadable(path, "it is not UTF-8 text") from fault
    except OSError as fault:
        raise _unreadable(path, fault.strerror or str(fault)) from fault


def _parse(path: Path, text: str | None) -> Document:
    text = (text or "").removeprefix("\ufeff")
    try:
        if path.suffix == ".toml":
            import tomlkit

            return tomlkit.parse(text)
        document = json.loads(text) if text.strip() else {}
    except ValueError as fault:
        raise _unreadable(path, f"it is not valid {path.suffix[1:].upper()} ({fault})") from fault
    if not isinstance(document, dict):
        raise _unreadable(path, "it does not hold a JSON object")
    return document


def _dump(path: Path, document: Document, *, like: str | None) -> str:
    like = like if like and like.strip() else "\n"
    if path.suffix == ".toml":
        import tomlkit

        text = tomlkit.dumps(document).replace("\r\n", "\n")
    else:
        indent = re.search(r'^([ \t]+)"', like, re.MULTILINE)
        text = json.dumps(document, indent=indent[1] if indent else 2, ensure_ascii=False)
        # Half a surrogate pair is valid in JSON only as an escape.
        text = text.encode(errors="backslashreplace").decode()
    ending = like[len(like.rstrip("\r\n")) :]
    return text.rstrip("\n").replace("\n", "\r\n" if "\r\n" in like else "\n") + ending


def _unreadable(path: Path, reason: str) -> Refusal:
    return Refusal(
        Code.INVALID,
        f"Nothing was changed, because {path} can't be merged: {reason}. "
        "Fix the file, or copy the set-up from the Agents page.",
        notice=f"{path} can't be read: {reason}.",
    )

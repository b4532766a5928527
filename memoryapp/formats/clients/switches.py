"""Settings of a client's own that keep it from running our hooks."""

from contextlib import suppress
from pathlib import Path
from typing import Any

from memoryapp.errors import Refusal
from memoryapp.formats.clients.catalogue import PLATFORM, Client, Setup, claude_folder
from memoryapp.formats.clients.files import read_document
from memoryapp.formats.clients.merging import look_up

MANAGED_SETTINGS = Path(
    {"darwin": "/Library/Application Support/ClaudeCode", "win32": "C:/Program Files/ClaudeCode"}.get(
        PLATFORM, "/etc/claude-code"
    ),
    "managed-settings.json",
)


def hooks_switched_off(client: Client, setup: Setup, folder: Path) -> str:
    """What keeps hooks from running for a session in `folder`. Empty if nothing does."""
    for name, off, files in _switches(setup, folder):
        values = ((file, _value(file, name)) for file in files)
        file, value = next((each for each in values if each[1] is not None), (None, None))
        if value is off:
            return (
                f"{client.name} runs no hooks, because {name} is {str(off).lower()} in {file}. "
                "Until that is changed, it gets notes only when its model asks."
            )
    return ""


def _switches(setup: Setup, folder: Path) -> list[tuple[str, bool, list[Path]]]:
    """Each setting, the value that means off, and the files that may hold it. The first that does counts."""
    if setup.client == "claude-code":
        local = [folder / ".claude" / name for name in ("settings.local.json", "settings.json")]
        return [
            ("allowManagedHooksOnly", True, [MANAGED_SETTINGS]),
            ("disableAllHooks", True, [MANAGED_SETTINGS, *local, claude_folder(setup) / "settings.json"]),
        ]
    if setup.client == "codex":
        files = [folder / ".codex" / "config.toml", setup.folder("CODEX_HOME", ".codex") / "config.toml"]
        return [("features.hooks", False, files), ("features.codex_hooks", False, files)]
    return []


def _value(file: Path, name: str) -> Any:
    with suppress(Refusal):
        return look_up(read_document(file), *name.split("."))
    return None

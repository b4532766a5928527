"""The clients that we know. Each is imported on first use, as the hook command needs only a part of one."""

from collections.abc import Iterable
from importlib import import_module
from typing import TYPE_CHECKING, Any, NamedTuple

from memoryapp.clients.hooks import Hooks
from memoryapp.errors import Code, Refusal

if TYPE_CHECKING:
    from memoryapp.clients.base import Client, CodingAgent


class Row(NamedTuple):
    """Where a client's objects are, each as MODULE:NAME."""

    client: str
    # Only a coding agent has hooks. They load on every prompt, so their module should import little.
    hooks: str = ""


_HERE = "memoryapp.clients"
TABLE = {
    "claude-code": Row(f"{_HERE}.claude_code.client:CLIENT", f"{_HERE}.claude_code.hooks:HOOKS"),
    "codex": Row(f"{_HERE}.codex.client:CLIENT", f"{_HERE}.codex.hooks:HOOKS"),
    "opencode": Row(f"{_HERE}.opencode.client:CLIENT", f"{_HERE}.opencode.hooks:HOOKS"),
    "cursor": Row(f"{_HERE}.mcp_only:CURSOR"),
    "claude-desktop": Row(f"{_HERE}.mcp_only:CLAUDE_DESKTOP"),
    "open-webui": Row(f"{_HERE}.mcp_only:OPEN_WEBUI"),
}


def all_clients() -> dict[str, "Client"]:
    return {key: _load(row.client) for key, row in TABLE.items()}


def coding_agents() -> dict[str, "CodingAgent"]:
    """The clients that have hooks and session logs."""
    return {key: _load(row.client) for key, row in TABLE.items() if row.hooks}


def coding_agent_names() -> dict[str, str]:
    return {key: client.name for key, client in coding_agents().items()}


def all_hooks() -> dict[str, Hooks]:
    return {key: _load(row.hooks) for key, row in TABLE.items() if row.hooks}


def hooks_of(key: str) -> Hooks:
    if key not in TABLE or not TABLE[key].hooks:
        from memoryapp.text import shorten

        known = ", ".join(all_hooks())
        raise Refusal(Code.NOT_FOUND, f"There are no hooks for “{shorten(key, 40)}”, only for {known}.")
    hooks: Hooks = _load(TABLE[key].hooks)
    return hooks


def listed(names: Iterable[str], conjunction: str = "or") -> str:
    """Such as "a, b or c"."""
    *others, last = names
    return f"{', '.join(others)} {conjunction} {last}" if others else last


def _load(place: str) -> Any:
    module, _, name = place.partition(":")
    return getattr(import_module(module), name)

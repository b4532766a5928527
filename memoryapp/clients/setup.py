"""What a client's set-up is made from, whether `memoryapp connect` writes it or the user copies it."""

import os
import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from memoryapp.clients.common_hooks import CommonHooks
from memoryapp.clients.files import SharedFile, as_new_file
from memoryapp.clients.merging import Setting
from memoryapp.clients.program import HOOK_SECONDS, SERVER_NAME, this_program
from memoryapp.home import home_folder

TOKEN_HEADER = "X-Memoryapp-Token"


@dataclass(frozen=True)
class Route:
    """A gateway that the client's model calls go through."""

    url: str
    token: str
    # Which one is routed, in a client that has many providers.
    provider: str = ""


@dataclass(frozen=True)
class Setup:
    client: str
    program: Path
    memory_home: Path
    user_home: Path
    environment: Mapping[str, str]
    route: Route | None = None
    # The client's own memory is switched off, which only the user may ask for.
    ends_own_memory: bool = False
    platform: str = sys.platform

    def command(self, name: str) -> list[str]:
        """Clients start it with a bare environment, so it spells out both paths."""
        return [str(self.program), name, "--client", self.client, "--home", str(self.memory_home)]

    def stdio_server(self, *more: str) -> dict[str, Any]:
        program, *arguments = self.command("mcp")
        return {"command": program, "args": [*arguments, *more]}

    def folder(self, variable: str, default: str) -> Path:
        return Path(self.environment.get(variable) or self.user_home / default)


def setup_here(client: str) -> Setup:
    """For this user, on this computer."""
    return Setup(client, this_program(), home_folder(), Path.home(), os.environ)


class Switch(NamedTuple):
    """A setting of the client's own that keeps it from running hooks."""

    name: str
    off: bool
    # The first that has the setting counts.
    files: list[Path]


class OwnMemory(NamedTuple):
    """Notes that a client saves by itself, past our approval."""

    is_on: bool
    settings_file: Path
    setting: str
    # Its Markdown files are those below `folder` that match `pattern`.
    folder: Path
    pattern: str


@dataclass(frozen=True)
class McpAccess:
    """How a client that is set up by hand reaches the tools."""

    url: str
    token: str
    # These start `memoryapp mcp`, for a client that can't use HTTP.
    program: str
    environment: Mapping[str, str]

    @property
    def bearer(self) -> str:
        return f"Bearer {self.token}"

    @property
    def headers(self) -> dict[str, str]:
        return {"Authorization": self.bearer}


@dataclass(frozen=True)
class Snippet:
    instruction: str
    text: str


def snippet_for_any_client(access: McpAccess) -> Snippet:
    return Snippet(
        "Give any MCP client this address and header", f"{access.url}\nAuthorization: {access.bearer}"
    )


def snippet_in_file(name: str, section: str, server: dict[str, Any]) -> Snippet:
    text = as_new_file(Path(name), [Setting((section, SERVER_NAME), server)])
    return Snippet(f"Add this to {name}", text.strip())


def servers_file(path: Path, server: dict[str, Any]) -> SharedFile:
    return SharedFile(path, lambda _: [Setting(("mcpServers", SERVER_NAME), server)])


def hook_settings(hooks: CommonHooks, command: Callable[[Sequence[str]], dict[str, Any]]) -> list[Setting]:
    """The settings that run the hook on each of the client's events. `command` adds options to it."""
    settings, room = [], hooks.opening_room
    for event, matcher in hooks.matchers().items():
        options: list[list[str]] = [[]]
        if event in hooks.opening_events and room != 1:
            parts = [["--part", str(number + 1)] for number in range(room)] or [[]]
            options = [["--room", str(room), *part] for part in parts]
        run = {"hooks": [{"type": "command", **command(each), "timeout": HOOK_SECONDS} for each in options]}
        settings.append(
            Setting(("hooks", event), {"matcher": matcher, **run} if matcher else run, in_list=True)
        )
    return settings

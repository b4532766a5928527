"""How to set each client up, as this installation's user would type it."""

import shlex
from dataclasses import dataclass

from django.conf import settings
from platformdirs import user_data_path

from memoryapp.addresses import absolute_url
from memoryapp.clients.base import Client
from memoryapp.clients.program import this_program
from memoryapp.clients.setup import McpAccess, Snippet, snippet_for_any_client
from memoryapp.clients.table import all_clients

TOKEN_PLACEHOLDER = "YOUR_TOKEN"


@dataclass(frozen=True)
class Guide:
    client: Client | None
    # Empty where the client has no files to change.
    command: str
    snippet: Snippet
    # The command can make its own token only on the server's computer.
    needs_token: bool

    @property
    def is_demo(self) -> bool:
        """No client is to be pointed at a server and a folder that are about to go."""
        return bool(settings.IS_DEMO)


def guide_for(key: str, *, token: str | None = None) -> Guide:
    client, url = all_clients().get(key), absolute_url("")
    if settings.TEAM_MODE:
        program, environment = "memoryapp", {"MEMORYAPP_SERVER_URL": url}
        command = shlex.join([program, "connect", key, "--url", url])
    else:
        program, environment = str(this_program()), {"MEMORYAPP_HOME": str(settings.HOME)}
        command = command_here("connect", key, *(["--token"] if token else []))
    if settings.IS_DEMO:
        command = shlex.join(["memoryapp", "connect", key])
    access = McpAccess(f"{url}/mcp", token or TOKEN_PLACEHOLDER, program, environment)
    snippet = client.by_hand(access) if client else snippet_for_any_client(access)
    return Guide(
        client, command if client and client.has_files else "", snippet, needs_token=settings.TEAM_MODE
    )


def command_here(*arguments: str) -> str:
    """The command that reaches this installation from a terminal on the same computer."""
    # A checkout's command is in its virtual environment, which the user's shell may not have on PATH.
    command = shlex.join([str(this_program()) if settings.IS_CHECKOUT else "memoryapp", *arguments])
    if user_data_path("memoryapp", appauthor=False) == settings.HOME:
        return command
    return f"MEMORYAPP_HOME={shlex.quote(str(settings.HOME))} {command}"

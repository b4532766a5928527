"""How to set each client up, as this installation's user would type it."""

import shlex
from dataclasses import dataclass

from django.conf import settings
from platformdirs import user_data_path

from memoryapp.addresses import absolute_url
from memoryapp.formats.clients.by_hand import Snippet, snippet_for
from memoryapp.formats.clients.catalogue import CLIENTS, Client
from memoryapp.formats.clients.program import this_program

TOKEN_PLACEHOLDER = "YOUR_TOKEN"


@dataclass(frozen=True)
class Guide:
    client: Client | None
    # Empty where the client has no files to change.
    command: str
    snippet: Snippet
    # The command can make its own token only on the server's computer.
    needs_token: bool


def guide_for(key: str, *, token: str | None = None) -> Guide:
    client, url = CLIENTS.get(key), absolute_url("")
    if settings.TEAM_MODE:
        program, environment = "memoryapp", {"MEMORYAPP_SERVER_URL": url}
        command = shlex.join([program, "connect", key, "--url", url])
    else:
        program, environment = str(this_program()), {"MEMORYAPP_HOME": str(settings.HOME)}
        command = shlex.join([_as_typed(program), "connect", key, *(["--token"] if token else [])])
        if user_data_path("memoryapp", appauthor=False) != settings.HOME:
            command = f"MEMORYAPP_HOME={shlex.quote(str(settings.HOME))} {command}"
    snippet = snippet_for(
        key, url=url, token=token or TOKEN_PLACEHOLDER, program=program, environment=environment
    )
    return Guide(client, command if client and client.files else "", snippet, needs_token=settings.TEAM_MODE)


def _as_typed(program: str) -> str:
    """A checkout's command is in its virtual environment, which the user's shell may not have on PATH."""
    return program if settings.IS_CHECKOUT else "memoryapp"

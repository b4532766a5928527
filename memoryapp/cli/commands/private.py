import os
import shutil
import subprocess
import sys
from pathlib import Path

import click

from memoryapp.cli.connection import connected_clients
from memoryapp.clients.base import Client
from memoryapp.clients.program import PRIVATE_VARIABLE
from memoryapp.clients.setup import setup_here
from memoryapp.clients.table import coding_agents, listed
from memoryapp.errors import Code, Refusal


@click.command(
    context_settings={"ignore_unknown_options": True, "allow_interspersed_args": False},
    epilog=f"CLIENT is {listed(coding_agents())}, and ARGS are passed on to it.",
)
@click.argument("name", metavar="CLIENT")
@click.argument("arguments", metavar="[ARGS]...", nargs=-1, type=click.UNPROCESSED)
def command(name: str, arguments: tuple[str, ...]) -> None:
    """Start a coding agent in a private session, where nothing is recalled, saved or recorded."""
    startable = coding_agents().values()
    client = next((each for each in startable if name in (each.key, each.program)), None)
    if client is None:
        raise Refusal(Code.INVALID, f"Choose one of {', '.join(each.key for each in startable)}.")
    if shared := next((word for word in arguments if word.partition("=")[0] in client.joins_a_server), None):
        message = (
            f"With {shared}, the session runs in a server that was not started as private. Leave it out."
        )
        raise Refusal(Code.INVALID, message)
    program = shutil.which(client.program)
    if program is None:
        raise Refusal(Code.NOT_FOUND, f"{client.name} is not installed: `{client.program}` is not on PATH.")
    _check_hooks_run(client)
    words = [program, *(word for word in client.runs_alone if word not in arguments), *arguments]
    environment = os.environ | {PRIVATE_VARIABLE: "1"}
    if sys.platform == "win32":
        # There, exec leaves the shell and the client reading from one terminal.
        sys.exit(subprocess.run(words, env=environment).returncode)
    os.execve(program, words, environment)


def _check_hooks_run(client: Client) -> None:
    """Only a hook can mark the session, and an unmarked log could be added later."""
    setup = setup_here(client.key)
    if client.key not in connected_clients():
        cause = f"{client.name} is not connected. Run `memoryapp connect {client.key}`."
    else:
        cause = client.hooks_untrusted(setup) or client.hooks_switched_off(setup, Path.cwd())
    if cause:
        raise Refusal(Code.UNAVAILABLE, f"The session could not be marked as private. {cause}")

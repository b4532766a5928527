from contextlib import suppress

import click

from memoryapp.cli import self_start
from memoryapp.cli.launching import stop_servers


@click.command()
def command() -> None:
    """Stop the server. Connected agents keep their memory without it, and leave it stopped for an hour."""
    # A full or read-only disk must not keep a server from being stopped.
    with suppress(OSError):
        self_start.pause(self_start.STOPPED_SECONDS)
    stopped = stop_servers()
    for server in stopped:
        click.echo(f"Stopped memoryapp at {server.url}.")
    if not stopped:
        click.echo("memoryapp is not running.")

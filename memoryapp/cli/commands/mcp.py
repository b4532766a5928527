import asyncio
import os
from pathlib import Path

import click

from memoryapp.cli import connection
from memoryapp.cli.support import set_up
from memoryapp.clients.setup import setup_here
from memoryapp.clients.table import all_clients
from memoryapp.errors import Code, Refusal


@click.command()
@click.option("--client", metavar="CLIENT", help="Whose stored token to use. The default is the first.")
@click.option("--home", metavar="FOLDER", help="The home folder, in place of MEMORYAPP_HOME.")
@click.option("--project", metavar="PATH", default="", help="The project's folder, if not the current one.")
def command(client: str | None, home: str | None, project: str) -> None:
    """Serve MCP on standard input and output.

    It acts with the token that `memoryapp connect` stored, or with MEMORYAPP_TOKEN.
    """
    try:
        connection.adopt(home=home, client=client)
    except connection.NotConnected as error:
        raise Refusal(Code.UNAUTHORIZED, str(error)) from error
    from memoryapp.api.mcp import stdio

    token = os.environ[connection.TOKEN]
    variables = [each.project_variable for each in all_clients().values() if each.project_variable]
    in_environment = next(filter(None, map(os.environ.get, variables)), "")
    # A client with no folder open leaves its ${variable} as it is.
    named = project if project and not project.startswith("$") else in_environment
    folder = str(Path(named or ".").expanduser().absolute())

    if url := os.environ.get(connection.SERVER_URL):
        asyncio.run(stdio.serve(stdio.relay_to(url, connection.remote_headers(token=token, folder=folder))))
        return

    set_up()
    from memoryapp.accounts.tokens import authenticate
    from memoryapp.api.mcp.server import Peer, build_server

    authenticate(token)
    peer = Peer(
        token, folder=folder, is_private=connection.is_private(), hooks_deliver=_hooks_run(client, folder)
    )
    asyncio.run(stdio.serve(build_server(lambda _: peer)))


def _hooks_run(key: str | None, folder: str) -> bool:
    """As far as the client's settings tell."""
    client = all_clients().get(key or "")
    if client is None or not client.has_hooks:
        return False
    setup = setup_here(client.key)
    try:
        return not (client.hooks_switched_off(setup, Path(folder)) or client.hooks_untrusted(setup))
    except Refusal:
        return False

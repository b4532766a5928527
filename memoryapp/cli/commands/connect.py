import os
import sys
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import click

from memoryapp.addresses import absolute_url
from memoryapp.cli import client_files
from memoryapp.cli.client_files import Stored
from memoryapp.cli.connection import SERVER_URL, TOKEN
from memoryapp.cli.issuers import Issuer, LocalIssuer, RemoteIssuer, ask_for_token
from memoryapp.errors import Code, Refusal
from memoryapp.formats.clients.catalogue import CLIENTS, Client, Route, Setup
from memoryapp.formats.clients.files import FileChange, connecting, disconnecting
from memoryapp.formats.clients.program import this_program
from memoryapp.home import home_folder

ASK = "-"
TOKEN_TO_COME = "mapp_…"


@click.command()
@click.argument("name", metavar="CLIENT", type=click.Choice(list(CLIENTS)))
@click.option("--remove", is_flag=True, help="Take the set-up out again, and revoke its token.")
@click.option("--yes", "-y", is_flag=True, help="Make the change without asking.")
@click.option("--gateway", metavar="NAME", help="Also send its model calls through this gateway.")
@click.option("--provider", metavar="ID", default="", help="With --gateway: which OpenCode provider.")
@click.option("--token", is_flag=False, flag_value=ASK, help="Ask for a token from the Agents page.")
@click.option("--url", metavar="URL", help="Connect to a memoryapp server on another computer.")
@click.option("--user", metavar="EMAIL", help="In team mode: whose memory.")
@click.option("--tenant", metavar="SLUG", help="In team mode: which of their tenants.")
def command(
    name: str,
    remove: bool,
    yes: bool,
    gateway: str | None,
    provider: str,
    token: str | None,
    url: str | None,
    user: str | None,
    tenant: str | None,
) -> None:
    """Give an outside agent this memory.

    CLIENT is claude-code, codex, opencode, cursor, claude-desktop or open-webui. The change to its
    files is shown first, and each file is backed up.
    """
    client, stored = CLIENTS[name], Stored(name)
    setup = Setup(name, this_program(), home_folder(), Path.home(), os.environ)
    if remove:
        _disconnect(client, setup, stored, yes=yes)
        return
    if gateway and not client.has_hooks:
        message = f"{client.name}'s model address is set in its own settings. The Gateways page shows how."
        raise Refusal(Code.INVALID, message)

    issuer = RemoteIssuer(url) if url else LocalIssuer(client, user=user, tenant=tenant)
    token = _given_token(issuer, token, stored)
    if gateway:
        route = Route(issuer.gateway_url(gateway, token), token or TOKEN_TO_COME, provider)
        setup = replace(setup, route=route)
    if _confirmed(_plan(client, setup, stored), yes=yes):
        _connect(client, setup, stored, issuer, token)


def _given_token(issuer: Issuer, token: str | None, stored: Stored) -> str | None:
    """The token that was passed, typed or stored before. None if a new one is needed."""
    if token is not None:
        token = ask_for_token() if token == ASK else token.strip()
        issuer.check(token)
        return token
    earlier = stored.settings.get(TOKEN)
    same_server = stored.settings.get(SERVER_URL) == issuer.settings.get(SERVER_URL)
    return earlier if earlier and same_server and issuer.can_reuse(earlier) else None


def _plan(client: Client, setup: Setup, stored: Stored, *, remove: bool = False) -> list[FileChange]:
    change_for = disconnecting if remove else connecting
    files = client.files(setup) if client.files else []
    return [change_for(file, stored.additions(file.path)) for file in files]


def _real(changes: Sequence[FileChange]) -> list[FileChange]:
    return [change for change in changes if change.before != change.after]


def _confirmed(changes: Sequence[FileChange], *, yes: bool) -> bool:
    for change in _real(changes):
        client_files.show(change)
    if yes or not _real(changes):
        return True
    try:
        if click.confirm("Make this change?"):
            return True
    except click.Abort as error:
        hint = "" if sys.stdin.isatty() else " Add --yes to go ahead without being asked."
        raise Refusal(Code.INVALID, f"Nothing was changed.{hint}") from error
    click.echo("Nothing was changed.")
    return False


def _connect(client: Client, setup: Setup, stored: Stored, issuer: Issuer, given: str | None) -> None:
    token = given or issuer.issue()
    if setup.route:
        setup = replace(setup, route=replace(setup.route, token=token))
    try:
        # Planned afresh: a running client may have rewritten its files while the question stood.
        changes = _plan(client, setup, stored)
        _write(changes)
    except Refusal:
        if not given:
            issuer.revoke(token)
        raise
    stored.save({TOKEN: token, **issuer.settings}, changes)

    if client.files is None:
        url = issuer.settings.get(SERVER_URL) or absolute_url("")
        click.echo(f"In {client.name}'s admin settings, under External Tools, add a server:")
        click.echo(f"  Type    MCP (Streamable HTTP)\n  URL     {url}/mcp\n  Bearer  {token}")
    click.echo(f"{client.name} is connected. {client.next_step}")
    if setup.route:
        click.echo("Its model calls now go through memoryapp, so keep the server running.")


def _disconnect(client: Client, setup: Setup, stored: Stored, *, yes: bool) -> None:
    changes = _plan(client, setup, stored, remove=True)
    if not _real(changes) and not stored.settings:
        click.echo(f"{client.name} is not connected.")
        return
    if not _confirmed(changes, yes=yes):
        return
    _write(_plan(client, setup, stored, remove=True))
    click.echo(f"{client.name} is disconnected. Your notes stay.")
    if token := stored.settings.get(TOKEN):
        os.environ.update(stored.settings)
        url = stored.settings.get(SERVER_URL)
        (RemoteIssuer(url) if url else LocalIssuer(client)).revoke(token)
    stored.delete()


def _write(changes: Sequence[FileChange]) -> None:
    for backup in client_files.write(_real(changes)):
        click.echo(f"Kept a backup at {backup}")

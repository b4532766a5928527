import os
import sys
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from textwrap import indent
from typing import Any

import click

from memoryapp.addresses import absolute_url, start_hint
from memoryapp.cli import client_files, offers, probes, self_start
from memoryapp.cli.client_files import Stored
from memoryapp.cli.connection import SERVER_URL, START_SERVER, TOKEN, connected_clients
from memoryapp.cli.issuers import Issuer, LocalIssuer, RemoteIssuer, ask_for_token
from memoryapp.cli.support import at_a_terminal, say
from memoryapp.clients.base import Client, CodingAgent
from memoryapp.clients.files import FileChange, connecting, disconnecting
from memoryapp.clients.setup import McpAccess, Route, Setup, setup_here
from memoryapp.clients.table import TABLE, all_clients, listed
from memoryapp.errors import Code, Refusal

ASK = "-"
TOKEN_TO_COME = "mapp_…"


@dataclass(frozen=True)
class Options:
    remove: bool
    yes: bool
    ask_in_client: bool | None
    add_sessions: bool | None
    start_server: bool | None
    gateway: str | None
    provider: str
    token: str | None
    url: str | None
    user: str | None
    tenant: str | None

    @property
    def may_ask(self) -> bool:
        """Offers are for a person. A script's `yes |` must not accept them."""
        return not self.yes and at_a_terminal()


@click.command(epilog=f"CLIENT is {listed(TABLE)}.")
@click.argument("name", metavar="[CLIENT]", type=click.Choice(list(TABLE)), required=False)
@click.option("--remove", is_flag=True, help="Take the set-up out again, and revoke its token.")
@click.option("--yes", "-y", is_flag=True, help="Make the change without asking, and offer nothing more.")
@click.option("--ask-in-client/--no-ask-in-client", default=None, help="Approve saves in the client itself.")
@click.option("--add-sessions/--no-add-sessions", default=None, help="Add its past sessions, to learn from.")
@click.option(
    "--start-server/--no-start-server",
    default=None,
    envvar=START_SERVER,
    help="Whether its hooks start the server. At first they do.",
)
@click.option("--gateway", metavar="NAME", help="Also send its model calls through this gateway.")
@click.option("--provider", metavar="ID", default="", help="With --gateway: which provider, if it has many.")
@click.option("--token", is_flag=False, flag_value=ASK, help="Ask for a token from the Agents page.")
@click.option("--url", metavar="URL", help="Connect to a memoryapp server on another computer.")
@click.option("--user", metavar="EMAIL", help="In team mode: whose memory.")
@click.option("--tenant", metavar="SLUG", help="In team mode: which of their tenants.")
def command(name: str | None, **given: Any) -> None:
    """Give an outside agent this memory.

    Without a CLIENT, it goes through those that are installed. The change to a client's files is shown
    first, and each file is backed up.
    """
    options = Options(**given)
    for client in [all_clients()[name]] if name else _found_clients(options):
        if not name:
            say(f"\n{client.name}", bold=True)
        if options.remove:
            _disconnect(client, setup_here(client.key), Stored(client.key), yes=options.yes)
        else:
            _set_up(client, options)


def _found_clients(options: Options) -> list[Client]:
    if options.gateway or options.token not in (None, ASK):
        raise Refusal(
            Code.INVALID, "A gateway or a token is for one client. Name it: memoryapp connect CLIENT."
        )
    if options.remove:
        found = [client for key, client in all_clients().items() if key in connected_clients()]
    else:
        found = [client for client in all_clients().values() if client.is_installed(setup_here(client.key))]
    if not found:
        cause = "No client is connected." if options.remove else "No installed client was found."
        raise Refusal(Code.NOT_FOUND, f"{cause} You can name one of: {', '.join(TABLE)}.")
    click.echo(f"Found {', '.join(client.name for client in found)}.")
    return found


def _set_up(client: Client, options: Options) -> None:
    stored, setup, url = Stored(client.key), setup_here(client.key), options.url
    if options.gateway and not client.has_hooks:
        message = f"{client.name}'s model address is set in its own settings. The Gateways page shows how."
        raise Refusal(Code.INVALID, message)
    if url and options.ask_in_client is not None:
        raise Refusal(Code.INVALID, f"Ask in the client is switched on the Agents page of {url}.")
    if url and options.add_sessions:
        raise Refusal(Code.INVALID, f"Sessions are added by uploading their logs to the inspector of {url}.")

    issuer = RemoteIssuer(url) if url else LocalIssuer(client, user=options.user, tenant=options.tenant)
    starts = (
        stored.settings.get(START_SERVER) != "false" if options.start_server is None else options.start_server
    )
    if client.has_hooks and not url and not starts:
        issuer.settings = {**issuer.settings, START_SERVER: "false"}
    token = _given_token(issuer, options.token, stored)
    if options.gateway:
        route = Route(issuer.gateway_url(options.gateway, token), token or TOKEN_TO_COME, options.provider)
        setup = replace(setup, route=route)
    if (own := client.own_memory(setup)) and not own.is_on:
        earlier = stored.additions(own.settings_file)
        setup = replace(setup, ends_own_memory=any(own.setting in each.setting.keys for each in earlier))
    changes = _plan(client, setup, stored)
    paths = [change.path for change in changes]
    if (stored.route(paths) and not setup.route) or (SERVER_URL in stored.settings and not url):
        ended = " ".join(stored.options(paths))
        say(f"This ends the set-up with {ended}. To keep it, give that again.", bold=True)
    gains = "tools to search and save notes" + ", hooks that recall them, and a skill" * client.has_hooks
    if not _confirmed(changes, f"This gives {client.name} {gains}.", yes=options.yes):
        return
    setup, token = _connect(client, setup, stored, issuer, token)

    agent = issuer.holder(token) if isinstance(issuer, LocalIssuer) else None
    if agent and client.has_hooks:
        from memoryapp.accounts.agents import note_sees_commands

        note_sees_commands(agent_id=str(agent.pk))
    if agent and client.has_files:
        offers.offer_asking(agent, wanted=options.ask_in_client, may_ask=options.may_ask)
    if options.may_ask and (own := client.own_memory(setup)):
        if agent:
            offers.offer_import(agent.memory, client.name, own)
        if own.is_on and _agrees_to_end_own_memory(client):
            _connect(client, replace(setup, ends_own_memory=True), stored, issuer, token)
    if agent and isinstance(client, CodingAgent):
        offers.offer_sessions(agent.memory, client, wanted=options.add_sessions, may_ask=options.may_ask)
    _finish(client, setup, issuer, token)


def _agrees_to_end_own_memory(client: Client) -> bool:
    click.echo(f"\n{client.name} also writes memory files of its own, without your approval.")
    return click.confirm("Switch that off? Its files stay, and --remove switches it on again.")


def _finish(client: Client, setup: Setup, issuer: Issuer, token: str) -> None:
    if not client.has_files:
        url = issuer.settings.get(SERVER_URL) or absolute_url("")
        snippet = client.by_hand(McpAccess(f"{url}/mcp", token, str(setup.program), issuer.settings))
        click.echo(f"{snippet.instruction}:\n{indent(snippet.text, '  ')}")
    elif fault := probes.fault_in(client, setup):
        raise Refusal(Code.UNAVAILABLE, f"{client.name} is set up, but the connection does not work. {fault}")
    else:
        click.echo(f"\nTried it: the tools {'and the hook ' * client.has_hooks}answer.")
    if switch := client.hooks_switched_off(setup, Path.cwd()):
        say(switch, bold=True)
    else:
        click.echo(f"{client.name} is connected. {client.next_step}")
    if client.has_hooks and isinstance(issuer, LocalIssuer) and self_start.is_wanted(issuer.settings):
        click.echo("Its hooks start the server in the background. To prevent that, add --no-start-server.")
    if setup.route:
        click.echo(
            "Its model calls now go through memoryapp, so keep the server running: `memoryapp autostart on`."
        )
    if (setup.route or not client.has_files) and isinstance(issuer, LocalIssuer) and (hint := start_hint()):
        click.echo(hint)
    if isinstance(client, CodingAgent) and client.skill_call:
        where = f"start {client.name} in its folder"
        say(f"To learn from a project's past sessions, {where} and type {client.skill_call}", bold=True)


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
    return [change_for(file, stored.additions(file.path)) for file in client.files(setup)]


def _real(changes: Sequence[FileChange]) -> list[FileChange]:
    return [change for change in changes if change.before != change.after]


def _confirmed(changes: Sequence[FileChange], summary: str, *, yes: bool) -> bool:
    for change in _real(changes):
        client_files.show(change)
    if yes or not _real(changes):
        return True
    click.echo(f"\n{summary}")
    try:
        if click.confirm("Make this change?"):
            return True
    except click.Abort as error:
        hint = "" if sys.stdin.isatty() else " Add --yes to go ahead without being asked."
        raise Refusal(Code.INVALID, f"Nothing was changed.{hint}") from error
    click.echo("Nothing was changed.")
    return False


def _connect(
    client: Client, setup: Setup, stored: Stored, issuer: Issuer, given: str | None
) -> tuple[Setup, str]:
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
    return setup, token


def _disconnect(client: Client, setup: Setup, stored: Stored, *, yes: bool) -> None:
    changes = _plan(client, setup, stored, remove=True)
    if not _real(changes) and not stored.settings:
        click.echo(f"{client.name} is not connected.")
        return
    if not _confirmed(changes, f"This takes memoryapp out of {client.name}.", yes=yes):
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

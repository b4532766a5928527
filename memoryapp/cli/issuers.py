"""Where `memoryapp connect` gets a client's token: from this home folder, or from a server elsewhere."""

import os
from collections.abc import Mapping
from contextlib import suppress
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

import click

from memoryapp.addresses import absolute_url
from memoryapp.cli import connection
from memoryapp.cli.hook_client import HookFailed, ask_remote_server
from memoryapp.cli.reaching import Unreachable
from memoryapp.cli.support import set_up
from memoryapp.clients.base import Client
from memoryapp.clients.table import all_hooks
from memoryapp.errors import Code, Refusal

if TYPE_CHECKING:
    from memoryapp.models import Agent, Memory

# A client starts us with a bare environment, and must still reach the same data in the same way.
CARRIED_SETTINGS = ("MODE", "DATABASE_URL", "PUBLIC_URL", "EMBEDDING_MODEL", "MCP_WAIT")


def ask_for_token() -> str:
    return str(click.prompt("Paste the token from the Agents page", hide_input=True)).strip()


class LocalIssuer:
    def __init__(self, client: Client, *, user: str | None = None, tenant: str | None = None) -> None:
        set_up()
        self.client, self.user, self.tenant = client, user, tenant
        names = (f"MEMORYAPP_{name}" for name in CARRIED_SETTINGS)
        self.settings: Mapping[str, str] = {name: os.environ[name] for name in names if name in os.environ}

    def check(self, token: str) -> None:
        if self.holder(token).is_owner:
            message = "That is an owner token, which could approve its own saves. Use an agent's."
            raise Refusal(Code.FORBIDDEN, message)

    def can_reuse(self, token: str) -> bool:
        try:
            holder = self.holder(token)
        except Refusal:
            return False
        return not (self.user or self.tenant) or holder.memory == self._memory()

    def issue(self) -> str:
        from memoryapp.accounts.tokens import create_token

        return create_token(memory=self._memory(), name=self.client.name, client=self.client.key)[1]

    def revoke(self, token: str) -> None:
        from memoryapp.accounts.tokens import revoke

        with suppress(Refusal):
            revoke(agent=self.holder(token))

    def gateway_url(self, name: str, token: str | None) -> str:
        memory = self.holder(token).memory if token else self._memory()
        names = list(memory.gateways.values_list("name", flat=True))
        if name not in names:
            known = f"You have: {', '.join(names)}." if names else "Add one under Agents, Gateways."
            raise Refusal(Code.NOT_FOUND, f"There is no gateway called {name!r}. {known}")
        return absolute_url(f"/gateway/{name}")

    def holder(self, token: str) -> "Agent":
        from memoryapp.accounts.tokens import token_holder

        return token_holder(token)

    def _memory(self) -> "Memory":
        from memoryapp.accounts.people import chosen_memory

        return chosen_memory(user=self.user, tenant=self.tenant)


class RemoteIssuer:
    """Its tokens are made and revoked on that server's Agents page."""

    def __init__(self, url: str) -> None:
        address = urlsplit(url)
        if address.scheme not in ("http", "https") or not address.hostname or len(url.split()) != 1:
            raise Refusal(Code.INVALID, "--url needs the server's address, starting with https://.")
        self.url = url.strip().rstrip("/")
        self.settings: Mapping[str, str] = {connection.SERVER_URL: self.url}

    def check(self, token: str) -> None:
        # Any client's hook checks any token.
        client, hooks = next(iter(all_hooks().items()))
        try:
            ask_remote_server(self.url, client, token, hooks.probe)
        except (HookFailed, Unreachable, ValueError) as error:
            raise Refusal(Code.UNAVAILABLE, str(error)) from error

    def can_reuse(self, token: str) -> bool:
        try:
            self.check(token)
        except Refusal:
            return False
        return True

    def issue(self) -> str:
        token = ask_for_token()
        self.check(token)
        return token

    def revoke(self, token: str) -> None:
        click.echo(f"The token works until you revoke it on the Agents page of {self.url}.")

    def gateway_url(self, name: str, token: str | None) -> str:
        return f"{self.url}/gateway/{name}"


Issuer = LocalIssuer | RemoteIssuer

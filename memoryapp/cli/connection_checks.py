"""What `memoryapp doctor` says of each connected client. It changes none of their files."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Literal

from memoryapp.cli import probes
from memoryapp.cli.client_files import Stored
from memoryapp.cli.connection import SERVER_URL, TOKEN, connected_clients
from memoryapp.clients.base import Client, CodingAgent
from memoryapp.clients.files import lacking
from memoryapp.clients.setup import setup_here
from memoryapp.clients.table import all_clients
from memoryapp.errors import Refusal

State = Literal["ok", "warning", "problem"]
NO_HOOKS = "It has no hooks, so it can't stop a command."


def check_connections() -> Iterator[tuple[State, str]]:
    known = all_clients()
    clients = [known[key] for key in connected_clients() if key in known]
    for client in clients:
        try:
            yield from _check(client, Stored(client.key))
        except Refusal as refusal:
            yield "problem", f"{client.name}: {refusal.notice}"
    if not clients:
        yield "ok", "None is connected on this computer. `memoryapp connect` finds them."


def _check(client: Client, stored: Stored) -> Iterator[tuple[State, str]]:
    if not client.has_files:
        from memoryapp.accounts.tokens import token_holder

        if SERVER_URL not in stored.settings:
            token_holder(stored.settings.get(TOKEN, ""))
        yield "ok", f"{client.name} has a token. It is set up in its own screens. {NO_HOOKS}"
        return
    setup = setup_here(client.key)
    paths = [file.path for file in client.files(setup)]
    setup = replace(setup, program=stored.program(paths) or setup.program, route=stored.route(paths))
    again = f"`{' '.join(['memoryapp connect', client.key, *stored.options(paths)])}`"
    if fault := probes.fault_in(client, setup):
        yield "problem", f"{client.name}: {fault} {again} sets it up again."
        return
    if switch := client.hooks_switched_off(setup, Path.cwd()):
        yield "problem", switch
        return
    if not isinstance(client, CodingAgent):
        yield "ok", f"{client.name}: its tools answer. {NO_HOOKS}"
    else:
        yield "ok", f"{client.name}: its tools and its hook answer."
        if not client.sees_commands(setup):
            yield "warning", f"{client.name} can't stop a command until you connect it again, with {again}."
    if parts := [part for file in client.files(setup) for part in lacking(file)]:
        yield (
            "warning",
            f"{client.name}: {again} would add {', '.join(parts)}.",
        )
    if untrusted := client.hooks_untrusted(setup):
        yield "warning", untrusted
    if (own := client.own_memory(setup)) and own.is_on:
        yield (
            "warning",
            f"{client.name} also saves to its own memory, without your approval. {again} offers to end that.",
        )

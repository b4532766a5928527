"""What `memoryapp doctor` says of each connected client. It changes none of their files."""

import os
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Literal

from memoryapp.cli import probes
from memoryapp.cli.client_files import Stored
from memoryapp.cli.connection import SERVER_URL, TOKEN, connected_clients
from memoryapp.errors import Refusal
from memoryapp.formats.clients.catalogue import CLIENTS, Client, Setup, auto_memory_is_on, codex_trusts_hooks
from memoryapp.formats.clients.files import lacking
from memoryapp.formats.clients.program import this_program
from memoryapp.formats.clients.switches import hooks_switched_off
from memoryapp.home import home_folder

State = Literal["ok", "warning", "problem"]


def check_connections() -> Iterator[tuple[State, str]]:
    clients = [CLIENTS[key] for key in connected_clients() if key in CLIENTS]
    for client in clients:
        try:
            yield from _check(client, Stored(client.key))
        except Refusal as refusal:
            yield "problem", f"{client.name}: {refusal.notice}"
    if not clients:
        yield "ok", "None is connected on this computer. `memoryapp connect` finds them."


def _check(client: Client, stored: Stored) -> Iterator[tuple[State, str]]:
    if client.files is None:
        from memoryapp.accounts.tokens import token_holder

        if SERVER_URL not in stored.settings:
            token_holder(stored.settings.get(TOKEN, ""))
        yield "ok", f"{client.name} has a token. It is set up in its own screens."
        return
    setup = Setup(client.key, this_program(), home_folder(), Path.home(), os.environ)
    paths = [file.path for file in client.files(setup)]
    setup = replace(setup, program=stored.program(paths) or setup.program, route=stored.route(paths))
    again = f"`{' '.join(['memoryapp connect', client.key, *stored.options(paths)])}`"
    if fault := probes.fault_in(client, setup):
        yield "problem", f"{client.name}: {fault} {again} sets it up again."
        return
    if switch := hooks_switched_off(client, setup, Path.cwd()):
        yield "problem", switch
        return
    yield "ok", f"{client.name}: its tools {'and its hook ' * client.has_hooks}answer."
    if parts := [part for file in client.files(setup) for part in lacking(file)]:
        yield (
            "warning",
            f"{client.name}: {again} would add {', '.join(parts)}.",
        )
    if client.key == "codex" and not codex_trusts_hooks(setup):
        yield "warning", "Codex skips the hooks until you trust them under /hooks."
    if client.key == "claude-code" and auto_memory_is_on(setup):
        yield (
            "warning",
            f"Claude Code also saves to its own memory, without your approval. {again} offers to end that.",
        )

"""What `memoryapp connect` offers once a client is set up. None of it happens without a person's yes."""

import sys
from functools import partial
from pathlib import Path
from typing import IO, TYPE_CHECKING

import click

from memoryapp.cli.support import at_a_terminal, say
from memoryapp.cli.terminal import unguarded
from memoryapp.clients.base import CodingAgent
from memoryapp.clients.setup import OwnMemory
from memoryapp.errors import Refusal
from memoryapp.text import counted, shorten

if TYPE_CHECKING:
    from memoryapp.models import Agent, Memory


def offer_asking(agent: "Agent", *, wanted: bool | None, may_ask: bool) -> None:
    from memoryapp.accounts.agents import edit_agent

    if wanted is None and may_ask and not (agent.ask_in_client or agent.only_reads):
        click.echo(f"\nSaves wait for your approval. {agent.name} can ask you itself, where you are working.")
        wanted = click.confirm("Ask in the client?", default=True)
    if wanted is not None:
        edit_agent(agent=agent, ask_in_client=wanted)
    elif not agent.ask_in_client:
        click.echo(f"Saves wait in the inbox. To decide them in {agent.name}, add --ask-in-client.")


def offer_sessions(memory: "Memory", client: CodingAgent, *, wanted: bool | None, may_ask: bool) -> None:
    """Add the logs of the client's sessions that the memory does not have yet."""
    from django.conf import settings
    from tqdm import tqdm

    from memoryapp.conversations.found_logs import new_sessions
    from memoryapp.conversations.session_logs import add_session_log

    if wanted is False or (settings.TEAM_MODE and not wanted) or not (logs := new_sessions(memory, client)):
        return
    found = f"{client.name} has {counted(len(logs), 'past session')} on this computer"
    if not (wanted or may_ask):
        click.echo(f"{found}. To add them, give --add-sessions.")
        return
    click.echo(f"\n{found}. Added, they can be searched and learned from. No model is called.")
    if not (wanted or click.confirm("Add them?", default=True)):
        return
    added, reasons = 0, []
    progress = tqdm(logs, file=unguarded(sys.stderr), leave=False, disable=not at_a_terminal())
    try:
        for log in progress:
            try:
                add_session_log(memory=memory, source=log)
                added += 1
                for subagents in client.subagent_logs(log):
                    add_session_log(memory=memory, source=subagents)
            except Refusal as refusal:
                reasons.append(refusal.message)
    except KeyboardInterrupt:
        click.echo(f"\nStopped. `memoryapp inspect {client.log_place}` adds the rest.")
    left_out = f" Left out: {counted(len(reasons), 'file')}. {reasons[0]}" if reasons else ""
    say(f"Added {counted(added, 'session')}.{left_out}")


def _open(file: Path) -> IO[bytes]:
    return file.open("rb")


def offer_import(memory: "Memory", client_name: str, own: OwnMemory) -> None:
    """Show the notes that the client has saved by itself, and offer to import them."""
    from memoryapp.formats.memories.sources import Source, read_sources
    from memoryapp.memory.importing.planning import plan_import, report
    from memoryapp.memory.importing.previews import draft_preview
    from memoryapp.memory.importing.saving import save_import

    files = sorted(file for file in own.folder.glob(own.pattern) if file.is_file())
    if not files:
        return
    sources = [Source(file.relative_to(own.folder).as_posix(), partial(_open, file)) for file in files]
    try:
        preview, rows = draft_preview(
            memory=memory, reading=read_sources(sources, zone=memory.zone), label=f"{client_name}'s memory"
        )
        plan = plan_import(preview=preview, rows=rows)
        found = report(plan)
        if not found["notes"]:
            return
        notes = counted(len(found["notes"]), "note")
        say(f"\n{client_name} has saved {notes} of its own that memoryapp lacks:")
        for note in found["notes"]:
            say(f"  + {shorten(note['text'], 100)}")
        for item in found["skipped"]:
            say(f"  - {shorten(item['text'], 60)}  ({item['reason']})")
        for warning in plan.warnings:
            say(f"  Warning: {warning}")
        if click.confirm("Import them, each into its project? Its files stay as they are.", default=False):
            save_import(preview=preview, rows=rows)
            say("Imported. `memoryapp import --undo` takes that back.")
    except Refusal as refusal:
        say(f"{client_name}'s memory in {own.folder} was not imported. {refusal.message}")

"""What `memoryapp connect` offers once a client is set up. None of it happens without a person's yes."""

from functools import partial
from pathlib import Path
from typing import IO, TYPE_CHECKING

import click

from memoryapp.cli.support import say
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


def _open(file: Path) -> IO[bytes]:
    return file.open("rb")


def offer_import(memory: "Memory", projects_folder: Path) -> None:
    """Claude Code keeps a folder of Markdown for each project, beside its session logs."""
    from memoryapp.formats.memories.sources import Source, read_sources
    from memoryapp.memory.importing.planning import plan_import, report
    from memoryapp.memory.importing.previews import draft_preview
    from memoryapp.memory.importing.saving import save_import

    files = sorted(file for file in projects_folder.glob("*/memory/**/*.md") if file.is_file())
    if not files:
        return
    sources = [Source(file.relative_to(projects_folder).as_posix(), partial(_open, file)) for file in files]
    try:
        preview, rows = draft_preview(
            memory=memory, reading=read_sources(sources, zone=memory.zone), label="Claude Code's memory"
        )
        plan = plan_import(preview=preview, rows=rows)
        found = report(plan)
        if not found["notes"]:
            return
        say(
            f"\nClaude Code has saved {counted(len(found['notes']), 'note')} of its own that memoryapp lacks:"
        )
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
        say(f"Claude Code's memory in {projects_folder} was not imported. {refusal.message}")

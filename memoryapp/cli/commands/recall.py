import os
import threading
from pathlib import Path
from typing import TYPE_CHECKING

import click

from memoryapp.addresses import live_servers
from memoryapp.cli.support import folder_named, print_json, with_memory

if TYPE_CHECKING:
    from memoryapp.models import Memory

DOWNLOAD_SECONDS = 30
QUIET_BACKLOG = 300


@click.command()
@click.argument("message")
@click.option("--project", "path", metavar="PATH", help="Include the notes of this folder's project.")
@click.option("--index", is_flag=True, help="List the other notes by title, as agents get them.")
@click.option("--file", "files", metavar="PATH", multiple=True, help="A file in use. May be repeated.")
@click.option("--dry-run", is_flag=True, help="Keep no receipt.")
@click.option("--json", "as_json", is_flag=True, help="Print what POST /recall answers.")
@with_memory
def command(
    memory: "Memory",
    message: str,
    path: str | None,
    index: bool,
    files: tuple[str, ...],
    dry_run: bool,
    as_json: bool,
) -> None:
    """Print the memory that a message would be given."""
    from memoryapp.memory.checkouts import files_by_project
    from memoryapp.memory.projects import find_project
    from memoryapp.recall.appending import recall
    from memoryapp.recall.pipeline import Recipient
    from memoryapp.recall.status import recall_status

    _catch_up(memory)
    project = find_project(memory=memory, path=folder_named(path)) if path else None
    # A relative path that names no file here is taken from the project's top.
    found = [str(Path(file).absolute()) if os.path.lexists(file) else file for file in files]
    recipient = Recipient(
        memory=memory, project=project, files_elsewhere=files_by_project(memory, found), can_open_notes=index
    )
    recalled = recall(recipient, message, files=files)
    if not dry_run:
        recalled.save()
    if as_json:
        print_json(recalled.as_json())
        return
    if recalled.text:
        click.echo(recalled.text)
    else:
        click.echo("Memory is off." if not memory.enabled else "No note applies to this message.", err=True)
    if notice := recall_status(memory).notice:
        click.echo(notice, err=True)


def _catch_up(memory: "Memory") -> None:
    """Do what a server does in the background, where none is running."""
    from memoryapp.recall.backlog import embed_backlog
    from memoryapp.recall.status import current_embedder, fetch_embedder

    if live_servers():
        return
    download = threading.Thread(target=fetch_embedder, daemon=True)
    download.start()
    download.join(DOWNLOAD_SECONDS)
    if embedder := current_embedder():
        embed_backlog(memory=memory, embedder=embedder, on_progress=_show_progress)


def _show_progress(done: int, total: int) -> None:
    if total > QUIET_BACKLOG:
        click.echo(f"\rIndexing notes: {done:,} of {total:,}", err=True, nl=done == total)

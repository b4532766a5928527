import sys
from pathlib import Path
from typing import TYPE_CHECKING

import click

from memoryapp.cli.support import with_memory
from memoryapp.errors import Code, Refusal
from memoryapp.text import counted

if TYPE_CHECKING:
    from memoryapp.models import Memory


@click.command()
@click.argument("path", required=False, type=click.Path(path_type=Path))
@click.option("--off", is_flag=True, help="Stop using the folder. Its files stay.")
@click.option("--yes", is_flag=True, help="Do not ask before writing into a git repository.")
@with_memory
def command(memory: "Memory", path: Path | None, off: bool, yes: bool) -> None:
    """Keep notes as Markdown files in PATH. Without PATH, bring the folder in step now."""
    from memoryapp.memory import folder as notes_folder

    if off and path:
        raise Refusal(Code.INVALID, "Give a path or --off, not both.")
    if off:
        notes_folder.stop_using_folder(memory)
    elif path:
        chosen = str(path.expanduser().absolute())
        if warning := notes_folder.repository_warning(memory=memory, path=chosen):
            click.echo(f"Warning: {warning}", err=True)
            if not yes and sys.stdin.isatty():
                click.confirm("Write them there?", abort=True, err=True)
        notes_folder.choose_folder(memory=memory, path=chosen)
    notes_folder.sync_and_settle(memory)

    folder = notes_folder.folder_of(memory)
    if folder is None:
        click.echo("No notes folder is in use.")
    elif folder.state != folder.State.IN_STEP:
        raise Refusal(
            Code.UNAVAILABLE,
            f"The notes folder {folder.path} is {folder.state}. No note was deleted. "
            "Bring it back, or give its path again to write the notes there afresh.",
        )
    else:
        click.echo(f"{counted(folder.files.count(), 'note')} in {folder.path}")
        for file in folder.unreadable.all():
            click.echo(f"Could not read {file.name}: {file.reason}", err=True)

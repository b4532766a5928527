import sys
from pathlib import Path

import click

from memoryapp.cli.support import load_django


@click.command()
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--yes", is_flag=True, help="Do not ask before replacing what is there.")
def command(file: Path, yes: bool) -> None:
    """Replace all data with a backup's. What was there is kept in the home folder first."""
    load_django()
    from django.conf import settings

    from memoryapp.cli import backups, restoring
    from memoryapp.cli.migrating import migrate
    from memoryapp.models import Memory, NotesFolder

    with restoring.alone_in_home(), backups.checked_copy(file) as backup:
        if damaged := backups.set_aside_if_damaged():
            click.echo(f"The database was damaged, and is now at {damaged}.")
        migrate(may_be_missing=True)
        folders = set(NotesFolder.objects.values_list("path", flat=True))
        if Memory.objects.exists():
            if not yes and sys.stdin.isatty():
                click.confirm("Replace everything in this installation?", abort=True, err=True)
            click.echo(f"What was here is kept in {backups.back_up_automatically('restore')}.")
        restoring.restore_from(backup)
        click.echo(f"Restored {file}.")
        for folder in () if settings.TEAM_MODE else NotesFolder.objects.all():
            folders.discard(folder.path)
            if folder.set_aside_in:
                click.echo(f"Newer files from the notes folder are kept in {folder.set_aside_in}.")
        for path in folders:
            click.echo(f"The backup does not use the notes folder {path}. Its files were left as they are.")

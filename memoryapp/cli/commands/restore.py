import sys
from pathlib import Path

import click

from memoryapp.addresses import answering_server_url
from memoryapp.cli.support import load_django
from memoryapp.errors import Code, Refusal


@click.command()
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--yes", is_flag=True, help="Do not ask before replacing what is there.")
def command(file: Path, yes: bool) -> None:
    """Replace all data with a backup's. What was there is kept in the home folder first."""
    load_django()
    from django.db import DEFAULT_DB_ALIAS

    from memoryapp.cli import backups
    from memoryapp.cli.databases import copy_rows
    from memoryapp.cli.migrating import migrate
    from memoryapp.models import Memory

    if url := answering_server_url():
        raise Refusal(Code.CONFLICT, f"memoryapp is running at {url}. Stop it and its workers, then restore.")
    with backups.opened_backup(file) as backup:
        if damaged := backups.set_aside_if_damaged():
            click.echo(f"The database was damaged, and is now at {damaged}.")
        migrate()
        if Memory.objects.exists():
            if not yes and sys.stdin.isatty():
                click.confirm("Replace everything in this installation?", abort=True, err=True)
            click.echo(f"What was here is kept in {backups.back_up_automatically('restore')}.")
        copy_rows(source=backup, target=DEFAULT_DB_ALIAS)
    click.echo(f"Restored {file}.")

from pathlib import Path

import click

from memoryapp.cli.support import load_django, set_up
from memoryapp.errors import Code, Refusal


@click.command()
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path))
@click.option("--overwrite", is_flag=True, help="Replace FILE if it exists.")
def command(file: Path, overwrite: bool) -> None:
    """Write everything to one file. The server may be running."""
    load_django()
    from django.db import connection

    database = connection.settings_dict["NAME"]
    set_up(reading_will_do=True)
    from memoryapp.cli.backups import back_up

    if file.resolve() == Path(database).resolve():
        raise Refusal(Code.INVALID, f"{file} is the database itself. Choose another name.")
    if file.exists() and file.stat().st_size and not overwrite:
        raise Refusal(Code.CONFLICT, f"{file} exists. Choose another name, or pass --overwrite.")
    back_up(file.absolute())
    click.echo(f"Backed up to {file}.")

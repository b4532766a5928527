from typing import TYPE_CHECKING

import click

from memoryapp.addresses import start_hint
from memoryapp.cli.support import with_memory

if TYPE_CHECKING:
    from memoryapp.models import Memory


@click.command()
@with_memory
def command(memory: "Memory") -> None:
    """Print a fresh sign-in link. It works once, within an hour."""
    from memoryapp.accounts.links import make_sign_in_link

    click.echo(make_sign_in_link(memory.user))
    if hint := start_hint():
        click.echo(hint, err=True)

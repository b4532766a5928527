from typing import TYPE_CHECKING

import click

from memoryapp.cli.support import with_memory

if TYPE_CHECKING:
    from memoryapp.models import Memory


@click.command()
@click.option(
    "--format",
    type=click.Choice(["markdown", "json"], case_sensitive=False),
    default="markdown",
    show_default=True,
    help="Markdown is for people and other assistants. JSON holds everything, history included.",
)
@with_memory
def command(memory: "Memory", format: str) -> None:
    """Write all notes to standard output."""
    from memoryapp.memory.exporting import export_json, export_markdown

    # Bytes, so that neither the terminal's encoding nor its line ends change the file.
    click.echo((export_json(memory) if format == "json" else export_markdown(memory)).encode(), nl=False)

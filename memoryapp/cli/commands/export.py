from typing import TYPE_CHECKING

import click

from memoryapp.cli.support import folder_named, with_memory

if TYPE_CHECKING:
    from memoryapp.models import Memory


@click.command()
@click.option(
    "--format",
    type=click.Choice(["markdown", "json", "agents"], case_sensitive=False),
    default="markdown",
    show_default=True,
    help="Markdown is for people and other assistants. JSON holds everything, history included. "
    "Agents is a section for a project's AGENTS.md.",
)
@click.option("--project", "path", metavar="PATH", help="Only the notes of this folder's project.")
@with_memory
def command(memory: "Memory", format: str, path: str | None) -> None:
    """Write notes to standard output."""
    from memoryapp.memory.exporting import export_agents_section, export_json, export_markdown
    from memoryapp.memory.projects import project_at

    if format == "agents":
        text = export_agents_section(project_at(memory=memory, path=folder_named(path or ".")))
    else:
        project = project_at(memory=memory, path=folder_named(path)) if path else None
        text = (export_json if format == "json" else export_markdown)(memory, project)
    # Bytes, so that neither the terminal's encoding nor its line ends change the file.
    click.echo(text.encode(), nl=False)

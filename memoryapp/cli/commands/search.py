import math
from datetime import datetime
from typing import TYPE_CHECKING

import click

from memoryapp.cli.support import print_json, with_memory
from memoryapp.cli.terminal import show
from memoryapp.text import counted

if TYPE_CHECKING:
    from memoryapp.models import Memory

DAY = click.DateTime(["%Y-%m-%d"])


@click.command()
@click.argument("words", nargs=-1, required=True)
@click.option("--project", default="", metavar="PATH|NAME", help="Only this project's conversations.")
@click.option("--agent", default="", metavar="NAME", help="Only this connection's or client's.")
@click.option("--since", type=DAY, metavar="YYYY-MM-DD", help="The first day.")
@click.option("--until", type=DAY, metavar="YYYY-MM-DD", help="The last day.")
@click.option(
    "--limit", type=click.IntRange(1, 200), default=10, show_default=True, help="How many to print."
)
@click.option("--newest", is_flag=True, help="The newest good matches first.")
@click.option("--json", "as_json", is_flag=True, help="Print the results as JSON.")
@with_memory
def command(
    memory: "Memory",
    words: tuple[str, ...],
    project: str,
    agent: str,
    since: datetime | None,
    until: datetime | None,
    limit: int,
    newest: bool,
    as_json: bool,
) -> None:
    """Search what you and your agents said, titles and summaries, in every conversation."""
    from pathlib import Path

    from memoryapp.addresses import absolute_url
    from memoryapp.conversations.search.finding import conversations_of, project_named, search_conversations

    if project and not memory.projects.filter(name__iexact=project).exists() and Path(project).is_dir():
        project = str(Path(project).resolve())
    hits = search_conversations(
        memory=memory,
        query=" ".join(words),
        among=conversations_of(memory, project=project_named(memory, project), agent=agent),
        since=since.date() if since else None,
        until=until.date() if until else None,
        newest_first=newest,
        patience=math.inf,
    ).hits
    if as_json:
        print_json({"items": [hit.report() for hit in hits[:limit]], "count": len(hits), "complete": True})
        return
    for hit in hits[:limit]:
        title = hit.conversation.title or "Untitled conversation"
        show((title, {"bold": True}), (f" ({hit.role}, {hit.at:%Y-%m-%d})", {}))
        show(("  ", {}), *((piece.text, {"underline": piece.is_match}) for piece in hit.pieces))
        click.echo(f"  {absolute_url(hit.path)}\n")
    if not hits:
        click.echo("No conversation has those words.")
    elif len(hits) > limit:
        first = "newest" if newest else "best"
        click.echo(f"The {first} {limit} of {counted(len(hits), 'result')}. --limit shows more.")

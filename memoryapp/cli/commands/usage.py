from datetime import datetime
from typing import TYPE_CHECKING, Any

import click

from memoryapp.cli.support import print_json, with_memory
from memoryapp.clients.table import coding_agents
from memoryapp.text import counted, dollars, printable

if TYPE_CHECKING:
    from memoryapp.models import Memory

DAY = click.DateTime(["%Y-%m-%d"])
COLUMNS = {"Calls": "calls", "Tokens in": "input_tokens", "Cached": "cached_tokens", "Out": "output_tokens"}


@click.command()
@click.option(
    "--by",
    type=click.Choice(["day", "project", "branch", "conversation", "model", "agent"]),
    default="day",
    show_default=True,
)
@click.option("--since", type=DAY, metavar="YYYY-MM-DD", help="The first day.")
@click.option("--until", type=DAY, metavar="YYYY-MM-DD", help="The last day.")
@click.option("--json", "as_json", is_flag=True, help="Print the figures as JSON.")
@with_memory
def command(memory: "Memory", by: str, since: datetime | None, until: datetime | None, as_json: bool) -> None:
    """Show calls, tokens and cost at list prices, across conversations."""
    from memoryapp.context.usage.counting import count_usage
    from memoryapp.context.usage.totals import Usage, usage_report

    usage = Usage(memory, since.date() if since else None, until.date() if until else None)
    count_usage(memory.conversations.all())
    report = usage_report(usage, by)
    if as_json:
        print_json(report)
    elif report["items"]:
        _describe(report)
        if outdated := usage.extras["outdated_calls"]:
            logs = next(each.log_place for each in coding_agents().values() if each.had_passes_unread)
            click.echo(
                f"The cost may be too low: an earlier release recorded {counted(outdated, 'call')}. "
                f"`memoryapp inspect {logs}` corrects it."
            )
    else:
        click.echo("No call was recorded in that period. `memoryapp inspect DIR` adds session logs.")


def _describe(report: dict[str, Any]) -> None:
    from memoryapp.context.usage.totals import lacking_a_price

    total = report["total"]
    lines = [[report["by"].capitalize(), *COLUMNS, "Cost"]]
    for row in [*report["items"], {"name": "Total", **total}]:
        cost = dollars(row["usd"]) + ("+" if row["usd"] is not None and lacking_a_price(row) else "")
        lines.append([printable(row["name"]), *(f"{row[name]:,}" for name in COLUMNS.values()), cost])
    first, *widths = (max(map(len, column)) for column in zip(*lines, strict=True))
    for name, *figures in lines:
        click.echo("  ".join([name.ljust(first), *map(str.rjust, figures, widths)]))
    click.echo("\nAt list prices. On a subscription, this is not what you pay.")
    if unpriced := lacking_a_price(total):
        click.echo(f"No price is known for {counted(unpriced, 'call')}. Set one under Inspector, Usage.")
    if total["unreported_calls"]:
        click.echo(f"{counted(total['unreported_calls'], 'call')} reported no usage.")

import sys
from contextlib import nullcontext
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any

import click

from memoryapp.addresses import absolute_url, start_hint
from memoryapp.cli.support import print_json, with_memory
from memoryapp.cli.terminal import unguarded
from memoryapp.clients.table import coding_agent_names, listed
from memoryapp.errors import Code, Refusal
from memoryapp.text import counted, dollars, printable, storable

if TYPE_CHECKING:
    from memoryapp.models import Memory

PROBLEMS_SHOWN = 5


@click.command(epilog=f"It reads the logs of {listed(coding_agent_names().values(), 'and')}.")
@click.argument("path", metavar="FILE|DIR", type=click.Path(path_type=Path, allow_dash=True, readable=False))
@click.option("--json", "as_json", is_flag=True, help="Print the figures as JSON.")
@with_memory
def command(memory: "Memory", path: Path, as_json: bool) -> None:
    """Add coding agents' session logs to the inspector.

    A folder is searched for .jsonl, .jsonl.zst and .json files, and - reads standard input.
    """
    if path.is_dir():
        _inspect_folder(memory, path, as_json)
    else:
        _inspect_file(memory, path, as_json)
    if not as_json and (hint := start_hint("inspector")):
        click.echo(hint, err=True)


def _inspect_file(memory: "Memory", path: Path, as_json: bool) -> None:
    is_pipe = str(path) == "-" or path.is_fifo()
    with click.open_file(path, "rb") if is_pipe else nullcontext(path) as source:
        report = _inspect(memory, source, "Standard input" if str(path) == "-" else path.name, is_named=True)
    if as_json:
        print_json(report)
    else:
        _describe(report)


def _inspect_folder(memory: "Memory", folder: Path, as_json: bool) -> None:
    from memoryapp.conversations.session_logs import logs_under

    paths = logs_under(folder)
    reports, skipped, excluded = [], [], []
    for number, path in enumerate(paths, 1):
        name = storable(str(path.relative_to(folder)))
        try:
            reports.append(_inspect(memory, path, name, f"{number} of {len(paths)}: "))
        except Refusal as refusal:
            skipped.append({"file": name, "reason": refusal.message})
            excluded += [refusal.message] * (refusal.code == Code.FORBIDDEN)
            continue
        if not as_json:
            _describe(reports[-1])
    if not reports and excluded:
        raise Refusal(Code.FORBIDDEN, f"None of the logs in {folder} may be recorded. {excluded[0]}")
    if not reports:
        raise Refusal(Code.INVALID, f"No session log was found among the .jsonl and .json files in {folder}.")
    if as_json:
        print_json({"logs": reports, "skipped": skipped})
        return
    for each in skipped:
        click.echo(f"Skipped: {each['reason']}")
    click.echo(f"{counted(len(reports), 'log')} read, {counted(len(skipped), 'file')} skipped.")


def _inspect(
    memory: "Memory", source: Path | IO[bytes], name: str, prefix: str = "", *, is_named: bool = False
) -> dict[str, Any]:
    from django.urls import reverse
    from tqdm import tqdm

    from memoryapp.context.logs.report import log_report
    from memoryapp.conversations.session_logs import add_session_log

    with tqdm(
        desc=printable(prefix + name),
        total=100,
        file=unguarded(sys.stderr),
        leave=False,
        disable=not sys.stderr.isatty(),
        bar_format="{l_bar}{bar}| {remaining}",
    ) as progress:
        imported = add_session_log(
            memory=memory,
            source=source,
            name=name,
            is_named=is_named,
            on_progress=lambda done: progress.update(done - progress.n),
        )
    url = absolute_url(reverse("inspector-detail", args=[imported.conversation.pk]))
    return {**log_report(imported), "file": storable(name), "url": url}


def _describe(report: dict[str, Any]) -> None:
    figures = [counted(report["calls"], "call")]
    if report["peak"] is not None:
        window = f" of {report['context_window']:,}" if report["context_window"] else ""
        figures.append(f"peak {report['peak']:,}{window} tokens")
    figures.append(counted(len(report["compactions"]), "compaction"))
    if apart := sum(each["calls"] for each in report["apart"].values()):
        figures.append(f"{counted(apart, 'call')} apart")
    cost = report["cost"]
    if cost["usd"]:
        figures.append(f"{dollars(cost['usd'])} at list prices")
    if cost["unpriced_calls"]:
        figures.append(f"{counted(cost['unpriced_calls'], 'call')} unpriced")
    click.echo(f"{report['file']}: {', '.join(figures)}; {counted(report['new_calls'], 'call')} added")
    for problem in report["problems"][:PROBLEMS_SHOWN]:
        click.echo(f"  Line {problem['line']}: {problem['reason']}")
    if report["problem_count"] > PROBLEMS_SHOWN:
        click.echo(f"  {counted(report['problem_count'] - PROBLEMS_SHOWN, 'more line')} could not be read")
    click.echo(f"  {report['url']}")

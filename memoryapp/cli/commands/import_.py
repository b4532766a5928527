import sys
from collections import Counter
from datetime import tzinfo
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from memoryapp.cli.support import print_json, say, with_memory
from memoryapp.errors import Code, Refusal
from memoryapp.text import counted, shorten

if TYPE_CHECKING:
    from memoryapp.formats.memories.dates import DateOrder
    from memoryapp.formats.memories.entries import Reading
    from memoryapp.memory.importing.planning import Plan
    from memoryapp.models import Memory

LISTED = 20


@click.command()
@click.argument("source", metavar="FILE|DIR|-", required=False)
@click.option("--project", metavar="PATH", default="", help="Put every note in this folder's project.")
@click.option("--global", "is_global", is_flag=True, help="Make a repository's file apply in every project.")
@click.option(
    "--send", type=click.Choice(["always", "relevant"]), help="With every message, or when relevant."
)
@click.option(
    "--replace/--no-replace", "replaces", default=None, help="Delete what is left of the file's last import."
)
@click.option(
    "--dates", type=click.Choice(["day-first", "month-first"]), help="How to read dates like 03/04/2025."
)
@click.option("--allow-secrets", is_flag=True, help="Also import what seems to hold a secret.")
@click.option("--dry-run", is_flag=True, help="Show what would be added, and change nothing.")
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
@click.option("--undo", is_flag=True, help="Take back the latest import instead.")
@with_memory
def command(
    memory: "Memory",
    source: str | None,
    project: str,
    is_global: bool,
    send: str | None,
    replaces: bool | None,
    dates: "DateOrder | None",
    allow_secrets: bool,
    dry_run: bool,
    as_json: bool,
    undo: bool,
) -> None:
    """Add memories from a file, a folder, a zip, or standard input (-)."""
    from django.conf import settings

    from memoryapp.memory.importing.planning import plan_import, report
    from memoryapp.memory.importing.previews import confirm_secrets, draft_preview, settle_dates
    from memoryapp.memory.importing.saving import save_import

    if undo and not source and not dry_run:
        _undo_latest(memory, as_json=as_json)
        return
    if undo or not source:
        raise Refusal(Code.INVALID, "Give a file, a folder or - for standard input; or --undo alone.")
    if project and is_global:
        raise Refusal(Code.INVALID, "Give --project or --global, not both.")
    if project and not settings.TEAM_MODE:
        project = str(Path(project).expanduser().absolute())
    label = "Standard input" if source == "-" else Path(source).absolute().name
    preview, rows = draft_preview(
        memory=memory,
        reading=_read(source, memory.zone),
        label=label,
        project_path=project,
        is_global=is_global,
    )
    if send and preview.export:
        raise Refusal(Code.INVALID, "A JSON export comes back exactly as it was. Import it without --send.")
    preview.send, preview.replaces = send or "", replaces
    if allow_secrets:
        confirm_secrets(rows)
    if dates:
        settle_dates(rows=rows, order=dates)
    plan = (
        plan_import(preview=preview, rows=rows) if dry_run else save_import(preview=preview, rows=rows).plan
    )
    result = report(plan)
    if as_json:
        print_json(result)
    else:
        _print_report(result, dry_run=dry_run)
        _print_places(plan)
    for warning in plan.warnings:
        say(f"Warning: {warning}", err=True)
    if any(row.secret and not row.ticked for row in plan.offered) and not allow_secrets:
        say("To import what seems to hold a secret, use --allow-secrets.", err=True)
    if plan.earlier.leftovers and not plan.to_delete:
        left = counted(len(plan.earlier.leftovers), "note")
        say(f"Kept: {left} from an earlier import of this file. To replace them, use --replace.", err=True)
    if plan.ambiguous_date:
        say(f"To read dates like {plan.ambiguous_date}, use --dates day-first or month-first.", err=True)


def _print_places(plan: "Plan") -> None:
    for number in sorted({row.group for row in plan.to_add}) if plan.preview.groups else ():
        group, project = plan.preview.groups[number], plan.projects.get(number)
        sends = Counter(plan.sends[row.pk] for row in plan.to_add if row.group == number)
        place = project.name if project else group["name"] or group["path"]
        scope = f"Project {place}" if place else "Global"
        say(f"{scope}: {sends['always']:,} with every message, {sends['relevant']:,} when relevant.")


def _read(source: str, zone: tzinfo) -> "Reading":
    from memoryapp.formats.memories.sources import Source, read_path, read_sources

    try:
        if source == "-":
            return read_sources([Source("", lambda: sys.stdin.buffer)], zone=zone)
        return read_path(Path(source), zone=zone)
    except Refusal as refusal:
        name = "standard input" if source == "-" else shorten(Path(source).name or source, 120)
        raise Refusal(refusal.code, f"Cannot import {name}. {refusal.message}") from None


def _print_report(result: dict[str, Any], *, dry_run: bool) -> None:
    notes, skipped = result["notes"], result["skipped"]
    # A dry run is the preview, so it lists every note. What was skipped is always listed in full.
    shown = notes if dry_run else notes[:LISTED]
    for note in shown:
        line = note["title"] if note["text"].startswith("#") else note["text"]
        say(f"+ {note['kind']:<10} {note['date'] or 'undated':<10}  {shorten(line, 80)}")
    if len(notes) > len(shown):
        say(f"+ and {len(notes) - len(shown):,} more")
    for mark, key, done in (("~", "updated", "update"), ("x", "deleted", "to Recently deleted")):
        for note in result[key] if dry_run else result[key][:LISTED]:
            say(f"{mark} {shorten(note['title'], 80)}  ({done})")
    reworked = "".join(
        f" {label}: {len(result[key]):,}."
        for key, label in (("updated", "Changed sections"), ("deleted", "Earlier notes replaced"))
        if result[key]
    )
    for item in skipped:
        say(f"- {shorten(item['text'], 60)}  ({item['reason']})")
    say(
        f"{'Would add' if dry_run else 'Added'} {counted(len(notes), 'note')} (format: {result['format']}). "
        f"Already there: {result['duplicates']:,}. Skipped: {len(skipped):,}.{reworked}"
    )


def _undo_latest(memory: "Memory", *, as_json: bool) -> None:
    from memoryapp.memory.importing.saving import past_imports, undo_import, undo_message

    batch = past_imports(memory).filter(undone_at=None).first()
    if batch is None:
        raise Refusal(Code.NOT_FOUND, "There is no import to undo.")
    undone = undo_import(batch)
    if as_json:
        print_json({"undone": undone.undone, "kept": undone.skipped})
    else:
        say(undo_message(batch, undone))

import io
import sys
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import click

from memoryapp import limits
from memoryapp.cli.support import at_a_terminal, folder_named, one_with_id, print_json, say, with_memory
from memoryapp.errors import Code, Refusal
from memoryapp.text import counted, shorten

if TYPE_CHECKING:
    from memoryapp.memory.changes import Actor
    from memoryapp.models import Memory, Note

# Enough for the longest note in any encoding, and for the refusal of a longer one.
INPUT_BYTES = 8 * limits.TEXT_LENGTH

json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON, shaped as in REST.")
project_option = click.option("--project", metavar="PATH", help="A folder of the project, such as a dot.")
global_option = click.option("--global", "is_global", is_flag=True, default=None, help="No project.")


def field_options(command: Callable[..., Any]) -> Callable[..., Any]:
    options = [
        click.option("--title"),
        click.option("--kind", type=click.Choice(["preference", "fact", "decision", "lesson"])),
        click.option("--send", type=click.Choice(["always", "relevant"]), help="When it is sent."),
        click.option("--category", metavar="NAME"),
        click.option("--use-when", metavar="LINE", help="The tasks in which it is needed."),
        click.option("--path", "paths", metavar="PATTERN", multiple=True, help="Files that it applies to."),
        click.option("--expires-on", metavar="YYYY-MM-DD", help="The last day on which it is sent."),
        click.option(
            "--command",
            "commands",
            metavar="COMMAND",
            multiple=True,
            help="One that it stops. A leading ! makes an exception.",
        ),
        click.option(
            "--run-first",
            metavar="COMMAND",
            multiple=True,
            help="One that must have run since the last edit.",
        ),
        click.option("--on-match", type=click.Choice(["remind", "block"]), help="Block stops every try."),
        click.option("--on/--off", "enabled", default=None, help="Its switch."),
        click.option("--allow-secrets", is_flag=True, help="Save it though it seems to hold a secret."),
        project_option,
        global_option,
        json_option,
    ]
    for option in reversed(options):
        command = option(command)
    return command


@click.group()
def command() -> None:
    """Add, list, show, edit, try and delete notes. The start of a note's id will do for ID."""


@command.command()
@click.argument("text")
@field_options
@with_memory
def add(memory: "Memory", text: str, as_json: bool, allow_secrets: bool, **options: Any) -> None:
    """Add a note, Global unless you name a project. With - for TEXT, read standard input."""
    from memoryapp.memory.locking import locked
    from memoryapp.memory.notes import add_note

    text = _given(text)
    # One transaction, so that a refused note leaves no new project behind.
    with locked(memory):
        result = add_note(memory=memory, actor=_actor(allow_secrets), text=text, **_fields(memory, **options))
    _report(result.note, "Saved" if result.change else "Already there", as_json=as_json)


@command.command("list")
@click.argument("words", nargs=-1)
@project_option
@global_option
@click.option("--deleted", is_flag=True, help="Those in Recently deleted.")
@click.option("--limit", type=click.IntRange(1, 100_000), default=50, show_default=True)
@json_option
@with_memory
def list_notes(
    memory: "Memory",
    words: tuple[str, ...],
    project: str | None,
    is_global: bool,
    deleted: bool,
    limit: int,
    as_json: bool,
) -> None:
    """List notes, newest first, or search them for WORDS."""
    from memoryapp.memory.listing import ANY, NoteFilter, filtered_notes
    from memoryapp.memory.projects import project_at

    scope = project_at(memory=memory, path=folder_named(project)) if project else None if is_global else ANY
    found = filtered_notes(memory=memory, wanted=NoteFilter(" ".join(words), project=scope, deleted=deleted))
    notes, count = list(found[:limit]), found.count()
    if as_json:
        print_json({"items": [_as_json(note) for note in notes], "count": count})
        return
    for note in notes:
        say(_line(note))
    if count > limit:
        say(f"{limit:,} of {counted(count, 'note')}. --limit shows more.", err=True)
    elif not count:
        say('No notes. Add one with `memoryapp note add "TEXT"`.', err=True)


@command.command()
@click.argument("note_id", metavar="ID")
@json_option
@with_memory
def show(memory: "Memory", note_id: str, as_json: bool) -> None:
    """Print a note whole."""
    from memoryapp.formats.check_wording import CHECK_LABEL, check_sentence, conditions_of

    note = _note(memory, note_id)
    if as_json:
        print_json(_as_json(note))
        return
    say(note.title, bold=True)
    say(f"\n{note.text}\n")
    details = {
        "Id": note.pk,
        "Scope": note.project.name if note.project else "Global",
        "Kind": note.get_kind_display(),
        "Sent": note.get_send_display() if note.enabled else "Switched off",
        "Category": note.category and note.category.name,
        **{option.label: option.in_words(value) for option, value in conditions_of(note).items()},
        CHECK_LABEL: check_sentence(note),
        "Deleted": note.deleted_at and memory.local(note.deleted_at).date(),
    }
    for label, value in details.items():
        if value:
            say(f"{label:<9} {value}")


@command.command()
@click.argument("note_id", metavar="ID")
@click.argument("text", required=False)
@field_options
@with_memory
def edit(
    memory: "Memory", note_id: str, text: str | None, as_json: bool, allow_secrets: bool, **options: Any
) -> None:
    """Change what you name, and nothing else. With only an ID, edit the text in your editor."""
    from memoryapp.memory.locking import locked
    from memoryapp.memory.notes import edit_note

    note, typed = _note(memory, note_id), None
    if text is None and all(value in (None, ()) for value in options.values()):
        text = typed = _from_editor(note.text)
    wording: dict[str, Any] = {} if text is None else {"text": typed or _given(text)}
    try:
        with locked(memory):
            fields = wording | _fields(memory, **options)
            result = edit_note(
                note=note, actor=_actor(allow_secrets), expected_version=note.version, **fields
            )
    except Refusal:
        if typed:
            say(f"Not saved. You wrote:\n{typed}", err=True)
        raise
    _report(result.note, "Updated" if result.change else "Unchanged", as_json=as_json)


@command.command()
@click.argument("note_id", metavar="ID")
@json_option
@with_memory
def delete(memory: "Memory", note_id: str, as_json: bool) -> None:
    """Move a note to Recently deleted, where the Memory page can restore it."""
    from memoryapp.memory.changes import Actor
    from memoryapp.memory.notes import delete_note

    note = delete_note(note=_note(memory, note_id), actor=Actor()).note
    _report(note, "In Recently deleted", as_json=as_json)


@command.command("try")
@click.argument("note_id", metavar="ID")
@json_option
@with_memory
def try_on_history(memory: "Memory", note_id: str, as_json: bool) -> None:
    """Say what a note's check would have stopped in your recorded sessions."""
    from memoryapp.checks.previews import try_note
    from memoryapp.formats.check_wording import check_sentence

    note = _note(memory, note_id)
    if not note.commands:
        message = (
            f"This note stops no command. Name one with `memoryapp note edit {note_id} --command COMMAND`."
        )
        raise Refusal(Code.INVALID, message)
    trial = try_note(note)
    if as_json:
        print_json(trial.as_json())
        return
    say(check_sentence(note), bold=True)
    say(trial.sentence)
    for each in trial.examples:
        verdict = "stops " if each.is_stopped else "passes"
        say(f"  {memory.local(each.at):%Y-%m-%d %H:%M}  {verdict}  {shorten(each.command, 80)}")


def _actor(allow_secrets: bool) -> "Actor":
    from memoryapp.memory.changes import Actor

    return Actor(allow_secrets=allow_secrets, to_confirm="add --allow-secrets")


def _note(memory: "Memory", note_id: str) -> "Note":
    return one_with_id(memory.notes.filter(erased_at=None), note_id, noun="note")


def _given(text: str) -> str:
    from memoryapp.formats.encoding import open_text

    if text != "-":
        return text
    with open_text(io.BytesIO(sys.stdin.buffer.read(INPUT_BYTES))) as piped:
        return piped.read()


def _from_editor(text: str) -> str:
    if not at_a_terminal():
        raise Refusal(Code.INVALID, "Give the new text or an option. Editing in an editor needs a terminal.")
    return click.edit(text, extension=".md") or text


def _fields(memory: "Memory", *, project: str | None, is_global: bool, **given: Any) -> dict[str, Any]:
    """An empty value clears a field."""
    from memoryapp.memory.categories import category_named
    from memoryapp.memory.projects import project_for_path

    if project and is_global:
        raise Refusal(Code.INVALID, "Give --project or --global, not both.")
    fields = {name: value for name, value in given.items() if value not in (None, ())}
    fields |= {name: list(filter(None, value)) for name, value in fields.items() if isinstance(value, tuple)}
    if "category" in fields:
        name = fields["category"]
        fields["category"] = category_named(memory=memory, name=name) if name else None
    if project or is_global:
        fields["project"] = project_for_path(memory=memory, path=folder_named(project)) if project else None
    return fields


def _report(note: "Note", outcome: str, *, as_json: bool) -> None:
    if as_json:
        print_json(_as_json(note))
    else:
        say(f"{outcome}: {_line(note)}")


def _line(note: "Note") -> str:
    from memoryapp.formats.memory_block import short_id

    scope = shorten(note.project.name, 24) if note.project else "Global"
    return f"{short_id(note.pk)}  [{scope}{'' if note.enabled else ', off'}]  {shorten(note.text, 80)}"


def _as_json(note: "Note") -> dict[str, Any]:
    from memoryapp.api.rest.note_shapes import show_note

    return show_note(note).model_dump(mode="json")

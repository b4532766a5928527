import json
from typing import TYPE_CHECKING, Any, BinaryIO

import click

from memoryapp.cli.support import print_json, with_memory
from memoryapp.errors import Code, Refusal

if TYPE_CHECKING:
    from memoryapp.models import Memory

FILE_BYTES = 64 * 1024
SWITCH_WORDS = {"true": True, "on": True, "yes": True, "false": False, "off": False, "no": False}


@click.command(context_settings={"ignore_unknown_options": True})
@click.argument("key", required=False)
@click.argument("value", required=False)
@click.option("--file", type=click.File("rb"), help="Set all the settings in a JSON file.")
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
@with_memory
def command(
    memory: "Memory", key: str | None, value: str | None, file: BinaryIO | None, as_json: bool
) -> None:
    """Read or set settings, by a dotted key such as memory.saves."""
    from memoryapp.memory import preferences

    if file and key:
        raise Refusal(Code.INVALID, "Give a key or --file, not both.")
    if file:
        preferences.apply_settings_document(memory=memory, document=_read(file))
    if key:
        name = preferences.name_of(key)
        if value is not None:
            current = preferences.current_settings(memory)[name]
            preferences.change_settings(memory=memory, **{name: _typed_like(current, value)})
        shown = preferences.current_settings(memory)[name]
        click.echo(shown if isinstance(shown, str) and not as_json else json.dumps(shown))
    else:
        # JSON either way, so that the output can be saved and loaded again with --file.
        print_json(preferences.settings_document(memory))


def _typed_like(current: object, value: str) -> object:
    """Text that does not convert is passed on, for the setting's own check to explain."""
    if isinstance(current, bool):
        return SWITCH_WORDS.get(value.lower(), value)
    if isinstance(current, int) and value.isdecimal() and len(value) < 20:
        return int(value)
    return value


def _read(file: BinaryIO) -> dict[str, Any]:
    content = file.read(FILE_BYTES + 1)
    if len(content) > FILE_BYTES:
        raise Refusal(
            Code.TOO_LARGE, f"The settings file is over {FILE_BYTES // 1024} KB. Is it the right one?"
        )
    try:
        document = json.loads(content)
    except (ValueError, RecursionError) as error:
        raise Refusal(Code.INVALID, f"The settings file is not valid JSON: {error}.") from error
    if not isinstance(document, dict):
        raise Refusal(
            Code.INVALID, "The settings file must hold a JSON object, as `memoryapp config` prints."
        )
    return document

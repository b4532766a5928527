"""The limits and redaction that apply to every client's hook events."""

import json
import posixpath

from memoryapp import limits
from memoryapp.clients.hooks import HookEvent, Hooks
from memoryapp.errors import Code, Refusal
from memoryapp.formats.file_patterns import MOST_FILES, files_named_in
from memoryapp.formats.redaction import redact
from memoryapp.formats.shell import commands_in
from memoryapp.text import storable, storable_json

# An event may carry a whole session.
EVENT_BYTES = 32 * 1024 * 1024
ID_LENGTH = 255


def parse_event(hooks: Hooks, body: bytes) -> HookEvent:
    if len(body) > EVENT_BYTES:
        raise Refusal(Code.TOO_LARGE, f"The hook event is over the limit of {EVENT_BYTES >> 20} MB.")
    try:
        event = hooks.read_event(json.loads(body.decode("utf-8-sig", errors="replace")))
        arguments = storable_json(event.tool_arguments)
    except (ValueError, RecursionError, AttributeError) as error:
        raise Refusal(Code.INVALID, "A hook event must be a JSON object.") from error
    event = HookEvent._make(storable(value) if isinstance(value, str) else value for value in event)
    ids = {"session_id": event.session_id, "agent_id": event.subagent_id, "tool_use_id": event.tool_use_id}
    for name, value in ids.items():
        if len(value) > ID_LENGTH:
            raise Refusal(Code.TOO_LONG, f"The event's {name} is over {ID_LENGTH} characters long.")
    return event._replace(text=redact(event.text), tool_arguments=arguments)


def files_touched(hooks: Hooks, event: HookEvent) -> list[str]:
    """The full paths of the files that the event's tool call opened or edited."""
    named = [*filter(None, hooks.paths_in(event))][:MOST_FILES] + _files_in(hooks.command_in(event))
    paths = [path.strip() for path in named if 0 < len(path) <= limits.PATH_LENGTH]
    return [path if path[1:2] == ":" else posixpath.join(event.folder, path) for path in paths]


def _files_in(line: str) -> list[str]:
    """A name may be meant from any folder that the line moves to."""
    names = files_named_in(line)
    moves = [command.folder for command in commands_in(line)] if names and "cd " in line else []
    files = (posixpath.join(folder, name) for folder in dict.fromkeys(["", *moves]) for name in names)
    return list(dict.fromkeys(files))[:MOST_FILES]

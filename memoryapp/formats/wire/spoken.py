"""What the user and the agent said to each other outside their plain messages."""

import json
import re
from collections.abc import Iterator
from typing import Any

from memoryapp.formats.loose import as_dict, as_list, as_text
from memoryapp.formats.wire.blocks import Kind
from memoryapp.formats.wire.client_text import is_clients_tag

# The producers of a user's message that was taken for a client's, because of its tags or its banner.
PRODUCERS = ("User message", "Client", "OpenCode")
# How any other text that may hold such words starts, as patterns for SQL's LIKE.
OPENINGS = {
    Kind.INJECTION: ("<user_shell_command>%", "<system-reminder>_The user sent%"),
    Kind.TOOL_RESULT: ("The user %", "User has answered%", '{"answers"%'),
    Kind.TOOL_CALL: ('{"questions"%', '{"plan"%', '{"allowedPrompts"%'),
}
_TAGGED = re.compile(r"\s*<([\w:.-]+)")
_USERS_BANNER = re.compile(r"\s*\[(?![^\]]*(?:SYSTEM|NOT USER))[A-Z]{2}")
_COMMAND = re.compile(r"\s*<user_shell_command>\s*<command>(.*?)</command>", re.DOTALL)
_INTERJECTION = re.compile(
    r"\s*<system-reminder>\s*The user sent [^\n]{0,60}:\n(.*?)(?:\n\nIMPORTANT: |</system-reminder>)",
    re.DOTALL,
)
_REASON = re.compile(
    r"The user (?:doesn't want|rejected).{0,400}?(?:the user said|following feedback):\s*(.*)", re.DOTALL
)
_ANSWERS = re.compile(r"User has answered your questions: (.*?)(?:\. You can now continue|\Z)", re.DOTALL)


def spoken_in(kind: str, text: str, producer: str = "") -> str:
    """The agent's words in a tool call, or the user's in a tool result or an injection. Usually empty."""
    if kind == Kind.TOOL_CALL:
        arguments = _parsed(text)
        return as_text(arguments.get("plan")) or "\n".join(_texts(as_list(arguments.get("questions"))))
    if kind == Kind.TOOL_RESULT:
        found = _REASON.match(text) or _ANSWERS.match(text)
        replies = as_dict(_parsed(text).get("answers")).values()
        return found[1] if found else "\n".join(_texts([as_dict(each).get("answers") for each in replies]))
    if found := _COMMAND.match(text) or _INTERJECTION.match(text):
        return found[1].strip()
    tag = _TAGGED.match(text)
    is_typed = not is_clients_tag(tag[1]) if tag else _USERS_BANNER.match(text)
    return text if is_typed and producer in PRODUCERS else ""


def _parsed(text: str) -> dict[str, Any]:
    try:
        return as_dict(json.loads(text))
    except (ValueError, RecursionError):
        return {}


def _texts(value: Any, depth: int = 5) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif depth:
        for item in value.values() if isinstance(value, dict) else as_list(value):
            yield from _texts(item, depth - 1)

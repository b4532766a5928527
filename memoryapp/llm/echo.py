"""What a provider gives us to send back, such as signatures and reasoning, goes back as it came.

It is stored as plain JSON beside the reply, so erasing reaches any text in it. It is left out, and the
message is rebuilt from its text and calls, once it is no longer what the model gave or was shown.
"""

import json
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from memoryapp.formats.loose import as_dict, as_list
from memoryapp.formats.memory_block import split_blocks
from memoryapp.formats.wire.blocks import digest
from memoryapp.llm.client import Request
from memoryapp.llm.types import Json, Message, Reply
from memoryapp.text import storable_json


def keeping(reply: Reply, output: list[Any], *, source: str, after: str) -> Reply:
    """`source` names the server and model; `after` is a digest of what the output depends on."""
    if not output:
        return reply
    output = storable_json(output)
    return replace(reply, thinking={"after": after, "seal": _seal(reply, output, source), "output": output})


def kept_output(message: Message, *, source: str, after: str | None) -> list[Json]:
    """Empty when it came from another model, erasing has changed it, or `after` is given and differs."""
    kept = as_dict(message.thinking)
    output = as_list(kept.get("output"))
    if after not in (None, kept.get("after")) or kept.get("seal") != _seal(message, output, source):
        return []
    return [dict(as_dict(item)) for item in output]


def with_kept_output(request: Request, *, source: str) -> Iterator[tuple[Message, list[Json]]]:
    """For providers whose signatures outlive a change to earlier messages.

    Reasoning may repeat a note, so it goes only while the notes before it do. The turn under way is the
    exception, since providers refuse it without its reasoning.
    """
    asked_at = max((n for n, message in enumerate(request.messages) if message.role == "user"), default=-1)
    notes = _with_notes("", *request.system)
    for number, message in enumerate(request.messages):
        after = None if number > asked_at else notes
        yield message, kept_output(message, source=source, after=after) if message.thinking else []
        notes = _with_notes(notes, message.text)


def notes_digest(request: Request) -> str:
    return _with_notes("", *request.system, *(message.text for message in request.messages))


def _with_notes(so_far: str, *texts: str) -> str:
    for text in texts:
        for piece, is_memory in split_blocks(text):
            if is_memory:
                so_far = digest(so_far, piece)
    return so_far


def _seal(said: Message | Reply, output: list[Any], source: str) -> str:
    calls = [(call.id, call.name, call.arguments) for call in said.tool_calls]
    return digest(source, said.text.strip(), json.dumps([calls, output], sort_keys=True))

"""What Test connection says to a model: a tool call and its result, since that is where servers differ."""

import threading
from collections.abc import Callable, Sequence
from enum import StrEnum

from memoryapp.llm.client import ModelClient
from memoryapp.llm.types import ErrorKind, Message, ModelError, Reply, ToolSpec

_CHECK = ToolSpec(
    "check_connection",
    "Check the connection.",
    {"type": "object", "properties": {"word": {"type": "string"}}, "required": ["word"]},
)
_ASK = Message("user", f'Call {_CHECK.name} with the word "hello". When it has answered, say OK.')
_FEW_TOKENS = 16
# Room to think before the call.
_CALL_TOKENS = 1_024


class ToolUse(StrEnum):
    NOT_TRIED = "not_tried"
    WORKS = "works"
    IGNORED = "ignored"
    REFUSED = "refused"


def try_model(
    client: ModelClient, tools: Sequence[ToolSpec], *, on_event: Callable[[], None], cancel: threading.Event
) -> ToolUse:
    """Raises ModelError. `tools` are a chat's, so that the server judges them; none of them is run."""

    def ask(messages: list[Message], offered: Sequence[ToolSpec], limit: int) -> Reply:
        for event in client.stream(messages=messages, tools=offered, max_tokens=limit, cancel=cancel):
            on_event()
            last = event
        assert isinstance(last, Reply)
        return last

    if not tools:
        ask([Message("user", "Say OK.")], (), _FEW_TOKENS)
        return ToolUse.NOT_TRIED
    offered = [*tools, _CHECK]
    try:
        reply = ask([_ASK], offered, _CALL_TOKENS)
    except ModelError as error:
        if error.kind != ErrorKind.NO_TOOLS:
            raise
        try_model(client, (), on_event=on_event, cancel=cancel)
        return ToolUse.REFUSED
    if not reply.tool_calls:
        return ToolUse.IGNORED
    called = Message("assistant", reply.text, reply.tool_calls, thinking=reply.thinking)
    results = [Message("tool", "The connection works.", tool_call_id=call.id) for call in reply.tool_calls]
    ask([_ASK, called, *results], offered, _FEW_TOKENS)
    return ToolUse.WORKS

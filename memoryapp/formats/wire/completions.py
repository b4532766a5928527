"""OpenAI's Chat Completions format."""

from collections import defaultdict
from typing import Any

from memoryapp.formats.loose import Json, as_count, as_dict, as_list, as_text
from memoryapp.formats.wire.blocks import Block, Kind, Reply, Usage, unknown_block
from memoryapp.formats.wire.content import (
    error_message,
    message_blocks,
    system_prompt,
    tool_call,
    tool_definitions,
    tool_result,
)

_TEXT_FIELDS = ("content", "refusal", "reasoning_content", "reasoning")


def read_request(body: Json) -> list[Block]:
    blocks = tool_definitions(body.get("tools")) + tool_definitions(body.get("functions"))
    opening = True
    for message in as_list(body.get("messages")):
        opening = opening and as_dict(message).get("role") in ("system", "developer")
        blocks += system_prompt(message.get("content")) if opening else _message(message)
    return blocks


def _message(message: Any) -> list[Block]:
    if not isinstance(message, dict):
        return [unknown_block(message)]
    if message.get("role") in ("tool", "function"):
        return [tool_result(message.get("tool_call_id"), message.get("content"))]
    reasoning = as_text(message.get("reasoning_content")) or as_text(message.get("reasoning"))
    blocks = [Block(Kind.REASONING, reasoning)] if reasoning else []
    blocks += message_blocks(message.get("role"), message.get("content") or message.get("refusal"))
    for call in map(as_dict, as_list(message.get("tool_calls"))):
        function = as_dict(call.get("function") or call.get("custom"))
        arguments = function.get("arguments", function.get("input"))
        blocks.append(tool_call(function.get("name"), call.get("id"), arguments))
    return blocks


def read_reply(body: Json) -> Reply:
    choice = as_dict(next(iter(as_list(body.get("choices"))), None))
    message = as_dict(choice.get("message"))
    usage = as_dict(body.get("usage"))
    return Reply(
        blocks=_message(message | {"role": "assistant"}),
        usage=Usage(
            input=as_count(usage.get("prompt_tokens")),
            cached=as_count(as_dict(usage.get("prompt_tokens_details")).get("cached_tokens")),
            output=as_count(usage.get("completion_tokens")),
        ),
        id=as_text(body.get("id")),
        model=as_text(body.get("model")),
        stop_reason="refusal" if message.get("refusal") else as_text(choice.get("finish_reason")),
        error=error_message(body.get("error")),
    )


def join_events(events: list[Json]) -> Json:
    """The reply that a stream's chunks add up to, for the first choice."""
    body: Json = {}
    texts: dict[str, list[str]] = defaultdict(list)
    calls: dict[int, Json] = defaultdict(lambda: {"function": {"name": "", "arguments": ""}})
    finish_reason = None
    for event in events:
        body |= {key: event[key] for key in ("id", "model", "usage", "error") if event.get(key)}
        for choice in map(as_dict, as_list(event.get("choices"))):
            if choice.get("index"):
                continue
            finish_reason = choice.get("finish_reason") or finish_reason
            delta = as_dict(choice.get("delta"))
            for name in _TEXT_FIELDS:
                texts[name].append(as_text(delta.get(name)))
            for fragment in map(as_dict, as_list(delta.get("tool_calls"))):
                call = calls[as_count(fragment.get("index")) or 0]
                call["id"] = fragment.get("id") or call.get("id")
                for name in call["function"]:
                    call["function"][name] += as_text(as_dict(fragment.get("function")).get(name))
    message: Json = {name: "".join(fragments) for name, fragments in texts.items()}
    message["tool_calls"] = list(calls.values())
    return body | {"choices": [{"message": message, "finish_reason": finish_reason}]}

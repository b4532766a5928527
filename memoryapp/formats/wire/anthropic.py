"""Anthropic's Messages format."""

import json
from collections import defaultdict
from contextlib import suppress
from dataclasses import replace
from typing import Any

from memoryapp.formats.loose import Json, as_count, as_dict, as_list, as_text, total
from memoryapp.formats.wire.blocks import Block, Reply, Usage, unknown_block
from memoryapp.formats.wire.content import (
    error_message,
    join_fragments,
    message_blocks,
    system_prompt,
    tool_definitions,
)
from memoryapp.formats.wire.passes import one_pass, served

INPUT_FIELDS = ("input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens")
HOUR_WRITES = "ephemeral_1h_input_tokens"
MOST_PASSES = 200
_ANSWERING = ("message", "fallback_message")


def read_request(body: Json) -> list[Block]:
    blocks = tool_definitions(body.get("tools")) + system_prompt(body.get("system"))
    for message in as_list(body.get("messages")):
        if isinstance(message, dict):
            blocks += message_blocks(message.get("role"), message.get("content"))
        else:
            blocks.append(unknown_block(message))
    return blocks


def prompt_usage(usage: Json) -> Json:
    """A reply that took several model passes sums their input; the last pass is what filled the window."""
    passes = [each for each in as_list(usage.get("iterations")) if as_dict(each).get("type") == "message"]
    return as_dict(passes[-1]) if len(passes) > 1 else usage


def read_usage(usage: Json) -> Usage:
    counts = _counts(prompt_usage(usage), usage.get("output_tokens"))
    speed, searches = usage.get("speed"), as_dict(usage.get("server_tool_use")).get("web_search_requests")
    steps = [each for each in as_list(usage.get("iterations"))[:MOST_PASSES] if as_dict(each)]
    if not any(step.get("type") in _ANSWERING for step in steps):
        # The totals never include an advisor's passes or a compaction's.
        steps.append(usage | {"type": "message"})
    if len(steps) == 1:
        return served(counts, speed, searches)
    passes = [
        one_pass(
            _counts(step, step.get("output_tokens")),
            model=step.get("model"),
            service=step.get("speed", None if step.get("type") == "advisor_message" else speed),
            web_searches=searches if step is steps[-1] else 0,
        )
        for step in steps
    ]
    return replace(counts, passes=passes)


def _counts(prompt: Json, output: Any) -> Usage:
    return Usage(
        input_tokens=total(*(prompt.get(name) for name in INPUT_FIELDS)),
        cached_tokens=as_count(prompt.get("cache_read_input_tokens")),
        output_tokens=as_count(output),
        cache_write_tokens=as_count(prompt.get("cache_creation_input_tokens")) or None,
        hour_cache_write_tokens=as_count(as_dict(prompt.get("cache_creation")).get(HOUR_WRITES)) or None,
    )


def read_reply(body: Json) -> Reply:
    return Reply(
        blocks=message_blocks("assistant", body.get("content")),
        output=as_list(body.get("content")),
        usage=read_usage(as_dict(body.get("usage"))),
        response_id=as_text(body.get("id")),
        stop_reason=as_text(body.get("stop_reason")),
        error=error_message(body.get("error")),
    )


def read_delta(event: Json) -> tuple[str, str]:
    """The reasoning and the text that an event adds."""
    delta = as_dict(event.get("delta") or event.get("content_block"))
    return as_text(delta.get("thinking")), as_text(delta.get("text"))


def join_events(events: list[Json]) -> Json:
    """The reply that a stream's events add up to."""
    message: Json = {}
    usage: Json = {}
    content: dict[int, Json] = defaultdict(dict)
    fragments: dict[tuple[int, str], list[str]] = defaultdict(list)
    for event in events:
        index = as_count(event.get("index")) or 0
        match event.get("type"):
            case "message_start":
                message |= as_dict(event.get("message"))
                usage |= as_dict(message.get("usage"))
            case "content_block_start":
                content[index] = dict(as_dict(event.get("content_block")))
            case "content_block_delta":
                for name in ("text", "thinking", "signature", "partial_json"):
                    if fragment := as_text(as_dict(event.get("delta")).get(name)):
                        fragments[index, name].append(fragment)
            case "message_delta":
                message |= {key: value for key, value in as_dict(event.get("delta")).items() if value}
                # Some servers end with zeros for the counts that they gave at the start.
                counts = as_dict(event.get("usage"))
                usage |= {key: value for key, value in counts.items() if value or key not in usage}
            case "error":
                message["error"] = event.get("error")
    for (index, name), texts in fragments.items():
        if name == "partial_json":
            content[index]["input"] = _arguments(join_fragments(texts))
        else:
            content[index][name] = as_text(content[index].get(name)) + join_fragments(texts)
    return message | {"usage": usage, "content": list(content.values())}


def _arguments(text: str) -> Any:
    with suppress(ValueError, RecursionError):
        return json.loads(text)
    return text

"""OpenAI's Chat Completions format."""

from collections import defaultdict
from typing import Any

from memoryapp.formats.loose import Json, as_count, as_dict, as_list, as_text, to_text
from memoryapp.formats.wire.blocks import Block, Kind, Reply, Usage, unknown_block
from memoryapp.formats.wire.content import (
    error_message,
    join_fragments,
    message_blocks,
    system_prompt,
    tool_call,
    tool_definitions,
    tool_result,
)
from memoryapp.formats.wire.passes import served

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
    reasoning = _reasoning(message)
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
    return Reply(
        blocks=_message(message | {"role": "assistant"}),
        output=[message],
        usage=served(_usage(as_dict(body.get("usage") or choice.get("usage"))), body.get("service_tier")),
        response_id=as_text(body.get("id")),
        stop_reason="refusal" if message.get("refusal") else as_text(choice.get("finish_reason")),
        error=error_message(body.get("error")),
    )


def _usage(usage: Json) -> Usage:
    details = as_dict(usage.get("prompt_tokens_details"))
    # OpenAI's name, DeepSeek's and Moonshot's.
    cached = (details.get("cached_tokens"), usage.get("prompt_cache_hit_tokens"), usage.get("cached_tokens"))
    prompt, output = as_count(usage.get("prompt_tokens")), as_count(usage.get("completion_tokens"))
    # Gemini and xAI bill thinking as output, but count it only in the total.
    if prompt and (whole := as_count(usage.get("total_tokens")) or 0) > prompt + (output or 0):
        output = whole - prompt
    return Usage(
        input_tokens=prompt,
        cached_tokens=max((count for count in map(as_count, cached) if count is not None), default=None),
        output_tokens=output,
        cache_write_tokens=as_count(details.get("cache_write_tokens")) or None,
    )


def read_delta(event: Json) -> tuple[str, str]:
    """The reasoning and the text that a chunk adds."""
    delta = as_dict(_first_choice(event).get("delta"))
    return _reasoning(delta), as_text(delta.get("content") or delta.get("refusal"))


def join_events(events: list[Json]) -> Json:
    """The reply that a stream's chunks add up to. Fields that we do not know, such as signatures, stay."""
    body: Json = {}
    message: Json = {}
    texts: dict[str, list[str]] = defaultdict(list)
    lists: dict[str, list[Any]] = defaultdict(list)
    finish_reason = None
    for event in events:
        choice = _first_choice(event)
        if choice.get("usage"):
            body["usage"] = choice["usage"]
        body |= {key: event[key] for key in ("id", "usage", "error", "service_tier") if event.get(key)}
        finish_reason = finish_reason or choice.get("finish_reason")
        for name, value in as_dict(choice.get("delta")).items():
            if name in _TEXT_FIELDS:
                texts[name].append(as_text(value))
            elif isinstance(value, list):
                lists[name] += value
            elif value:
                message[name] = value
    message |= lists | {name: join_fragments(fragments) for name, fragments in texts.items()}
    if "tool_calls" in lists:
        message["tool_calls"] = _join_calls(lists["tool_calls"])
    if "reasoning_details" in lists:
        message["reasoning_details"] = _join_details(lists["reasoning_details"])
    return body | {"choices": [{"message": message, "finish_reason": finish_reason}]}


def _join_details(fragments: list[Any]) -> list[Json]:
    """OpenRouter streams a block of reasoning in pieces, and its signature last."""
    details: list[Json] = []
    for fragment in map(as_dict, fragments):
        last = details[-1] if details else {}
        name = {"reasoning.text": "text", "reasoning.summary": "summary"}.get(as_text(fragment.get("type")))
        if (
            name
            and not last.get("signature")
            and all(fragment.get(k) == last.get(k) for k in ("type", "index"))
        ):
            text = as_text(last.get(name)) + as_text(fragment.get(name))
            last |= {key: value for key, value in fragment.items() if value} | {name: text}
        else:
            details.append(dict(fragment))
    return details


def _join_calls(fragments: list[Any]) -> list[Json]:
    calls: list[Json] = []
    latest: dict[int | None, Json] = {}
    for fragment in map(as_dict, fragments):
        index, function = as_count(fragment.get("index")), as_dict(fragment.get("function"))
        name, call = as_text(function.get("name")), latest.get(index, {})
        # Some servers number every call 0, or not at all. A second name under a new id is a new call.
        is_other = index is None or as_text(fragment.get("id")) not in ("", call.get("id"))
        if not call or (name and call["function"]["name"] and is_other):
            call = latest[index] = {"function": {"name": "", "arguments": []}}
            calls.append(call)
        call |= {key: value for key, value in fragment.items() if value and key not in (*call, "index")}
        if name != call["function"]["name"]:
            call["function"]["name"] += name
        call["function"]["arguments"].append(to_text(function.get("arguments") or ""))
    for call in calls:
        call["function"]["arguments"] = join_fragments(call["function"]["arguments"])
    return calls


def _first_choice(event: Json) -> Json:
    return next((each for each in map(as_dict, as_list(event.get("choices"))) if not each.get("index")), {})


def _reasoning(message: Json) -> str:
    return as_text(message.get("reasoning_content")) or as_text(message.get("reasoning"))

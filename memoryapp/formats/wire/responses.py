"""OpenAI's Responses format."""

from typing import Any

from memoryapp.formats.loose import Json, as_count, as_dict, as_list, as_text
from memoryapp.formats.wire.blocks import Block, Kind, Reply, Usage, opaque_block, unknown_block
from memoryapp.formats.wire.client_text import SUMMARY_PRODUCER
from memoryapp.formats.wire.content import (
    error_message,
    join_fragments,
    message_blocks,
    plain_text,
    system_prompt,
    tool_call,
    tool_definitions,
    tool_result,
)
from memoryapp.formats.wire.passes import served


def read_request(body: Json) -> list[Block]:
    prompt = system_prompt(body.get("instructions"))
    blocks = tool_definitions(body.get("tools")) + prompt
    items = body.get("input")
    if isinstance(items, str):
        return blocks + message_blocks("user", items)
    opening = not prompt
    for item in as_list(items):
        fields = as_dict(item)
        if opening and fields.get("role") in ("system", "developer") and "content" in fields:
            blocks += system_prompt(fields["content"])
        else:
            blocks += item_blocks(item)
        opening = opening and fields.get("type") == "additional_tools"
    return blocks


def item_blocks(item: Any) -> list[Block]:
    fields = as_dict(item)
    item_type = as_text(fields.get("type"))
    call_id = fields.get("call_id") or fields.get("id")
    if item_type == "additional_tools":
        return tool_definitions(fields.get("tools"))
    if item_type == "message" or (not item_type and "role" in fields):
        return message_blocks(fields.get("role"), fields.get("content"))
    if item_type == "agent_message":
        text = plain_text(fields.get("content"))
        author = as_text(fields.get("author")) or "Another agent"
        return [Block(Kind.INJECTION, text, name=author, form="relay", data={"from_agent": True})]
    if item_type == "reasoning":
        text = plain_text(as_list(fields.get("summary")) + as_list(fields.get("content")))
        if text:
            return [Block(Kind.REASONING, text)]
        return [opaque_block(Kind.REASONING, "Encrypted reasoning", fields.get("encrypted_content"))]
    if item_type in ("compaction", "compaction_summary"):
        block = opaque_block(Kind.INJECTION, "Encrypted summary", fields.get("encrypted_content"))
        block.name, block.form = SUMMARY_PRODUCER, "snapshot"
        return [block]
    if item_type.endswith("_output"):
        return [tool_result(call_id, fields.get("output", fields.get("tools")))]
    if item_type.endswith("_call"):
        arguments = next((fields[key] for key in ("arguments", "input", "action") if key in fields), None)
        return [tool_call(fields.get("name") or item_type.removesuffix("_call"), call_id, arguments)]
    return [unknown_block(item)]


def read_reply(body: Json) -> Reply:
    usage = as_dict(body.get("usage"))
    details = as_dict(usage.get("input_tokens_details"))
    status = as_text(as_dict(body.get("incomplete_details")).get("reason")) or as_text(body.get("status"))
    output = as_list(body.get("output"))
    counts = Usage(
        input_tokens=as_count(usage.get("input_tokens")),
        cached_tokens=as_count(details.get("cached_tokens")),
        output_tokens=as_count(usage.get("output_tokens")),
        cache_write_tokens=as_count(details.get("cache_write_tokens")) or None,
    )
    # Opening a page that a search found is free.
    searches = sum(
        item.get("type") == "web_search_call" and as_dict(item.get("action")).get("type") in ("search", None)
        for item in map(as_dict, output)
    )
    return Reply(
        blocks=[block for item in output for block in item_blocks(item)],
        output=output,
        usage=served(counts, body.get("service_tier"), searches),
        response_id=as_text(body.get("id")),
        stop_reason="" if status in ("in_progress", "queued") else status,
        error=error_message(body.get("error")),
    )


def join_events(events: list[Json]) -> Json:
    """The reply that a stream's events add up to. Some servers leave `output` out of the last event."""
    response: Json = {}
    items = []
    unfinished_text: list[str] = []
    for event in events:
        response |= as_dict(event.get("response"))
        match event.get("type"):
            case "response.output_text.delta":
                unfinished_text.append(as_text(event.get("delta")))
            case "response.output_item.done":
                items.append(event.get("item"))
                unfinished_text.clear()
            case "response.completed":
                response["status"] = "completed"
            case "error":
                response["error"] = event.get("error") or event
    if unfinished_text:
        items.append({"role": "assistant", "content": join_fragments(unfinished_text)})
    return response | {"output": response.get("output") or items}

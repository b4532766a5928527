"""What `opencode export` writes: one document, whose messages are lists of parts."""

from collections.abc import Iterable
from datetime import datetime

from memoryapp.formats.loose import Json, as_count, as_dict, as_text, to_text, total
from memoryapp.formats.sessions.events import (
    Called,
    Compacted,
    Event,
    Header,
    Said,
    Summarised,
    TurnEnded,
    bad_counts,
    read_time,
    unknown,
    unknown_type,
)
from memoryapp.formats.wire.blocks import Block, Kind, Usage, end_state, opaque_block
from memoryapp.formats.wire.client_text import compaction_summary, injected, split_text
from memoryapp.formats.wire.content import tool_call, tool_result
from memoryapp.formats.wire.passes import served, service_at

# The client's own records, which reach no model.
_BOOKKEEPING = ("step-start", "snapshot", "patch", "agent")
_COUNTS = ("input", "output", "reasoning", "read", "write")
_PLACEHOLDER_TITLES = ("New session - ", "Child session - ")


def recognises(item: Json) -> bool:
    return "role" in as_dict(item.get("info")) and isinstance(item.get("parts"), list)


class OpenCodeReader:
    def __init__(self, items: Iterable[Json]) -> None:
        self.state: Json = {}
        session = next((as_dict(item["session"]) for item in items if "session" in item), {})
        title = as_text(session.get("title"))
        self.header = Header(
            session_id=as_text(session.get("id")),
            title="" if title.startswith(_PLACEHOLDER_TITLES) else title,
            folder=as_text(session.get("directory")),
            parent_ids=tuple(filter(None, [as_text(session.get("parentID"))])),
            started_at=self.time_of({"info": session}),
        )

    def time_of(self, item: Json) -> datetime | None:
        return read_time(as_dict(as_dict(item.get("info")).get("time")).get("created"))

    def folder_of(self, item: Json) -> str:
        return as_text(as_dict(as_dict(item.get("info")).get("path")).get("cwd"))

    def read(self, item: Json) -> list[Event]:
        if not recognises(item):
            return unknown(item, "Not a message")
        info = item["info"]
        events = [event for part in item["parts"] for event in _part(info, as_dict(part) or {"type": part})]
        for event in events if self.header.parent_ids else ():
            if isinstance(event, Said) and event.block.kind == Kind.USER:
                event.block.data["is_task"] = True
        if error := as_dict(info.get("error")):
            text = as_text(as_dict(error.get("data")).get("message")) or to_text(error)
            events.append(Said(injected(text, "OpenCode"), in_context=False))
        return [*events, TurnEnded()] if info.get("finish") == "stop" else events


def _part(info: Json, part: Json) -> list[Event]:
    text = as_text(part.get("text"))
    match part.get("type"):
        case "text":
            return _text(info, part, text) if text.strip() else []
        case "reasoning":
            return [Said(Block(Kind.REASONING, text))] if text.strip() else []
        case "tool":
            return _tool(part)
        case "step-finish":
            tokens = as_dict(part.get("tokens"))
            return _call(info, part) + bad_counts(tokens | as_dict(tokens.get("cache")), _COUNTS)
        case "compaction":
            return [Compacted(automatic=part["auto"] if isinstance(part.get("auto"), bool) else None)]
        case "file":
            return [Said(opaque_block(Kind.USER, f"File {as_text(part.get('filename'))}", part.get("url")))]
        case "subtask":
            return [Said(injected(as_text(part.get("prompt")), "Sub-agent task"), in_context=False)]
        case "retry":
            return [Said(injected(to_text(part.get("error")), "Retry"), in_context=False)]
    return [] if part.get("type") in _BOOKKEEPING else unknown_type(part)


def _text(info: Json, part: Json, text: str) -> list[Event]:
    if info["role"] != "assistant":
        blocks = split_text(text, Kind.INJECTION if part.get("synthetic") else Kind.USER, "OpenCode")
        return [Said(block, in_context=not part.get("ignored")) for block in blocks]
    if info.get("summary") is True:
        return [Summarised(text), Said(compaction_summary(text))]
    return [Said(Block(Kind.ASSISTANT, text))]


def _tool(part: Json) -> list[Event]:
    state = as_dict(part.get("state"))
    call = tool_call(part.get("tool"), part.get("callID"), state.get("input"))
    if state.get("status") not in ("completed", "error"):
        return [Said(call)]
    failed = state["status"] == "error"
    exit_code = as_dict(state.get("metadata")).get("exit")
    result = tool_result(call.call_id, state.get("error" if failed else "output"), failed or bool(exit_code))
    result.name = call.name
    return [Said(call), Said(result)]


def _call(info: Json, part: Json) -> list[Event]:
    tokens = as_dict(part.get("tokens"))
    cache = as_dict(tokens.get("cache"))
    usage = Usage(
        input_tokens=total(tokens.get("input"), cache.get("read"), cache.get("write")),
        cached_tokens=as_count(cache.get("read")),
        output_tokens=as_count(tokens.get("output")),
        reasoning_tokens=as_count(tokens.get("reasoning")),
        cache_write_tokens=as_count(cache.get("write")) or None,
    )
    if not total(usage.input_tokens, usage.output_tokens, usage.reasoning_tokens):
        return []
    usage = served(usage, service_at(info.get("providerID")))
    end = end_state(as_text(part.get("reason")))
    return [Called(usage, as_text(info.get("modelID")), end=end, summarises=info.get("summary") is True)]

"""Codex's rollouts: JSON Lines of `{timestamp, type, payload}`."""

import json
from collections.abc import Iterable
from contextlib import suppress
from datetime import datetime
from uuid import UUID

from memoryapp.formats.loose import Json, as_count, as_dict, as_list, as_text
from memoryapp.formats.sessions.events import (
    Blocked,
    Called,
    Compacted,
    Equipped,
    Event,
    Header,
    Said,
    Summarised,
    Titled,
    TurnEnded,
    Unreadable,
    bad_counts,
    has_content,
    keep_recent,
    numbered_id,
    read_time,
    unknown_type,
)
from memoryapp.formats.wire.blocks import Block, Kind, Usage, digest
from memoryapp.formats.wire.client_text import compaction_summary, injected
from memoryapp.formats.wire.content import system_prompt
from memoryapp.formats.wire.passes import served, service_at
from memoryapp.formats.wire.responses import item_blocks

_TYPES = ("session_meta", "response_item", "event_msg", "turn_context", "compacted")
# The client's own records, which reach no model or repeat what other lines say.
_BOOKKEEPING = ("world_state", "ghost_snapshot", "inter_agent_communication_metadata")
_PARENTS = ("forked_from_id", "parent_thread_id")
# In the order of Usage's fields.
_COUNTS = (
    "input_tokens",
    "cached_input_tokens",
    "output_tokens",
    "reasoning_output_tokens",
    "cache_write_input_tokens",
)


def recognises(line: Json) -> bool:
    return line.get("type") in _TYPES and isinstance(line.get("payload"), dict)


class CodexReader:
    def __init__(self, lines: Iterable[Json]) -> None:
        lines = filter(recognises, lines)
        first = next(lines, {})
        meta = first["payload"] if first.get("type") == "session_meta" else {}
        self.header = Header(
            # A sub-agent's own file also names the session that it works for.
            session_id="/".join(
                dict.fromkeys(filter(None, map(as_text, map(meta.get, ("session_id", "id")))))
            ),
            folder=as_text(meta.get("cwd")),
            started_at=read_time(meta.get("timestamp")) or self.time_of(first),
            parent_ids=tuple(filter(None, (as_text(meta.get(name)) for name in _PARENTS))),
        )
        self._local = service_at(meta.get("model_provider"))
        self._branch = as_text(as_dict(meta.get("git")).get("branch"))
        # A fork that points at its parent's history does not replay it. Without tasks we cannot tell.
        replays = bool(meta.get("forked_from_id")) and not meta.get("history_base")
        replays = replays and any(line["payload"].get("type") == "task_started" for line in lines)
        self.state: Json = {"replaying": replays, "tools": {}}

    def time_of(self, line: Json) -> datetime | None:
        return read_time(line.get("timestamp"))

    def folder_of(self, line: Json) -> str:
        return as_text(as_dict(line.get("payload")).get("cwd"))

    def read(self, line: Json) -> list[Event]:
        events = self._events(line)
        for event in events:
            if self.state["replaying"] and isinstance(event, Said):
                event.block.data["replayed"] = True
        return self._blocked(line, events) + events

    def _blocked(self, line: Json, events: list[Event]) -> list[Event]:
        """A prompt that a hook blocked leaves a task in which nothing is said."""
        step = as_dict(line.get("payload")).get("type")
        if step == "task_started":
            self.state["silent_since"] = as_text(line.get("timestamp"))
        elif any(isinstance(event, Said) and event.block.kind != Kind.INJECTION for event in events):
            self.state.pop("silent_since", None)
        elif step == "task_complete" and (since := read_time(self.state.pop("silent_since", None))):
            return [Blocked(since=since)]
        return []

    def _events(self, line: Json) -> list[Event]:
        payload = as_dict(line.get("payload"))
        match line.get("type"):
            case "session_meta":
                return self._session(payload)
            case "turn_context":
                self.state["model"] = as_text(payload.get("model")) or self.state.get("model", "")
                self._note_tier(payload)
                return []
            case "response_item":
                return [] if payload.get("type") in _BOOKKEEPING else self._item(payload)
            case "event_msg":
                return self._event(payload)
            case "token_usage_record":
                usage = _usage(as_dict(payload.get("usage")))
                self.state["reply"] = [as_text(payload.get("response_id")), vars(usage)]
                return []
            case "compacted":
                return self._compactions_call(payload) + _compacted(payload)
        return [] if line.get("type") in _BOOKKEEPING else unknown_type(line)

    def _session(self, meta: Json) -> list[Event]:
        instructions = meta.get("base_instructions")
        text = as_text(as_dict(instructions).get("text")) or as_text(instructions)
        # A fork repeats its parent's line after its own.
        if not text or self.state.get("has_prompt"):
            return []
        self.state["has_prompt"] = True
        return [Equipped("system", system_prompt(text))]

    def _item(self, item: Json) -> list[Event]:
        if item.get("type") == "additional_tools":
            return [Equipped("tools", item_blocks(item))]
        events: list[Event] = []
        for block in item_blocks(item):
            if block.kind == Kind.TOOL_CALL:
                keep_recent(self.state["tools"], block.call_id, block.name)
            elif block.kind == Kind.TOOL_RESULT:
                block.name = self.state["tools"].get(block.call_id, "")
            elif block.kind == Kind.UNKNOWN and has_content(item):
                events.append(Unreadable(f"Unknown type “{block.name[:40]}”"))
            is_repeat = block.kind == Kind.ASSISTANT and self._is_repeat(block.text, "item")
            events.append(Said(block, recorded=not is_repeat))
        return events

    def _is_repeat(self, text: str, source: str) -> bool:
        """An answer appears as an item and as an event, in either order; a fork keeps only the event."""
        earlier, answer = self.state.get("answer"), digest(text.strip())
        is_repeat = earlier is not None and earlier[0] == answer and earlier[1] != source
        self.state["answer"] = None if is_repeat else [answer, source]
        return is_repeat

    def _event(self, event: Json) -> list[Event]:
        text = as_text(event.get("message"))
        match event.get("type"):
            case "token_count":
                info = as_dict(event.get("info"))
                return self._call(info) + bad_counts(as_dict(info.get("last_token_usage")), _COUNTS)
            case "task_started":
                self.state["window"] = as_count(event.get("model_context_window"))
                self.state["replaying"] = self.state["replaying"] and self._is_parents(event)
            case "task_complete":
                return [TurnEnded()]
            case "agent_message" if text.strip() and not self._is_repeat(text, "event"):
                return [Said(Block(Kind.ASSISTANT, text), in_context=False)]
            case "error" | "stream_error" | "warning" if text:
                return [Said(injected(text, "Codex"), in_context=False)]
            case "thread_settings_applied":
                self._note_tier(as_dict(event.get("thread_settings")))
            case "thread_name_updated":
                return [Titled(as_text(event.get("thread_name")))]
        return []

    def _note_tier(self, settings: Json) -> None:
        if "service_tier" in settings:
            self.state["tier"] = as_text(settings["service_tier"])[:20]

    def _is_parents(self, task: Json) -> bool:
        started = read_time(task.get("started_at")) or _time_in_id(as_text(task.get("turn_id")))
        forked = self.header.started_at
        # A task's start is given in whole seconds.
        return bool(started and forked and started < forked.replace(microsecond=0))

    def _call(self, info: Json) -> list[Event]:
        if not info:
            return []
        totals = digest(json.dumps(info.get("total_token_usage"), sort_keys=True))
        is_repeat, self.state["totals"] = totals == self.state.get("totals"), totals
        usage = _usage(as_dict(info.get("last_token_usage")))
        if is_repeat or not usage.input_tokens:
            return []
        response_id, figures = self.state.pop("reply", ("", {}))
        response_id = response_id if figures.get("input_tokens") == usage.input_tokens else ""
        return [self._called(usage, response_id, "main", as_count(info.get("model_context_window")))]

    def _compactions_call(self, compacted: Json) -> list[Event]:
        """No token_count reports the call that wrote the summary, where the provider did the compacting."""
        response_id, figures = self.state.pop("reply", ("", {}))
        if not response_id or response_id != compacted.get("compaction_response_id"):
            return []
        return [self._called(Usage(**figures), response_id, "compaction")]

    def _called(self, usage: Usage, response_id: str, purpose: str, window: int | None = None) -> Called:
        repeats = self.state.setdefault("repeats", {})
        keep_recent(repeats, response_id, repeats.get(response_id, -1) + 1)
        return Called(
            served(usage, self._local or self.state.get("tier")),
            model=self.state.get("model", ""),
            response_id=response_id and numbered_id(response_id, repeats[response_id]),
            purpose="replayed" if self.state["replaying"] else purpose,
            window=window or self.state.get("window"),
            branch=self._branch,
        )


def _usage(counts: Json) -> Usage:
    prompt, cached, output, reasoning, written = (as_count(counts.get(name)) for name in _COUNTS)
    return Usage(prompt, cached, output, reasoning, written)


def _compacted(payload: Json) -> list[Event]:
    summary = as_text(payload.get("message"))
    kept = [block for item in as_list(payload.get("replacement_history")) for block in item_blocks(item)]
    if not kept and summary:
        kept = [compaction_summary(summary)]
    return [Compacted(), Summarised(summary), *(Said(block, recorded=False) for block in kept)]


def _time_in_id(turn_id: str) -> datetime | None:
    """A version 7 UUID opens with the time in milliseconds."""
    with suppress(ValueError):
        if (parsed := UUID(turn_id)).version == 7:
            return read_time(parsed.int >> 80)
    return None

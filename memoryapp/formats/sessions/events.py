"""What a log says happened. A thread is empty for the main agent, else a sub-agent's id."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any, Protocol

from memoryapp.formats.loose import Json, as_count, as_dict
from memoryapp.formats.wire.blocks import Block, Usage, unknown_block

# The producer of the notice that a client cleared old tool results out of its context.
MICROCOMPACTION = "Microcompaction"
_CONTENT_FIELDS = ("content", "message", "text", "output", "arguments", "input", "usage")


@dataclass(slots=True)
class Said:
    block: Block
    thread: str = ""
    # Whether the trajectory shows it, and whether later requests carry it.
    recorded: bool = True
    in_context: bool = True


@dataclass(slots=True)
class Equipped:
    """The system prompt or the tools from here on. Unlike messages, they outlast a compaction."""

    slot: str
    blocks: list[Block]
    thread: str = ""


@dataclass(slots=True)
class Called:
    """Follows the reply's content. Events with the same `response_id` are one call."""

    usage: Usage
    model: str = ""
    response_id: str = ""
    purpose: str = "main"
    thread: str = ""
    window: int | None = None
    end: str = "completed"
    summarises: bool = False
    branch: str = ""


@dataclass(slots=True)
class TurnEnded:
    thread: str = ""


@dataclass(slots=True)
class Compacted:
    thread: str = ""
    automatic: bool | None = None
    pre_tokens: int | None = None


@dataclass(slots=True)
class Summarised:
    text: str
    thread: str = ""


@dataclass(slots=True)
class Titled:
    title: str


@dataclass(slots=True)
class Blocked:
    """A hook stopped a prompt: the one with this text, or else any since that time."""

    prompt: str = ""
    since: datetime | None = None


@dataclass(slots=True)
class Unreadable:
    reason: str


Event = Said | Equipped | Called | TurnEnded | Compacted | Summarised | Titled | Blocked | Unreadable


@dataclass(slots=True)
class Header:
    """What has to be known before the first item is read."""

    session_id: str = ""
    title: str = ""
    folder: str = ""
    started_at: datetime | None = None
    # The sessions that it was forked from, or works for.
    parent_ids: tuple[str, ...] = ()


class Reader(Protocol):
    header: Header
    # All that is carried from one item to the next, as JSON and without the log's text.
    state: Json

    def read(self, item: Json) -> list[Event]: ...

    def time_of(self, item: Json) -> datetime | None: ...

    def folder_of(self, item: Json) -> str: ...


def unknown(value: Any, reason: str, thread: str = "") -> list[Event]:
    return [Said(unknown_block(value), thread, in_context=False), Unreadable(reason)]


def unknown_type(value: Json, thread: str = "") -> list[Event]:
    """Clients keep adding kinds of line. One is a problem only if a model may have read what it holds."""
    if not has_content(value):
        return [Said(unknown_block(value), thread, in_context=False)]
    return unknown(value, f"Unknown type “{str(value.get('type', ''))[:40]}”", thread)


def has_content(value: Json) -> bool:
    holders = (value, as_dict(value.get("payload")))
    return any(holder.get(name) for holder in holders for name in _CONTENT_FIELDS)


def bad_counts(figures: Json, names: Iterable[str]) -> list[Event]:
    """A figure that is given and is no count is left out, which would otherwise pass for a smaller call."""
    bad = [name for name in names if figures.get(name) is not None and as_count(figures[name]) is None]
    return [Unreadable(f"“{bad[0]}” is not a count of tokens, and was left out")] if bad else []


def numbered_id(response_id: str, repeat: int) -> str:
    """Some relays give every reply the same id."""
    return f"{response_id}#{repeat}" if repeat else response_id


def providers_id(response_id: str) -> str:
    return response_id.partition("#")[0]


def read_time(value: Any) -> datetime | None:
    """From ISO 8601, or from seconds or milliseconds since 1970."""
    moment = None
    with suppress(ValueError, OverflowError, OSError):
        if isinstance(value, str):
            parsed = datetime.fromisoformat(value)
            moment = parsed.astimezone(UTC) if parsed.tzinfo else parsed.replace(tzinfo=UTC)
        elif isinstance(value, int | float):
            moment = datetime.fromtimestamp(value / 1000 if value > 1e11 else value, UTC)
    return moment if moment and 2000 <= moment.year < 3000 else None


def keep_recent(recent: Json, key: str, value: Any, most: int = 100) -> None:
    """Bound what a reader remembers by id, so that its state stays small."""
    recent[key] = value
    if len(recent) > most:
        del recent[next(iter(recent))]

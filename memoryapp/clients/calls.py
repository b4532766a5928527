"""What a client's headers and request say about a model call through the gateway."""

from dataclasses import dataclass
from enum import StrEnum

from memoryapp.formats.wire.blocks import Block, Kind


class Purpose(StrEnum):
    """Those of a stored call's purposes that a request can show."""

    MAIN = "main"
    SUBAGENT = "subagent"
    COMPACTION = "compaction"
    BACKGROUND = "background"


@dataclass(frozen=True)
class Session:
    # Empty when the client names none.
    id: str = ""
    client: str = ""
    # A sub-agent's id, and empty on the main thread.
    thread: str = ""
    purpose: str = Purpose.MAIN
    # `id` is the sub-agent's parent, which may itself be a sub-agent.
    names_only_parent: bool = False


def turn_of(thread: str) -> Purpose:
    return Purpose.SUBAGENT if thread else Purpose.MAIN


def has_block(blocks: list[Block], kind: Kind) -> bool:
    return any(block.kind == kind for block in blocks)


def last_said(blocks: list[Block]) -> str:
    return next((block.text for block in reversed(blocks) if block.kind == Kind.USER), "")

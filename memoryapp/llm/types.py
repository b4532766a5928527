"""What the chat and the model clients say to each other, whichever provider is behind them."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import StrEnum
from typing import Literal

from memoryapp.formats.loose import Json as Json
from memoryapp.formats.wire.blocks import Reply as Reply
from memoryapp.formats.wire.blocks import ToolCall as ToolCall

# Called with the wire format and the exact body, just before it is sent. A second call means that the
# server refused the first body, and is being asked in another form.
RequestListener = Callable[[str, Json], None]


@dataclass(frozen=True)
class ToolSpec:
    name: str
    description: str
    parameters: Json


@dataclass(frozen=True)
class Message:
    """Neighbouring user messages are sent as one, so a block of memory can be a message of its own."""

    role: Literal["user", "assistant", "tool"]
    text: str = ""
    tool_calls: tuple[ToolCall, ...] = ()
    tool_call_id: str = ""
    is_error: bool = False
    # JSON from a Reply, which echo.py explains. Keep it and hand it back.
    thinking: Json | None = None


@dataclass(frozen=True)
class TextDelta:
    text: str


@dataclass(frozen=True)
class ReasoningDelta:
    text: str


# A Reply is the last event of every stream that does not raise.
Event = TextDelta | ReasoningDelta | Reply


@dataclass(frozen=True)
class Traits:
    """What a server or a file says of a model; None where it does not say."""

    window: int | None = None
    supports_tools: bool | None = None


class ErrorKind(StrEnum):
    AUTH = "auth"
    UNREACHABLE = "unreachable"
    TIMEOUT = "timeout"
    CUT_SHORT = "cut_short"
    OVERFLOW = "overflow"
    NO_TOOLS = "no_tools"
    NOT_FOUND = "not_found"
    RATE_LIMIT = "rate_limit"
    BAD_REQUEST = "bad_request"
    SERVER = "server"
    NOT_ALLOWED = "not_allowed"
    CANCELLED = "cancelled"


class ModelError(Exception):
    """A call failed. The message is for the user: the cause, then the next step."""

    def __init__(self, kind: ErrorKind, message: str, *, window: int | None = None) -> None:
        super().__init__(message)
        self.kind = kind
        self.message = message
        # On overflow, the window's size if the server named it.
        self.window = window

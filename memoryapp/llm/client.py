"""The one interface to a model. Subclasses import their SDK on first use, since each takes a second."""

import threading
from abc import ABC, abstractmethod
from collections.abc import Generator, Sequence
from dataclasses import dataclass

from memoryapp.llm.types import Event, Json, Message, Reply, RequestListener, ToolSpec


@dataclass(frozen=True)
class Request:
    system: tuple[str, ...]
    messages: tuple[Message, ...]
    tools: tuple[ToolSpec, ...]
    max_tokens: int | None
    json_schema: Json | None
    temperature: float | None
    on_request: RequestListener | None
    cancel: threading.Event | None


class ModelClient(ABC):
    def stream(
        self,
        *,
        messages: Sequence[Message],
        system: str | Sequence[str] = "",
        tools: Sequence[ToolSpec] = (),
        max_tokens: int | None = None,
        json_schema: Json | None = None,
        temperature: float | None = None,
        on_request: RequestListener | None = None,
        cancel: threading.Event | None = None,
    ) -> Generator[Event, None, None]:
        """Ask once; a failure is not retried. Yields deltas and then a Reply, or raises ModelError.

        Closing the generator hangs up. So does setting `cancel` from another thread, even while the
        server is silent; that raises a ModelError of the kind CANCELLED. `temperature` is a hint that
        only the local runtime takes, because many hosted models refuse it.
        """
        sections = tuple(filter(None, [system] if isinstance(system, str) else system))
        return self.send(
            Request(
                sections,
                tuple(messages),
                tuple(tools),
                max_tokens,
                json_schema,
                temperature,
                on_request,
                cancel,
            )
        )

    def complete(
        self,
        *,
        messages: Sequence[Message],
        system: str | Sequence[str] = "",
        max_tokens: int | None = None,
        json_schema: Json | None = None,
        temperature: float | None = None,
        on_request: RequestListener | None = None,
        cancel: threading.Event | None = None,
    ) -> Reply:
        """`stream` without tools, for callers that want only the end of it."""
        *_, reply = self.stream(
            messages=messages,
            system=system,
            max_tokens=max_tokens,
            json_schema=json_schema,
            temperature=temperature,
            on_request=on_request,
            cancel=cancel,
        )
        assert isinstance(reply, Reply)
        return reply

    @abstractmethod
    def send(self, request: Request) -> Generator[Event, None, None]: ...

"""What a thread's window holds, as far as its log tells."""

from dataclasses import dataclass, field
from typing import Any

from memoryapp.context import ranges
from memoryapp.context.ranges import Ranges
from memoryapp.formats.loose import Json
from memoryapp.formats.wire.pieces import Piece
from memoryapp.models import Slice

# What a log shows in full once it shows the slot at all. Any other slice is unavailable until it is seen.
_KNOWN_FROM = {
    "tools": (Slice.TOOLS, Slice.MCP, Slice.SKILLS),
    "system": (Slice.SYSTEM,),
    "history": (Slice.MEMORY, Slice.MESSAGES),
}


def _empty(slot: str) -> Json:
    return {"ranges": [], "estimates": {name.value: 0 for name in _KNOWN_FROM[slot]}}


@dataclass
class Window:
    """Its fields are plain JSON, so that reading can go on when the log has grown."""

    slots: Json = field(default_factory=lambda: {"history": _empty("history")})
    # The request as it stood when the model began the reply that is being read.
    answered: Json | None = None
    # Large tool results that no call has carried yet, as [part number, tokens].
    large_results: list[list[int]] = field(default_factory=list)
    # The fingerprint of the last assistant message, until a tool call shows that the turn went on.
    open_answer: str = ""
    # The part numbers of the system prompt last recorded.
    prompt: list[int] = field(default_factory=list)
    # The prompt size and time of the last call, and whether any call has read from a cache.
    previous_call: list[Any] | None = None
    caches: bool = False

    def clear(self, slot: str) -> None:
        self.slots[slot] = _empty(slot)

    def add(self, slot: str, piece: Piece, number: int) -> None:
        held = self.slots[slot]
        ranges.extend(held["ranges"], number)
        held["estimates"][piece.slice] = held["estimates"].get(piece.slice, 0) + piece.tokens

    def request(self) -> Json:
        part_ranges: Ranges = []
        estimates: dict[str, int] = {}
        for held in filter(None, map(self.slots.get, _KNOWN_FROM)):
            part_ranges += [list(pair) for pair in held["ranges"]]
            for name, tokens in held["estimates"].items():
                estimates[name] = estimates.get(name, 0) + tokens
        return {"part_ranges": part_ranges, "estimates": estimates}

    def take_large_results(self, carried: Ranges) -> list[list[int]]:
        newest = max((last for _, last in carried), default=0)
        taken = [pair for pair in self.large_results if pair[0] <= newest]
        self.large_results = self.large_results[len(taken) :]
        return taken

    def begin_reply(self) -> None:
        self.answered = self.answered or self.request()

    def end_reply(self) -> Json:
        request, self.answered = self.answered or self.request(), None
        return request

from dataclasses import dataclass, field

from memoryapp.formats.loose import Json
from memoryapp.text import storable

LISTED = 100


@dataclass
class Problems:
    """The lines of a log that could not be read: the first few, and how many in all."""

    first: list[Json] = field(default_factory=list)
    count: int = 0

    def add(self, line: int, reason: str) -> None:
        self.count += 1
        if len(self.first) < LISTED:
            self.first.append({"line": line, "reason": storable(reason)})

"""What an earlier chat gives to the one that points at it."""

import re
from dataclasses import dataclass

from memoryapp.chat.requests.sizes import cut_to
from memoryapp.formats.redaction import redact
from memoryapp.models import Conversation, Record
from memoryapp.text import CJK, estimate_tokens, fold

MOST_TOKENS = 6_000
_WORD = re.compile(rf"{CJK.pattern}|\w{{3,}}")


@dataclass(frozen=True)
class Excerpt:
    text: str
    kept: int
    left_out: int
    shortened: bool


def excerpt_of(earlier: Conversation, *, message: str, window: int | None) -> Excerpt:
    """Its messages in order. Where not all fit, those that share words with `message`, then the newest."""
    room = min(MOST_TOKENS, window // 5) if window else MOST_TOKENS
    kinds = [Record.Kind.USER, Record.Kind.ASSISTANT]
    records = list(earlier.records.filter(kind__in=kinds, thread="", replaced_by=None).exclude(text=""))
    for record in records:
        record.text = redact(record.text)
    wanted = _words(message)
    lines: dict[int, str] = {}
    shortened = False
    longest = room if sum(estimate_tokens(record.text) + 4 for record in records) <= room else room // 3
    for record in sorted(
        records, key=lambda each: (len(wanted & _words(each.text)), each.position), reverse=True
    ):
        text = cut_to(record.text, longest)
        line = f"{record.get_kind_display()}: {text}"
        if (tokens := estimate_tokens(line)) <= room:
            lines[record.position] = line
            room -= tokens
            shortened |= text != record.text
    text = "\n\n".join(lines[position] for position in sorted(lines))
    return Excerpt(text, kept=len(lines), left_out=len(records) - len(lines), shortened=shortened)


def _words(text: str) -> set[str]:
    return set(_WORD.findall(fold(text)))

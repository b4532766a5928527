"""The pieces of requests, stored once per conversation under a digest of their content."""

import secrets
from collections import Counter
from collections.abc import Iterator
from functools import reduce
from operator import or_

from django.db.models import Max, Q, QuerySet

from memoryapp.context.admission import admitted_text, drop_erased
from memoryapp.context.ranges import Ranges, pack, unpack
from memoryapp.formats.wire.blocks import digest
from memoryapp.formats.wire.pieces import Piece
from memoryapp.models import Conversation, ModelCall, Part

_LOOKUP_SIZE = 500
# SQLite refuses a condition with more than a thousand terms.
_MOST_RANGES = 200


def number_repeats(pieces: list[Piece]) -> list[Piece]:
    """Give a repeated piece a digest of its own, so that "yes" said twice does not split the ranges."""
    seen: Counter[str] = Counter()
    numbered = []
    for piece in pieces:
        repeat = seen[piece.digest]
        seen[piece.digest] += 1
        numbered.append(piece._replace(digest=digest(piece.digest, str(repeat))) if repeat else piece)
    return numbered


def store_parts(conversation: Conversation, pieces: list[Piece]) -> list[int]:
    """The part number of each piece, storing the new ones. Call it with the conversation claimed."""
    numbers: dict[str, int] = {}
    for start in range(0, len(pieces), _LOOKUP_SIZE):
        digests = [piece.digest for piece in pieces[start : start + _LOOKUP_SIZE]]
        numbers.update(conversation.parts.filter(digest__in=digests).values_list("digest", "number"))
    last = conversation.parts.aggregate(last=Max("number"))["last"] or 0
    new: list[Part] = []
    for piece in pieces:
        if piece.digest not in numbers:
            numbers[piece.digest] = last + len(new) + 1
            fields = piece._asdict() | {"text": admitted_text(conversation, piece.text)}
            new.append(Part(conversation_id=conversation.pk, number=numbers[piece.digest], **fields))
    drop_erased(conversation, new)
    Part.objects.bulk_create(new, batch_size=_LOOKUP_SIZE)
    if conversation.expired_at and conversation.source == Conversation.Source.CHAT:
        _refill_expired(conversation, pieces)
    return [numbers[piece.digest] for piece in pieces]


def _refill_expired(conversation: Conversation, pieces: list[Piece]) -> None:
    """A built-in chat keeps its messages, so a new request that carries one is recorded whole."""
    expired = dict(conversation.parts.filter(text="", tokens__gt=0).values_list("digest", "pk"))
    for piece in pieces:
        if piece.digest in expired:
            Part.objects.filter(pk=expired[piece.digest]).update(text=admitted_text(conversation, piece.text))


def parts_in(conversation: Conversation, ranges: Ranges) -> QuerySet[Part]:
    if len(ranges) > _MOST_RANGES:
        ranges = pack(sorted(set(unpack(ranges))))
    if len(ranges) > _MOST_RANGES:
        return conversation.parts.filter(number__in=unpack(ranges))
    nothing = Q(pk__in=[])
    return conversation.parts.filter(reduce(or_, (Q(number__range=pair) for pair in ranges), nothing))


def request_parts(call: ModelCall) -> Iterator[Part]:
    """A call's parts in the order that they were sent."""
    parts = {part.number: part for part in parts_in(call.conversation, call.part_ranges)}
    return (parts[number] for number in unpack(call.part_ranges) if number in parts)


def retired_digest() -> str:
    """For a part whose text was changed: it confirms no guess at the old text, and matches no new piece."""
    return secrets.token_hex(12)

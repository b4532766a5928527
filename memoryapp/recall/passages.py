"""Long notes are embedded a passage at a time, so that a detail near the end is found too."""

import re
import struct
import textwrap
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .columns import Floats
from .embedder import Embedder

PASSAGE_LENGTH = 300
_SENTENCE_BREAK = re.compile(r"(?<=[.!?])\s+|(?<=[。！？])|\n+")
_TOKEN_COUNT = struct.Struct("<H")


class Passage(NamedTuple):
    vector: Floats
    token_ids: NDArray[np.uint32]
    # The sign of each number in each token's vector: a thirty-second of the size, and it ranks as well.
    token_signs: bytes


def sentences_of(text: str) -> list[str]:
    return [sentence for part in _SENTENCE_BREAK.split(text) if (sentence := part.strip())]


def split_passages(text: str) -> list[str]:
    if len(text) <= PASSAGE_LENGTH:
        return [text]
    passages = [""]
    for sentence in sentences_of(text):
        for piece in textwrap.wrap(sentence, PASSAGE_LENGTH):
            if passages[-1] and len(passages[-1]) + len(piece) >= PASSAGE_LENGTH:
                passages.append("")
            passages[-1] += f"{piece} "
    return passages


def embed_note(embedder: Embedder, wording: str) -> bytes:
    """The stored form. For each passage: its token count, its vector, its tokens' ids and their signs."""
    parts = []
    for reading in map(embedder.read, split_passages(wording)):
        parts += [
            _TOKEN_COUNT.pack(len(reading.token_ids)),
            reading.vector.astype("<f2").tobytes(),
            reading.token_ids.astype("<u4").tobytes(),
            np.packbits(reading.token_vectors > 0, axis=1).tobytes(),
        ]
    return b"".join(parts)


def unpack_passages(data: bytes, dimensions: int) -> Iterator[Passage]:
    start = 0
    while start < len(data):
        (tokens,) = _TOKEN_COUNT.unpack_from(data, start)
        vector = np.frombuffer(data, "<f2", dimensions, start + _TOKEN_COUNT.size)
        ids = np.frombuffer(data, "<u4", tokens, start + _TOKEN_COUNT.size + vector.nbytes)
        signs = start + _TOKEN_COUNT.size + vector.nbytes + ids.nbytes
        start = signs + tokens * -(-dimensions // 8)
        yield Passage(vector.astype(np.float32), ids, data[signs:start])

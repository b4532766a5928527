"""Long notes are embedded a passage at a time, so that a detail near the end is found too."""

import struct
import textwrap
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from memoryapp.recall.columns import Floats
from memoryapp.recall.embedder import Embedder
from memoryapp.recall.snapshots import Snapshot
from memoryapp.text import sentences

PASSAGE_LENGTH = 300
_HEADER = struct.Struct("<HI")


class Passage(NamedTuple):
    vector: Floats
    token_ids: NDArray[np.uint32]
    # The sign of each number in each telling token's vector, which ranks as well as the numbers do.
    token_signs: bytes


def split_passages(text: str) -> list[str]:
    if len(text) <= PASSAGE_LENGTH:
        return [text]
    passages = [""]
    for sentence in sentences(text, by_line=True):
        for piece in textwrap.wrap(sentence, PASSAGE_LENGTH):
            if passages[-1] and len(passages[-1]) + len(piece) >= PASSAGE_LENGTH:
                passages.append("")
            passages[-1] += f"{piece} "
    return passages


def embed_note(embedder: Embedder, note: Snapshot) -> bytes:
    """The stored form. For each passage: two lengths, its vector, its tokens' ids, and the signs.

    A Use when line is the last passage.
    """
    parts = []
    for reading in map(embedder.read, filter(None, [*split_passages(note.wording), note.use_when])):
        ids = reading.token_ids.tolist()
        telling = [place for place, token in enumerate(ids) if token not in embedder.filler_ids] or [0]
        signs = np.packbits(reading.token_vectors[telling] > 0, axis=1).tobytes()
        vector = reading.vector.astype("<f2").tobytes()
        parts += [
            _HEADER.pack(len(ids), len(signs)),
            vector,
            reading.token_ids.astype("<u4").tobytes(),
            signs,
        ]
    return b"".join(parts)


def unpack_passages(data: bytes, dimensions: int) -> Iterator[Passage]:
    start = 0
    while start < len(data):
        tokens, sign_bytes = _HEADER.unpack_from(data, start)
        vector = np.frombuffer(data, "<f2", dimensions, start + _HEADER.size)
        ids = np.frombuffer(data, "<u4", tokens, start + _HEADER.size + vector.nbytes)
        signs = start + _HEADER.size + vector.nbytes + ids.nbytes
        start = signs + sign_bytes
        yield Passage(vector.astype(np.float32), ids, data[signs:start])

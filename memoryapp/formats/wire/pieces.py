"""Blocks cut into the pieces that the inspector counts: memory apart, and each note by itself."""

import re
from typing import NamedTuple

from memoryapp.formats.memory_block import split_blocks
from memoryapp.formats.wire.blocks import Block, Kind, digest
from memoryapp.formats.wire.client_text import split_text
from memoryapp.text import estimate_tokens, storable

NOTE = "note"
_NOTE_ELEMENT = re.compile(r'^<note id="([0-9a-f]{8})"[^>\n]*>[^<]*+(?:<(?!/?note\b)[^<]*+)*+</note>\n', re.M)


class Piece(NamedTuple):
    slice: str
    kind: str
    name: str
    text: str
    tokens: int
    digest: str
    tool_use: str = ""


def cut_pieces(block: Block) -> list[Piece]:
    if block.kind == Kind.SYSTEM_PROMPT:
        sections = split_text(block.text, Kind.SYSTEM_PROMPT)
        return [piece for section in sections for piece in _cut_memory(section)]
    if block.kind in (Kind.INJECTION, Kind.TOOL_RESULT) and block.text:
        return _cut_memory(block)
    return [_piece(block, block.text)]


def _cut_memory(block: Block) -> list[Piece]:
    pieces = []
    for text, is_memory in split_blocks(block.text):
        if not is_memory:
            pieces.append(_piece(block, text))
            continue
        pieces.append(_memory_piece(Kind.INJECTION, "Memory", _NOTE_ELEMENT.sub("", text)))
        pieces += [_memory_piece(NOTE, note[1], note[0]) for note in _NOTE_ELEMENT.finditer(text)]
    return pieces


def note_ids_in(block: str) -> list[str]:
    return [note[1] for note in _NOTE_ELEMENT.finditer(block)]


def tool_use_key(call_id: str) -> str:
    return digest(call_id)[:8]


def _piece(block: Block, text: str) -> Piece:
    tokens = 0 if block.opaque else estimate_tokens(text)
    identity = digest(block.kind, block.name, block.call_id, block.opaque, text)
    name, tool_use = storable(block.name)[:255], block.call_id and tool_use_key(block.call_id)
    return Piece(block.slice, block.kind, name, storable(text), tokens, identity, tool_use)


def _memory_piece(kind: str, name: str, text: str) -> Piece:
    return Piece("memory", kind, name, storable(text), estimate_tokens(text), digest(kind, text))

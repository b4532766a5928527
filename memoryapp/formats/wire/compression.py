"""Undoing the compression of bodies and logs, up to a limit."""

import io
import zlib
from collections.abc import Iterator
from typing import IO

ZSTD_START = b"\x28\xb5\x2f\xfd"
_CHUNK_BYTES = 1 << 20


class Damaged(Exception):
    """The bytes are not what their compression says."""


def zstd_chunks(file: IO[bytes]) -> Iterator[bytes]:
    import zstandard

    reader = zstandard.ZstdDecompressor().stream_reader(file, read_across_frames=True, closefd=False)
    try:
        while chunk := reader.read(_CHUNK_BYTES):
            yield chunk
    except zstandard.ZstdError as error:
        raise Damaged from error


def decompressed(body: bytes, encoding: str, most: int) -> bytes:
    """A body with this Content-Encoding. Nothing, for a compression that we cannot undo."""
    encoding = encoding.strip().lower()
    if encoding in ("", "identity"):
        return body
    try:
        if encoding != "zstd":
            return zlib.decompressobj(wbits=zlib.MAX_WBITS | 32).decompress(body, most)
        plain = bytearray()
        for chunk in zstd_chunks(io.BytesIO(body)):
            plain += chunk
            if len(plain) >= most:
                break
        return bytes(plain[:most])
    except (zlib.error, Damaged):
        return b""

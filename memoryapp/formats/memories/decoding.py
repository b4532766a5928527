"""Bytes to text."""

import json
import re

from memoryapp.formats.memories.entries import unreadable

SIGNATURES = {
    b"%PDF-": "a PDF",
    b"\x89PNG": "an image",
    b"\xff\xd8\xff": "an image",
    b"GIF8": "an image",
    b"{\\rtf": "a rich-text document",
    b"\xd0\xcf\x11\xe0": "an Office document",
    b"SQLite format 3": "a database",
    b"7z\xbc\xaf": "a 7z archive",
    b"Rar!\x1a": "a RAR archive",
}
_CONTROL = re.compile("[\x00-\x08\x0e-\x1a\x1c-\x1f]")
# Western text has accents here and there. A whole word of them is another script, misread.
_MISREAD = re.compile("(?![“”‘’«»„…–—•·\xa0]{4})[^\x00-\x7f]{4}")


def decode(data: bytes) -> str:
    """Read UTF-8, UTF-16 or Windows-1252, with every kind of line end made a newline."""
    for signature, what in SIGNATURES.items():
        if data.startswith(signature):
            raise unreadable(f"This is {what}, not a text file. Save or copy its text, and use that.")
    # The standard library's reading of byte-order marks and of UTF-16's zero bytes.
    encoding = json.detect_encoding(data)
    text = _mostly_utf8(data) if encoding.startswith("utf-8") else data.decode(encoding, errors="replace")
    return text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")


def refuse_binary(text: str) -> None:
    sample = text[:8_192]
    odd = len(_CONTROL.findall(sample)) + sample.count("\ufffd")
    if odd * 20 > len(sample) and (odd > 2 or odd * 2 > len(sample)):
        raise unreadable("This is a binary file, not text. Choose a text, Markdown, JSON, CSV or zip file.")


def _mostly_utf8(data: bytes) -> str:
    try:
        return data.decode()
    except UnicodeDecodeError:
        refuse_binary(data[:8_192].decode("latin-1"))
    # Line by line, so that one bad byte does not garble the accents of every other line.
    return "".join(_line(line, number) for number, line in enumerate(data.splitlines(keepends=True), 1))


def _line(line: bytes, number: int) -> str:
    text = line.decode(errors="replace")
    damaged = text.count("\ufffd")
    if damaged <= len(text) - len(text.encode("ascii", errors="ignore")) - damaged or not damaged:
        return text
    western = line.decode("cp1252", errors="replace")
    if _MISREAD.search(western):
        from charset_normalizer import from_bytes

        guess = from_bytes(line).best()
        hint = f" (it may be {guess.encoding})" if guess else ""
        raise unreadable(
            f"Line {number} is not in UTF-8, UTF-16 or Windows-1252{hint}. Save the file as UTF-8."
        )
    return western

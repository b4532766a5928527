"""A memory file's text, or why it has none."""

import io
import re

from memoryapp.formats.encoding import WINDOWS_1252, open_text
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
_WORD_GAP = re.compile(rb"[a-z]{2} [a-z]{2}")
_CONTROL = re.compile("[\x00-\x08\x0e-\x1a\x1c-\x1f]")
# Western text has accents here and there. A whole word of them is another script, misread,
# and "Ã©" or "â€" is UTF-8.
_MISREAD = re.compile("(?![“”‘’«»„…–—•·\xa0]{4})[^\x00-\x7f]{4}|[ÂÃÄÅ][^\x00-\x7fÀ-ÿ]|â[€†œ]|ðŸ")


def decode(data: bytes) -> str:
    for signature, what in SIGNATURES.items():
        if data.startswith(signature):
            raise unreadable(f"This is {what}, not a text file. Save or copy its text, and use that.")
    with open_text(io.BytesIO(data)) as file:
        text, encoding = file.read(), file.encoding
    if encoding == WINDOWS_1252 and (misread := _MISREAD.search(text)):
        refuse_binary(text)
        line = text.count("\n", 0, misread.start()) + 1
        raise unreadable(
            f"The file is not all in one of UTF-8, UTF-16 and Windows-1252: see line {line}. "
            "Save the file as UTF-8."
        )
    # A few zero bytes can make UTF-8 pass for UTF-16, in which its spaces then vanish.
    if encoding in ("utf-16-le", "utf-16-be") and text.count(" ") * 2 < len(_WORD_GAP.findall(data)):
        raise unreadable("The file holds zero bytes that are not text. Save the file as UTF-8.")
    return text


def refuse_binary(text: str) -> None:
    sample = text[:8_192]
    odd = len(_CONTROL.findall(sample)) + sample.count("\ufffd")
    if odd * 20 > len(sample) and (odd > 2 or odd * 2 > len(sample)):
        raise unreadable("This is a binary file, not text. Choose a text, Markdown, JSON, CSV or zip file.")

"""How text is cleaned, compared and measured, everywhere."""

import hashlib
import re
import unicodedata
from collections.abc import Iterable
from typing import Any
from uuid import UUID

CHARACTERS_PER_TOKEN = 4

# Hangul jamo, CJK punctuation, kana, ideographs, Hangul syllables and full-width forms.
CJK = re.compile(
    "[\u1100-\u11ff\u2e80-\u9fff\uac00-\ud7af\uf900-\ufaff\uff00-\uffef\U00020000-\U000323af]",
)
_UNSTORABLE = re.compile("[\x00\ud800-\udfff]")
# A line break alone ends none: it may be a wrapped line, or an item under "Never:". Nor does "e.g.".
# A list stays with the words that lead into it, however its items are numbered and ended.
_SENTENCE_END = (
    r"(?<!\s)(?!\s*\n[ \t]*(?:[-*•]|\d+[.)])\s)"
    r"(?:(?<=[.!?])(?<!\.\w\.)(?<!\bvs\.)(?<!\b[DM]r\.)(?<!\n\d\.)(?<!\n\d\d\.)\s++%s"
    r"|(?<=[。！？])|(?<![:：\s])[ \t]*\n[ \t]*\n)"
)
_SENTENCE_ENDS = {False: re.compile(_SENTENCE_END % ""), True: re.compile(_SENTENCE_END % "(?![a-z0-9])")}
_PART_NUMBER = re.compile(r" \(\d+ of \d+\)$")


def storable(text: str) -> str:
    """Replace NUL, which PostgreSQL refuses, and halves of surrogate pairs, which UTF-8 refuses."""
    return _UNSTORABLE.sub("\ufffd", text)


def storable_json(value: Any) -> Any:
    if isinstance(value, str):
        return storable(value)
    if isinstance(value, dict):
        return {storable(str(key)): storable_json(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [storable_json(item) for item in value]
    if isinstance(value, float) and value - value != 0:
        return None  # NaN and the infinities are not JSON.
    return value


def tidy(text: str) -> str:
    """Text as it is stored: one kind of line end, and no space around it."""
    return storable(text).replace("\r\n", "\n").replace("\r", "\n").strip()


def one_line(text: str) -> str:
    return " ".join(storable(text).split())


def printable(text: str) -> str:
    """For a terminal, where a control character could move the cursor, or hide or reorder text."""
    kept = (
        each if each.isprintable() or each in "\n\t\u200c\u200d" else " " if each.isspace() else "�"
        for each in text
    )
    return "".join(kept)


def is_blank(text: str) -> bool:
    """True when nothing would show, counting zero-width and control characters as nothing."""
    return all(character.isspace() or unicodedata.category(character) in ("Cc", "Cf") for character in text)


def fold(text: str) -> str:
    """The form in which texts that differ only in case and spacing are equal."""
    return unicodedata.normalize("NFC", one_line(text).casefold())


def text_key(text: str) -> str:
    return hashlib.sha256(fold(text).encode()).hexdigest()


def estimate_tokens(text: str) -> int:
    """Four characters a token, rounded up; a CJK character counts as one."""
    wide = 0 if text.isascii() else CJK.subn("", text)[1]
    return wide + -(-(len(text) - wide) // CHARACTERS_PER_TOKEN)


def shorten(text: str, limit: int) -> str:
    """One line of at most `limit` characters, cut between words where there are any."""
    line = one_line(text)
    if len(line) <= limit:
        return line
    head = line[: limit - 1]
    if line[limit - 1] != " " and " " in head[limit // 2 :]:
        head = head.rpartition(" ")[0]
    return head.rstrip(" ,;:") + "…"


def sentences(text: str, *, by_line: bool = False, capitalised: bool = False) -> list[str]:
    """`by_line` ends one at every line break. `capitalised` starts none with a small letter or a digit."""
    blocks = text.splitlines() if by_line else [text]
    parts = (part.strip() for block in blocks for part in _SENTENCE_ENDS[capitalised].split(block))
    return list(filter(None, parts))


def suggest_title(text: str, limit: int = 60) -> str:
    """The first sentence of the first line that has words."""
    lines = (line.strip().lstrip("#>*- ") for line in text.splitlines())
    first = next((line for line in lines if any(character.isalnum() for character in line)), text)
    return shorten(next(iter(sentences(first, capitalised=True)), "").rstrip(".。: ") or first, limit)


def title_for(text: str, *, title: str, earlier: Iterable[str]) -> str:
    """A title that was drawn from one of the `earlier` texts follows the text. Any other stays."""
    # An import may put a heading before the words that it draws, or a part's number after them.
    stem = _PART_NUMBER.sub("", title)
    heading, colon, _ = stem.partition(": ")
    leads = dict.fromkeys(["", heading + colon if colon else ""])

    def lead_in(source: str) -> str | None:
        if fold(stem).rstrip(".。") == fold(source).rstrip(".。"):
            return ""
        return next((lead for lead in leads if stem == suggest_title(lead + source)), None)

    if lead_in(text) is None:
        for source in earlier:
            if (lead := lead_in(source)) is not None:
                return suggest_title(lead + text) + title.removeprefix(stem)
    return title


def counted(number: int, noun: str, plural: str = "") -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def dollars(usd: float | None) -> str:
    if usd is None:
        return "Unpriced"
    return f"${usd:,.2f}" if usd >= 0.1 or not usd else f"${usd:.4f}" if usd >= 0.0001 else "<$0.0001"


def id_range(digits: str) -> tuple[UUID, UUID]:
    """The first and the last id that start with these hexadecimal digits."""
    return UUID(digits.ljust(32, "0")), UUID(digits.ljust(32, "f"))

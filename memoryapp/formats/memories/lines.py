"""What one line of a list of memories is: a heading, a rule, or an entry with its bullet and date."""

import re
from dataclasses import dataclass
from enum import Enum, auto

from memoryapp.formats.memories.dates import Dated, as_date
from memoryapp.formats.memories.labels import is_section_name

_BULLET = re.compile(r"(?:[-*+–—]\s+|[-*](?=\[)|[•·◦▪‣●]\s*|(?P<number>\(?\d{1,5}[.)])(?:\s+|(?=\[)))")
_BRACKETS = re.compile(r"([*_`]{0,2})\\?[\[(【［]([^\[\]()【】［］\\]{1,48})\\?[\])】］](?!\()\1")
_BARE_DATE = re.compile(r"(\*{0,2})([\w ,./-]{6,32}?)\1(?=\s+[-–—|]\s|:\s)")
_SEPARATOR = re.compile(r"\s*(?:(?:-{1,3}>?|[:.|,→])(?:\s+|$)|[‐‑‒–—―：]\s*|−\s+|[-−:](?=[^\W\d]))?")
_AGE = re.compile(
    r"(?:long|short|mid|medium)[- ]?term(?: \w+)?|recent(?:ly)?(?: months)?|older|earlier|current|ongoing",
    re.I,
)
_RULE = re.compile(r"[-=_*~#+─━═—–•·. ]{3,}")
_MARKED_HEADINGS = [
    re.compile(pattern)
    for pattern in (
        r"(?:\d+[.)]\s*)?(?:\*\*|__)(?P<name>[^*]+?)(?<![.!?])(?:\*\*|__)(?: \(\d+(?: \w+)?\))?:?",
        r"[*_](?P<name>[^*_ ][^*_]*?)(?<![.!?])[*_]:?",
        r"(?:\d+[.)]\s*)?[\[【](?P<name>[^\[\]]+)[\]】]:?",
        r"[-=*~─━═]{2,}\s*(?P<name>[^-=*~─━═].*?)\s*[-=~─━═]{2,}|\*{3}\s*(?P<starred>[^*]+?)\s*\*{3}",
    )
]
_HASHES = re.compile(r"(#{1,6})(?:\s+|(?=[A-Z][a-z]+$))(.*)")
_NUMBERING = re.compile(r"^(?:(?:section|category|part) )?(?:\d+|[IVX]+)\s*[.):–—-]\s*", re.I)
UNMARKED_LEVEL = 7


class Shape(Enum):
    BLANK = auto()
    RULE = auto()
    HEADING = auto()
    TEXT = auto()


@dataclass
class Line:
    raw: str
    shape: Shape
    # Without bullet, date or heading marks.
    text: str = ""
    indent: int = 0
    bullet: str = ""
    # Set when the line opens with a date, `[unknown]` or an age tag.
    dated: Dated | None = None
    level: int = UNMARKED_LEVEL
    # Inside a code fence that wraps the list.
    wrapped: bool = False

    @property
    def is_plain(self) -> bool:
        return self.shape is Shape.TEXT and self.dated is None and not self.bullet

    @property
    def is_numbered(self) -> bool:
        return self.bullet[:1].isdigit()


def classify(raw: str) -> Line:
    raw = raw.rstrip().replace("\xa0", " ")
    text = raw.lstrip(" \t\u200b\ufeff")
    indent = len(raw[: len(raw) - len(text)].expandtabs(4))
    text = text.removeprefix("> ") if text.startswith(("> [", "> #", "> - ")) else text
    if not text or text == ">":
        return Line(raw, Shape.BLANK)
    if _RULE.fullmatch(text):
        return Line(raw, Shape.RULE)
    bullet = _BULLET.match(text)
    dated, rest = _leading_date(text[bullet.end() :] if bullet else text)
    if dated is None and len(text) <= 120 and (heading := _heading(text)):
        return Line(raw, Shape.HEADING, heading[0], indent, level=heading[1])
    return Line(raw, Shape.TEXT, rest, indent, bullet[0].strip() if bullet else "", dated)


def heading_name(text: str) -> str:
    return _NUMBERING.sub("", text.strip("*_#:： ")).strip("*_:： ")


def _heading(text: str) -> tuple[str, int] | None:
    if match := _HASHES.fullmatch(text):
        return heading_name(match[2]), len(match[1])
    for pattern in _MARKED_HEADINGS:
        if match := pattern.fullmatch(text):
            return heading_name(match[match.lastgroup or 0]), UNMARKED_LEVEL
    name = heading_name(text.removeprefix("- ") if text.startswith("- **") else text)
    if is_section_name(name) and not re.search(r"^[-+•]|^\* |[.:\d]", text if text[:2] == "* " else name):
        return name, UNMARKED_LEVEL
    return None


def _leading_date(text: str) -> tuple[Dated | None, str]:
    """Take one date, and any age tags beside it, off the front. Links and other tags stay."""
    dated, aged = None, False
    for _ in range(3):
        match = _BRACKETS.match(text)
        if match and _AGE.fullmatch(match[2].strip()):
            aged = True
        elif dated is None and match and match[2] != "-" and (found := as_date(match[2])):
            dated = found
        elif dated is None and (match := _BARE_DATE.match(text)) and _is_whole_date(match[2]):
            dated = as_date(match[2])
        else:
            break
        separator = _SEPARATOR.match(text, match.end())
        text = text[separator.end() if separator else match.end() :]
    return dated or (Dated() if aged else None), text


def _is_whole_date(written: str) -> bool:
    """Without brackets only a whole date counts: in "June 2025: moved house" the month is the memory."""
    if written.lower() == "unknown" or re.fullmatch(r"(\d\d?[/.]){2}\d{4}", written):
        return True
    found = as_date(written)
    return bool(found and found.day)

"""Finding some texts in others, however they were escaped, indented or numbered."""

import html
import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from os.path import commonprefix
from typing import Any, NamedTuple

from memoryapp.formats.note_traces import Span
from memoryapp.memory.finding import finder_for
from memoryapp.text import CJK, estimate_tokens

# Texts are found by their opening, so that a copy which was cut short is found too.
OPENING_LENGTH = 24
# A shorter text, such as "test", is found only where it stands alone; elsewhere it is just a word.
PHRASE_TOKENS = 3
# From this size on, the same words are no coincidence.
DISTINCTIVE_TOKENS = 6
# What may stand between two lines of a copy: a line number, a file's name, markup.
LONGEST_GAP = 160
OPENS, CLOSES = '>"“\n', '<"”\r\n'
# Values that give a record its shape, whatever a note happens to say.
STRUCTURAL_KEYS = {"id", "kind", "role", "send", "status", "type"}

_HEX = "[0-9a-fA-F]"
# JSON's and HTML's, nested to any depth.
_ESCAPE = re.compile(
    r"(?:&|\\++u0026)(?:amp;)*(?P<entity>#[0-9]{1,7};|#[xX][0-9a-fA-F]{1,6};|[A-Za-z][A-Za-z0-9]{1,30};)?"
    rf"|\\++(?:u(?P<high>[dD][89abAB]{_HEX}{{2}})\\++u(?P<low>{_HEX}{{4}})|u(?P<unit>{_HEX}{{4}})|(?P<letter>[nrtbf]))?"
)
_LETTERS = {"n": "\n", "r": "\r", "t": "\t", "b": "\b", "f": "\f"}
_BREAK = re.compile(r"\s{2,}|[^\S ]")
_PLAIN_RUN = re.compile(r"[A-Za-z0-9]+(?:[ ,.:-]{1,2}[A-Za-z0-9]+)*")
# As in "pytest-xdist" and "pytest.ini".
_WORD_GOES_ON = re.compile(r"[-./]?\w")


class Match(NamedTuple):
    # One for each line of the copy. What lies between them is not part of it.
    spans: tuple[Span, ...]
    # It is of a whole text, not of a title, a quote or one line.
    is_text: bool
    is_distinctive: bool
    # It is all that a line, a quotation or an element holds.
    stands_alone: bool
    # It neither starts nor ends inside a word.
    is_whole: bool

    @property
    def span(self) -> Span:
        return self.spans[0][0], self.spans[-1][1]


class _Sought(NamedTuple):
    lines: tuple[str, ...]
    tokens: int
    is_text: bool


class Scrubber:
    def __init__(
        self, texts: Iterable[str], *, captions: Iterable[str] = (), clues: Iterable[str] = ()
    ) -> None:
        """`clues` are further strings that make `may_hold` true."""
        texts, captions = list(texts), list(captions)
        # Clues come from unescaped text, so one that runs across an escape is in no copy as written.
        if any(unescaped(text) != text for text in (*texts, *captions)):
            clues = [*clues, "\\", "&"]
        sought = {_sought(text, is_text=True) for text in texts}
        lines = (line for each in sought if len(each.lines) > 1 for line in each.lines)
        long_lines = [line for line in lines if estimate_tokens(line) >= DISTINCTIVE_TOKENS]
        sought |= {_sought(caption, is_text=False) for caption in [*captions, *long_lines]}
        by_opening = defaultdict(list)
        for each in sought:
            if each.lines:
                by_opening[each.lines[0][:OPENING_LENGTH]].append(each)
        self._sought = list(by_opening.values())
        self._openings = finder_for(by_opening)
        self._clues = finder_for({*clues, *(clue for opening in by_opening for clue in _clues_to(opening))})

    def may_hold(self, text: str) -> bool:
        """A quick test, which is false for nearly all text that holds no match."""
        return bool(self._clues.find_matches_as_indexes(text))

    def find(self, text: str) -> list[Match]:
        if not self.may_hold(text):
            return []
        plain = _Unescaped(text)
        return [
            match._replace(spans=tuple(map(plain.original_span, match.spans)))
            for index, start, _ in self._openings.find_matches_as_indexes(plain.text, overlapping=True)
            for sought in self._sought[index]
            if (match := _match_at(plain.text, start, sought))
        ]


def map_strings(change: Callable[[str], str], value: Any) -> Any:
    if isinstance(value, str):
        return change(value)
    if isinstance(value, list):
        return [map_strings(change, item) for item in value]
    if isinstance(value, dict):
        return {
            key: item if key in STRUCTURAL_KEYS and isinstance(item, str) else map_strings(change, item)
            for key, item in value.items()
        }
    return value


def unescaped(text: str) -> str:
    return _ESCAPE.sub(_meaning, text)


class _Unescaped:
    """Both sides of a comparison are read this way, so it does no harm where a backslash was no escape."""

    def __init__(self, original: str) -> None:
        # The places from which the two run side by side again.
        self._here, self._there = [0], [0]
        self._escapes_end: dict[int, int] = {}
        pieces, position = [], 0
        for escape in _ESCAPE.finditer(original):
            pieces += [original[position : escape.start()], _meaning(escape)]
            position = escape.end()
            self._here.append(self._here[-1] + len(pieces[-2]) + len(pieces[-1]))
            self._there.append(position)
            if pieces[-1]:
                self._escapes_end[self._here[-1]] = position
        self.text = "".join([*pieces, original[position:]])

    def original_span(self, span: Span) -> Span:
        """A backslash goes with the character after it, so that blotting leaves JSON well formed."""
        start, end = span
        return self._after(start - 1) if start else 0, self._after(end - 1)

    def _after(self, position: int) -> int:
        """Where the character at a position ends in the original."""
        if position + 1 in self._escapes_end:
            return self._escapes_end[position + 1]
        index = bisect_right(self._here, position) - 1
        return self._there[index] + position + 1 - self._here[index]


def _meaning(escape: re.Match[str]) -> str:
    if escape["letter"]:
        return _LETTERS[escape["letter"]]
    if units := escape["unit"] or (escape["high"] and escape["high"] + escape["low"]):
        return bytes.fromhex(units).decode("utf-16-be", "replace")
    return "" if escape[0].endswith("\\") else html.unescape(f"&{escape['entity'] or ''}")


def _sought(text: str, *, is_text: bool) -> _Sought:
    lines = tuple(filter(None, _BREAK.split(unescaped(text).strip())))
    return _Sought(lines, estimate_tokens(" ".join(lines)), is_text)


def _clues_to(opening: str) -> Iterator[str]:
    """One of these stands in every spelling of it."""
    run = max(_PLAIN_RUN.findall(opening), key=len, default="")
    letters = max(re.findall(r"\w+", opening), key=len, default=opening)
    if len(run) >= min(len(letters), 6):
        yield run
    else:
        rare = max(letters)
        unit = rare.encode("utf-16-be").hex()[:4]
        yield from (letters if letters.isalnum() else rare, f"u{unit}", f"u{unit.upper()}", "&#")


def _match_at(text: str, start: int, sought: _Sought) -> Match | None:
    spans = _spans_from(text, start, sought.lines)
    if not spans:
        return None
    end = spans[-1][1]
    stands_alone = text[max(start - 1, 0) : start] in OPENS and text[end : end + 1] in CLOSES
    is_whole = not (_joins(text, start) or _joins(text, end))
    if not stands_alone and sought.tokens < (PHRASE_TOKENS if sought.is_text else DISTINCTIVE_TOKENS):
        return None
    is_distinctive = sought.tokens >= (PHRASE_TOKENS if len(spans) > 1 else DISTINCTIVE_TOKENS)
    return Match(tuple(spans), sought.is_text, is_distinctive, stands_alone, is_whole)


def _spans_from(text: str, start: int, lines: Sequence[str]) -> list[Span]:
    spans: list[Span] = []
    for line in lines:
        after = spans[-1][1] if spans else start
        found = text.find(line, after, after + len(line) + (LONGEST_GAP if spans else 0))
        if found == -1:
            return _cut_short(text, start, " ".join(lines))
        # Lines with nothing but space between them make one span.
        begins = spans.pop()[0] if spans and text[after:found].isspace() else found
        spans.append((begins, found + len(line)))
    return spans


def _cut_short(text: str, start: int, line: str) -> list[Span]:
    end = start + len(commonprefix([text[start : start + len(line)], line]))  # noqa: RUF071 - not paths
    return [(start, end)] if end - start >= OPENING_LENGTH and text[end : end + 1] in ("", "…") else []


def _joins(text: str, position: int) -> bool:
    """Whether a word runs across the position. Chinese and Japanese have no spaces to tell by."""
    before = text[max(position - 1, 0) : position]
    return bool(before.isalnum() and _WORD_GOES_ON.match(text, position)) and not CJK.search(
        text, position - 1, position + 1
    )

"""An assistant's list of its memories, in Claude's, ChatGPT's or Gemini's manner, and plain lists."""

import re
from itertools import groupby

from memoryapp.formats.memories import doubts
from memoryapp.formats.memories.dates import Dated, read_date
from memoryapp.formats.memories.entries import ParsedNote, Reading
from memoryapp.formats.memories.labels import (
    category_of,
    is_generic,
    is_procedure,
    is_section_name,
    kind_of,
    only_sorts,
    opens_with,
)
from memoryapp.formats.memories.lines import UNMARKED_LEVEL, Line, Shape, classify, heading_name
from memoryapp.formats.memories.pasting import find_controls
from memoryapp.formats.memories.remarks import find_remarks
from memoryapp.formats.memories.splitting import FENCE, closes

_EVIDENCE = re.compile(r"[*_]*(?:Evidence|Date)[*_]*:", re.I)
_EVIDENCE_DATE = re.compile(r"\bDate[*_]*:[*_\s]*\\?\[?([^\[\]\\]{1,40}?)\\?\]?\.?$", re.I)
_MAIN_SECTIONS = {"instructions", "identity", "career", "projects", "preferences"}
_UNFINISHED = (",", " a", " an", " the", " and", " or", " of", " by")
_SENTENCE_ENDS = tuple('.!?。！？"”)')


def scan(text: str, *, wrapped: bool = False) -> list[Line]:
    """Classify the lines. A fence around the list goes; code inside an entry becomes one line."""
    raws = text.split("\n")
    lines: list[Line] = []
    at = 0
    while at < len(raws):
        opening = FENCE.match(raws[at])
        end = _fence_end(raws, at, opening) if opening else at
        inside = raws[at + 1 : end]
        if not opening:
            lines.append(classify(raws[at]))
        elif not wrapped and _wraps_list(inside, language=opening[2].strip(), total=len(raws)):
            lines += [Line("", Shape.BLANK), *scan("\n".join(inside), wrapped=True), Line("", Shape.BLANK)]
        else:
            code = "\n".join(raws[at : end + 1])
            lines.append(Line(code, Shape.TEXT, code.strip()))
        at = end + 1
    for line in lines if wrapped else ():
        line.wrapped = True
    return lines


def is_reply(lines: list[Line]) -> bool:
    """True for a list of separate memories, false for a document that happens to hold a dated list."""
    listed = [line for line in lines if line.wrapped] or lines
    texts = [line for line in listed if line.shape is Shape.TEXT]
    dated = [line for line in texts if line.dated or (line.indent and _EVIDENCE.match(line.text))]
    headings = [line.text.lower() for line in lines if line.shape is Shape.HEADING]
    outside = [line for line in lines if not line.wrapped and line.shape is Shape.HEADING]
    if listed is not lines and sum(not is_section_name(line.text) for line in outside) > 1:
        return False
    if dated and len(dated) * 3 >= len(texts):
        return True
    if any("\n" in line.raw or line.text.startswith("|") for line in texts):
        return False
    main = len(_MAIN_SECTIONS.intersection(headings))
    return listed is not lines or (main + bool(dated) >= 2 and main * 2 >= len(headings))


def read_list(lines: list[Line], format: str) -> Reading:
    reader = _ListReader(format, lines)
    reader.read()
    return reader.reading


def _fence_end(raws: list[str], start: int, opening: re.Match[str]) -> int:
    depth = 1
    for at in range(start + 1, len(raws)):
        fence = FENCE.match(raws[at])
        if closes(opening, raws[at]):
            depth -= 1
        elif fence and fence[1] == opening[1]:
            depth += 1  # Assistants nest a ```python block in their own fence without lengthening it.
        if not depth:
            return at
    return len(raws)


def _wraps_list(raws: list[str], *, language: str, total: int) -> bool:
    inside = [classify(raw) for raw in raws]
    if any(line.dated for line in inside):
        return True
    if language.lower() not in ("", "text", "txt", "plaintext", "plain", "markdown", "md"):
        return False
    has_sections = any(line.text.lower() in _MAIN_SECTIONS for line in inside)
    return has_sections or len(inside) + 3 >= total or (bool(language) and len(inside) * 2 > total)


class _ListReader:
    def __init__(self, format: str, lines: list[Line]) -> None:
        self.reading = Reading(format)
        self.lines = lines
        self.headings: list[Line] = []
        self.is_section_empty = True
        # The open entry: its first line and its text so far.
        self.first: Line | None = None
        self.parts: list[str] = []
        self.has_dates = any(line.dated for line in lines)
        blocks = [len(list(run)) for is_text, run in groupby(lines, lambda line: line.is_plain) if is_text]
        self.in_paragraphs = not self.has_dates and blocks.count(1) * 2 > len(blocks)
        self.controls = find_controls(lines)
        self._find_bare_headings()
        self.remarks = find_remarks(lines)

    def read(self) -> None:
        previous = Line("", Shape.BLANK)
        for at, line in enumerate(self.lines):
            if line.shape is Shape.BLANK:
                pass
            elif at in self.controls or at in self.remarks:
                self._close()
                doubt = doubts.CONTROL if at in self.controls else doubts.REMARK
                self.reading.add(ParsedNote(line.raw.strip(), doubt=doubt))
            elif self.first and line.shape is Shape.TEXT and not line.dated and _EVIDENCE.match(line.text):
                self._take_evidence(self.first, line)
            elif self.first and self._continues(self.first, previous, line):
                self._extend(self.first, previous, line)
            else:
                self._close()
                if line.shape is Shape.HEADING:
                    self._open_section(line, self._after(at))
                elif line.shape is Shape.TEXT:
                    self.first, self.parts = line, [line.text]
            previous = line
        self._close()

    def _after(self, at: int) -> Line | None:
        return next((line for line in self.lines[at + 1 : at + 6] if line.text or line.dated), None)

    def _find_bare_headings(self) -> None:
        """A few words without marks are a heading when a list of another style follows them."""
        for at, line in enumerate(self.lines):
            if line.shape is not Shape.TEXT or line.dated or len(line.text) > 160 or line.indent:
                continue
            if at in self.controls:
                continue
            following, words = self._after(at), line.text.split()
            if not following or line.text.endswith(_SENTENCE_ENDS) or doubts.sounds_like_remark(line.text):
                continue
            stands_apart = at == 0 or self.lines[at - 1].shape in (Shape.BLANK, Shape.RULE)
            named = line.text.isupper() or (stands_apart and (line.text.istitle() or len(words) == 1))
            numbered = line.is_numbered and not following.is_numbered
            over_list = following.dated or (following.bullet and not following.indent)
            is_lead_in = not (self.has_dates or line.bullet or is_generic(line.text))
            is_label = line.text.endswith(":") or (named and following.dated) or (is_lead_in and stands_apart)
            if is_label and over_list and (len(words) <= 5 or is_lead_in) and (numbered or not line.bullet):
                line.shape, line.text = Shape.HEADING, heading_name(line.text)

    def _continues(self, first: Line, previous: Line, line: Line) -> bool:
        if line.dated or line.shape is Shape.RULE:
            return False
        if line.indent > first.indent + 1:
            return True
        if line.shape is Shape.HEADING:
            return False
        if FENCE.match(line.raw.partition("\n")[0]):
            return True
        if line.bullet and self.parts[0].endswith(":") and first.is_numbered and first.dated:
            return not line.is_numbered
        if self._is_step(first) and line.bullet and line.is_numbered == first.is_numbered:
            return True
        if previous.shape is Shape.BLANK:
            return False
        if line.bullet:
            return self.parts[0].endswith(":") and not first.bullet
        in_table = line.text.startswith("|") and previous.text.startswith("|")
        return (
            in_table
            or not self.parts[0]
            or _is_wrapped(previous, line)
            or (self.in_paragraphs and first.is_plain)
        )

    def _is_step(self, line: Line) -> bool:
        """Numbers order steps where a heading says what they are for. Alone, they only count memories."""
        if line.dated or not line.bullet or not self._subject(line):
            return False
        return line.is_numbered or is_procedure(self.headings[-1].text, [])

    def _extend(self, first: Line, previous: Line, line: Line) -> None:
        if previous.shape is Shape.TEXT and line.is_plain and _is_wrapped(previous, line):
            self.parts[-1] += " " + line.text
            return
        margin = min(line.indent, first.indent + max(2, len(first.bullet) + 1))
        text = line.raw.expandtabs(4)[margin:] if line.bullet or "\n" in line.raw else line.raw.strip()
        self.parts.append(("\n" if previous.shape is Shape.BLANK else "") + text)

    def _take_evidence(self, first: Line, line: Line) -> None:
        if line.indent <= first.indent and line.bullet:
            self._close()
            self.first, self.parts = line, [line.text]
            return
        if (written := _EVIDENCE_DATE.search(line.text[-80:])) and not (first.dated and first.dated.day):
            first.dated = read_date(written[1])
        if not written or "evidence" in line.text[:12].lower():
            self.reading.skip(line.text, "Evidence for a memory, not a memory itself. Its date is kept.")
        elif first.dated and not first.dated.day and first.dated.unclear:
            self.parts.append(line.text)

    def _open_section(self, line: Line, following: Line | None) -> None:
        if line.level == UNMARKED_LEVEL and not self._is_subheading(line):
            self.headings.clear()
        elif line.level == UNMARKED_LEVEL:
            line.level += 1
        while self.headings and self.headings[-1].level >= line.level:
            self.headings.pop()
        self.headings.append(line)
        self.is_section_empty = True
        if line.text and not is_section_name(line.text) and _may_be_memory(line, following):
            self.reading.add(
                ParsedNote(line.text, doubt=doubts.doubt_about(line.text) or "Read as a heading.")
            )

    def _is_subheading(self, line: Line) -> bool:
        """Without hashes, only its place tells: right under a section's name, or beside one that is."""
        if not self.headings or line.text.lower() in _MAIN_SECTIONS:
            return False
        above = self.headings[-1]
        if above.level > UNMARKED_LEVEL:
            return _marks(above) == _marks(line)
        return self.is_section_empty and _marks(above) != _marks(line)

    def _close(self) -> None:
        first, self.first = self.first, None
        if first is None:
            return
        self.is_section_empty = False
        text = "\n".join(self.parts).strip()
        if not text:
            self.reading.skip(first.raw, "It has a date but no text.")
            return
        names = [heading.text for heading in reversed(self.headings)]
        doubt = doubts.doubt_about(text)
        entry = ParsedNote(text, doubt=doubt)
        if not doubt and (subject := " > ".join(self._subject(first))):
            if self._is_step(first):
                entry.text, entry.title, entry.lead = f"{first.bullet} {text}", names[0], f"{subject}:\n"
            elif first.dated is None or not opens_with(text, subject):
                entry.lead = f"{subject}: "
        entry.date, entry.unclear_date = first.dated or Dated()
        entry.kind = next(filter(None, map(kind_of, names)), "fact")
        entry.category = next(filter(None, map(category_of, names)), "")
        self.reading.add(entry)

    def _subject(self, first: Line) -> list[str]:
        """The headings that an entry needs. Under "Allergies" or "Never", a line means little alone."""
        if first.is_plain and self.reading.format == "claude-export":
            return []  # The paragraphs of its summary are whole.
        return [heading.text for heading in self.headings if heading.text and not only_sorts(heading.text)]


def _marks(heading: Line) -> str:
    return re.sub(r"[\w\s.]", "", heading.raw.replace(heading.text, ""))


def _may_be_memory(heading: Line, following: Line | None) -> bool:
    """A heading over nothing, or one that was only inferred, is offered in case it was a memory."""
    if following is None or (following.shape is Shape.HEADING and following.level <= heading.level):
        return True
    is_inferred = not _marks(heading) or len(heading.text.split()) > 3
    return heading.level >= UNMARKED_LEVEL and is_inferred and not heading.raw.endswith(":")


def _is_wrapped(previous: Line, line: Line) -> bool:
    """True when an editor or a mail program broke one sentence over two lines."""
    if len(previous.raw) < 55 or previous.raw.endswith(_SENTENCE_ENDS) or "\n" in line.raw:
        return False
    # Someone who starts every line in lower case tells us nothing by it.
    goes_on = line.text[:2].islower() and (not previous.text.islower() or line.text.endswith("."))
    return goes_on or previous.raw.endswith(_UNFINISHED)

"""What copying from a web page does to a list: it brings buttons along, and loses line breaks."""

import re

from memoryapp.formats.memories.lines import Line

_CONTROL = re.compile(
    r"copy code|copy ?edit|delete all|(?:you|chatgpt|claude|gemini|copilot) said:?|show thinking"
    r"|thought for (?:\d+ ?\w+ ?){1,2}|use code with caution\.?|content_copy"
    r"|(?:chatgpt|claude|gemini)(?: is ai and)? can make mistakes\b.*"
    r"|chatgpt (?:tries to remember|remembers useful details)\b.*",
    re.I,
)
# Words that could be a memory in a plain list, but not among dated entries.
_CODE_BLOCK_LABEL = re.compile(r"(?:plain ?)?text|markdown|code(?: snippet)?|copy|edit|retry", re.I)
_ENTRY = r"\[(?:\d{4}-\d\d-\d\d|unknown)\] [-–—] "
_OPENS_ENTRY = re.compile(_ENTRY)
_ENTRIES_ON_ADJACENT_LINES = re.compile(rf"^{_ENTRY}.*\n{_ENTRY}", re.M)
_LOST_BREAK = re.compile(rf"(?<=[.!?。])(?<!\be\.g\.)(?<!\bi\.e\.)(?<!\bex\.) (?={_ENTRY})")


def find_controls(lines: list[Line]) -> set[int]:
    """The positions of the page's own buttons and labels."""
    has_dates = any(line.dated for line in lines)
    return {
        at
        for at, line in enumerate(lines)
        if line.is_plain
        and not line.indent
        and (_CONTROL.fullmatch(line.text) or (has_dates and _CODE_BLOCK_LABEL.fullmatch(line.text)))
    }


def restore_line_breaks(text: str) -> str:
    """Outside a code block, a chat page shows a section's entries as one paragraph."""
    if "```" in text or _ENTRIES_ON_ADJACENT_LINES.search(text):
        return text
    lines = text.split("\n")
    return "\n".join(_LOST_BREAK.sub("\n", line) if _OPENS_ENTRY.match(line) else line for line in lines)

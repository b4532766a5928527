"""A tool call and its result, as a person would read them. Tools are known by their arguments' shape."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from difflib import unified_diff
from functools import cached_property
from itertools import islice
from typing import Any, NamedTuple

from pydantic_core import from_json

from memoryapp.formats.loose import Json, as_dict, as_list, as_text
from memoryapp.text import shorten

# The rest of a text is in the raw record.
SHOWN_LENGTH = 3_000
SHOWN_LINES = 80
SUBJECT_LENGTH = 200

_COMMANDS = ("command", "cmd")
_FILES = ("file_path", "filePath", "notebook_path", "path")
_SUBJECTS = ("pattern", "query", "url", "subject", "title", "description", "skill", "text")
_EDITS = (("old_string", "new_string"), ("oldString", "newString"))
_PROSE = ("plan", "prompt")
_PATCHED_FILE = re.compile(r"\*\*\* (?:Add|Update|Delete) File: ([^\n\\]+)")
_EXIT = re.compile(r"^(?:Process exited with code|Exit code:?) (-?\d{1,9})$", re.MULTILINE)
_SHELL_HEADER = re.compile(r"\A(?:Chunk ID|Exit code|Wall time): .*\n(?:.+\n){0,4}?Output:\n")
_TERMINAL_CODES = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]")
_NOT_TEXT = re.compile("[\x00-\x08\x0e-\x1a\ufffd]")


class Excerpt(NamedTuple):
    """The start of a recorded text, and the length of the whole."""

    text: str
    length: int

    @property
    def is_cut(self) -> bool:
        return self.length > len(self.text)


class Line(NamedTuple):
    # "added", "removed", "place" or "kept".
    change: str
    text: str


def file_in(arguments: str) -> str:
    named = _parsed(arguments)
    paths = [*(as_text(named.get(name)) for name in _FILES), *_PATCHED_FILE.findall(arguments)]
    return next((shorten(path, 300) for path in paths if path.strip()), "")


def _parsed(text: str) -> Json:
    """As much of a JSON object as the text holds, which may have been cut short."""
    try:
        return as_dict(from_json(text, allow_partial="trailing-strings"))
    except ValueError:
        return {}


@dataclass
class ToolUse:
    name: str
    # None where only the other one was recorded.
    call: Excerpt | None
    result: Excerpt | None
    is_error: bool = False
    # Paths are shown from here.
    folder: str = ""

    @property
    def label(self) -> str:
        return self.name.removeprefix("mcp__").replace("__", " · ") or "Unnamed tool"

    @cached_property
    def _arguments(self) -> Json:
        return _parsed(self.call.text) if self.call else {}

    def _first(self, names: tuple[str, ...]) -> str:
        return next(filter(None, (as_text(self._arguments.get(name)) for name in names)), "")

    @cached_property
    def command(self) -> str:
        words = [as_text(word) for name in _COMMANDS for word in as_list(self._arguments.get(name))]
        is_shell_line = len(words) == 3 and words[1] in ("-c", "-lc")
        return (words[2] if is_shell_line else " ".join(words) or self._first(_COMMANDS))[:SHOWN_LENGTH]

    @cached_property
    def _patch(self) -> str:
        texts = (self.call.text if self.call else "", *map(as_text, self._arguments.values()))
        return next((text for text in texts if text.lstrip().startswith("*** Begin Patch")), "")

    @property
    def subject(self) -> str:
        """The command, the path, or else what tells this call from others."""
        if self.call is None:
            return shorten(self.output, SUBJECT_LENGTH)
        path = ", ".join(dict.fromkeys(_PATCHED_FILE.findall(self._patch))) or self._first(_FILES)
        named = self.command or " in ".join(filter(None, [self._first(_SUBJECTS), path]))
        if path and self.changes:
            named = path
        named = named or self.prose.lstrip("# ").partition("\n")[0]
        named = named or ", ".join(f"{name}: {value}" for name, value in self.fields)
        named = named or ("" if self._arguments or self.call.text == "{}" else self.call.text)
        if len(self.folder) > 1:
            named = re.sub(rf"{re.escape(self.folder)}(?!\S)", ".", named.replace(f"{self.folder}/", ""))
        return shorten(named, SUBJECT_LENGTH)

    @property
    def is_code(self) -> bool:
        return bool(self.command or self._patch or self._first(_FILES) or self._first(("pattern",)))

    @property
    def prose(self) -> str:
        return self._first(_PROSE)

    @cached_property
    def changes(self) -> list[Line]:
        marks = {"+": "added", "-": "removed", "@": "place", "*": "place"}
        return [Line(marks.get(line[:1], "kept"), line) for line in self._diff()]

    def _diff(self) -> Iterator[str]:
        yield from (
            line for line in self._patch.splitlines() if not line.endswith(("Begin Patch", "End Patch"))
        )
        for edit in map(as_dict, [self._arguments, *as_list(self._arguments.get("edits"))]):
            for old, new in _EDITS:
                if old in edit or new in edit:
                    before, after = (as_text(edit.get(name)).splitlines() for name in (old, new))
                    # Comparing takes time by the square of the lines.
                    if len(before) * len(after) > 250_000:
                        yield from (*(f"-{line}" for line in before), *(f"+{line}" for line in after))
                    else:
                        compared = islice(unified_diff(before, after, lineterm=""), 3, None)
                        yield from ("@@" if line.startswith("@@") else line for line in compared)
        if self._first(_FILES):
            yield from (f"+{line}" for line in self._first(("content",)).splitlines())

    @property
    def shown_changes(self) -> list[Line]:
        return [line._replace(text=line.text[:500]) for line in self.changes[:SHOWN_LINES]]

    @property
    def change_counts(self) -> tuple[int, int] | None:
        """Lines added and removed. None where only the start of the call was read."""
        if not self.changes or (self.call and self.call.is_cut):
            return None
        changes = [line.change for line in self.changes]
        return changes.count("added"), changes.count("removed")

    @cached_property
    def fields(self) -> list[tuple[str, str]]:
        """The arguments that are not shown in a form of their own."""
        shown = {*(_COMMANDS if self.command else ()), *(_PROSE if self.prose else ())}
        if self.changes:
            shown |= {"content", "edits", "replace_all", *(name for pair in _EDITS for name in pair)}
        rest = [each for each in self._arguments.items() if each[0] not in shown]
        rest = [(name, value) for name, value in rest if not self._patch or value != self._patch]
        return [(name[:60], _readable(value)[:SHOWN_LENGTH]) for name, value in rest[:20]]

    @property
    def unread_call(self) -> str:
        """Arguments that are neither JSON nor a patch."""
        is_read = self._arguments or self._patch or not self.call or self.call.text == "{}"
        return "" if is_read or not self.call else self.call.text[:SHOWN_LENGTH]

    @cached_property
    def _outcome(self) -> tuple[str, int | None]:
        """Some clients wrap a command's output with its exit code."""
        text = self.result.text if self.result else ""
        wrapped = _parsed(text) if text.startswith('{"output"') else {}
        if isinstance(wrapped.get("output"), str):
            code = as_dict(wrapped.get("metadata")).get("exit_code")
            return wrapped["output"], code if isinstance(code, int) else None
        header = _SHELL_HEADER.match(text)
        found = _EXIT.search(header[0]) if header else _EXIT.match(text) if self.is_error else None
        return text[header.end() if header else 0 :], int(found[1]) if found else None

    @property
    def exit_code(self) -> int | None:
        return self._outcome[1]

    @property
    def has_failed(self) -> bool:
        return self.is_error or bool(self.exit_code)

    @cached_property
    def output(self) -> str:
        return _TERMINAL_CODES.sub("", self._outcome[0][:SHOWN_LENGTH]).strip("\n")

    @property
    def is_binary(self) -> bool:
        return len(_NOT_TEXT.findall(self.output)) > max(2, len(self.output) // 20)

    @property
    def is_output_cut(self) -> bool:
        return len(self._outcome[0]) > SHOWN_LENGTH


def _readable(value: Any) -> str:
    """A list of things, such as questions or tasks, gets a line for each."""
    if isinstance(value, str):
        return value
    if isinstance(value, list) and any(isinstance(each, dict) for each in value):
        return "\n".join(map(_readable, value))
    if isinstance(value, dict):
        return " · ".join(map(_readable, value.values()))
    return json.dumps(value, ensure_ascii=False)

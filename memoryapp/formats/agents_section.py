"""Notes as a section of AGENTS.md, which is where a team shares its conventions."""

from collections.abc import Iterable

from memoryapp.formats.check_wording import check_sentence
from memoryapp.formats.memories.entries import KINDS, ParsedNote

_HEADINGS = {"preference": "Conventions", "fact": "Facts", "decision": "Decisions", "lesson": "Lessons"}


def write_section(notes: Iterable[ParsedNote]) -> str:
    lines, ordered = ["## Project notes"], list(notes)
    for kind in KINDS:
        if items := [_item(note) for note in ordered if note.kind == kind]:
            lines += ["", f"### {_HEADINGS[kind]}", "", *items]
    return "\n".join(lines) + "\n"


def _item(note: ParsedNote) -> str:
    conditions = [
        *[f"Files: {', '.join(f'`{path}`' for path in note.paths)}."] * bool(note.paths),
        *[f"Use when: {note.use_when.rstrip('.')}."] * bool(note.use_when),
        *[f"Check: {check_sentence(note)}"] * bool(note.commands),
        *[f"Until {note.expires_on}."] * bool(note.expires_on),
    ]
    first, *rest = [*note.text.split("\n"), *filter(None, [" ".join(conditions)])]
    return "\n".join([f"- {first}", *(f"  {line}" if line else "" for line in rest)])

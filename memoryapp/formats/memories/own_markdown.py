"""Our Markdown export: the dated list that assistants know, laid out so that it reads back exactly."""

import re
from collections.abc import Iterable
from itertools import groupby

from memoryapp.formats.memories.entries import KINDS, ParsedNote, Reading
from memoryapp.formats.memories.lines import Shape, classify

FORMAT = "memoryapp-markdown"
_TITLE = "# Memories exported from memoryapp"
_INTRODUCTION = "Each entry is one saved memory, with the date on which it was noted."
_INDENT = "  "
_ENTRY = re.compile(r"(- \[(?:\d{4}-\d\d-\d\d|unknown)\] -) (.*)")
_GROUP = re.compile(rf"### ({'|'.join(KINDS)})s( \(switched off\))?(?:: (.+))?", re.I)


def write_markdown(entries: Iterable[ParsedNote]) -> str:
    lines = [_TITLE, "", _INTRODUCTION]
    ordered = sorted(entries, key=lambda entry: (_scope(entry), _group(entry)))
    for (project, path, repository), in_scope in groupby(ordered, _scope):
        lines += ["", f"## Project: {project}" if project else "## Global"]
        lines += ["", f"Folder: {path}"] if path else []
        lines += ["", f"Repository: {repository}"] if repository else []
        for (off, kind, category), group in groupby(in_scope, _group):
            heading = f"### {KINDS[kind].capitalize()}s{' (switched off)' if off else ''}"
            lines += ["", f"{heading}: {category}" if category else heading, ""]
            for entry in group:
                first, *rest = entry.text.split("\n")
                lines.append(f"- [{entry.date or 'unknown'}] - {first}")
                lines += [_INDENT + line if line else "" for line in rest]
    return "\n".join(lines) + "\n"


def is_own_markdown(text: str) -> bool:
    return text.lstrip().startswith(_TITLE)


def read_own_markdown(text: str) -> Reading:
    reading = Reading(FORMAT)
    project = path = repository = category = ""
    kind, enabled = "fact", True
    # An entry runs on over indented and empty lines.
    for block in re.split(rf"\n(?!{_INDENT}|\n)", text.strip()):
        head, *rest = block.split("\n")
        line = head.strip()
        if line == "## Global" or line.startswith("## Project: "):
            project, path, repository = line.partition(": ")[2], "", ""
        elif project and not repository and line.startswith("Repository: "):
            repository = line.partition(": ")[2]
        elif project and not path and line.startswith("Folder: "):
            path = line.partition(": ")[2]
        elif group := _GROUP.fullmatch(line):
            kind, enabled, category = group[1].lower(), not group[2], group[3] or ""
        elif line not in (_TITLE, _INTRODUCTION, ""):
            ours = _ENTRY.fullmatch(head)
            typed = classify(ours[1] if ours else head)
            body = "\n".join(
                [ours[2] if ours else typed.text, *(more.removeprefix(_INDENT) for more in rest)]
            )
            entry = ParsedNote(body, kind=kind, category=category, enabled=enabled, verbatim=True)
            entry.project, entry.project_path, entry.project_repository = project, path, repository
            if typed.dated:
                entry.date, entry.unclear_date = typed.dated
            entry.doubt = "Read as a heading." if typed.shape is Shape.HEADING else ""
            reading.add(entry)
    return reading


def _scope(entry: ParsedNote) -> tuple[str, str, str]:
    return entry.project, entry.project_path, entry.project_repository


def _group(entry: ParsedNote) -> tuple[bool, int, str]:
    return not entry.enabled, KINDS.index(entry.kind), entry.category

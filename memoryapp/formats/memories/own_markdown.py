"""Our Markdown export: the dated list that assistants know, laid out so that it reads back exactly."""

import re
from collections.abc import Iterable, Mapping
from itertools import groupby

from memoryapp.formats.memories.entries import KINDS, CategorySettings, ParsedNote, Reading
from memoryapp.formats.memories.lines import Shape, classify
from memoryapp.formats.memories.records import set_last_day
from memoryapp.formats.note_fields import OPTIONS, SENDS
from memoryapp.formats.note_fields import Shape as FieldShape
from memoryapp.text import suggest_title

FORMAT = "memoryapp-markdown"
_TITLE = "# Memories exported from memoryapp"
_INTRODUCTION = "Each entry is one saved memory, with the date on which it was noted."
# Release 1.0.0 wrote no such line, and did not say when a note is sent.
_SENDING = (
    "Preferences apply to every message and the rest when relevant, unless the lines below one say more."
)
_OPTIONS = {option.export_label or option.label: option for option in OPTIONS}
_CATEGORIES = "## Categories"
_DETAIL = re.compile(rf"> (Title|Send|{'|'.join(_OPTIONS)}|Auto-recall|Guidance): ?(.*)")
_INDENT = "  "
_ENTRY = re.compile(r"(- \[(?:\d{4}-\d\d-\d\d|unknown)\] -) (.*)")
_GROUP = re.compile(rf"### ({'|'.join(KINDS)})s( \(switched off\))?(?:: (.+))?", re.I)


def write_markdown(entries: Iterable[ParsedNote], categories: Mapping[str, CategorySettings]) -> str:
    lines = [_TITLE, "", _INTRODUCTION, _SENDING]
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
                lines += _details(entry)
    lines += ["", _CATEGORIES] if categories else []
    for name, settings in categories.items():
        lines += ["", f"Category: {name}", f"> Auto-recall: {'on' if settings['auto_recall'] else 'off'}"]
        lines += [f"> Guidance: {line}" for line in settings["guidance"].split("\n") if settings["guidance"]]
    return "\n".join(lines).rstrip("\n") + "\n"


def is_own_markdown(text: str) -> bool:
    return text.lstrip().startswith(_TITLE)


def read_own_markdown(text: str) -> Reading:
    reading = Reading(FORMAT)
    project = path = repository = category = ""
    kind, enabled, says_send = "fact", True, False
    # The category that the details are about, or else they are about the last entry.
    settings: CategorySettings | None = None
    # An entry runs on over indented and empty lines.
    for block in re.split(rf"\n(?!{_INDENT}|\n)", text.strip()):
        head, *rest = block.split("\n")
        line = head.strip()
        detail = _DETAIL.fullmatch(head)
        if line == _SENDING:
            says_send = True
        elif line.startswith("Category: "):
            settings = CategorySettings(guidance="", auto_recall=True)
            reading.categories[line.partition(": ")[2]] = settings
        elif detail and settings and detail[1] == "Guidance":
            settings["guidance"] += detail[2] + "\n"
        elif detail and settings and detail[1] == "Auto-recall":
            settings["auto_recall"] = detail[2].strip().lower() == "on"
        elif detail and reading.entries:
            _read_detail(detail[1], detail[2].strip(), reading)
        elif line == "## Global" or line.startswith("## Project: "):
            project, path, repository = line.partition(": ")[2], "", ""
        elif project and not repository and line.startswith("Repository: "):
            repository = line.partition(": ")[2]
        elif project and not path and line.startswith("Folder: "):
            path = line.partition(": ")[2]
        elif group := _GROUP.fullmatch(line):
            kind, enabled, category = group[1].lower(), not group[2], group[3] or ""
        elif line not in (_TITLE, _INTRODUCTION, _CATEGORIES, ""):
            ours = _ENTRY.fullmatch(head)
            typed = classify(ours[1] if ours else head)
            body = "\n".join(
                [ours[2] if ours else typed.text, *(more.removeprefix(_INDENT) for more in rest)]
            )
            entry = ParsedNote(body, kind=kind, category=category, enabled=enabled, verbatim=True)
            entry.project, entry.project_path, entry.project_repository = project, path, repository
            entry.send, settings = _usual_send(kind) if says_send else "", None
            if typed.dated:
                entry.date, entry.unclear_date = typed.dated
            entry.doubt = "Read as a heading." if typed.shape is Shape.HEADING else ""
            reading.add(entry)
    return reading


def _details(entry: ParsedNote) -> list[str]:
    """They are not indented, which tells them from the entry's own lines."""
    details = [
        ("Title", entry.title != suggest_title(entry.text) and entry.title),
        ("Send", entry.send != _usual_send(entry.kind) and SENDS[entry.send]),
        *(
            (label, f"`{item}`" if option.shape is FieldShape.LIST else item)
            for label, option in _OPTIONS.items()
            for item in option.items(getattr(entry, option.name))
        ),
    ]
    lines = [f"> {name}: {value}" for name, value in details if value]
    return [*lines, ""] if lines else []


def _read_detail(name: str, value: str, reading: Reading) -> None:
    entry = reading.entries[-1]
    sends = {label.lower(): send for send, label in SENDS.items()}
    if name == "Title":
        entry.title = value
    elif name == "Send" and value.lower() in sends:
        entry.send = sends[value.lower()]
    elif not (option := _OPTIONS.get(name)):
        reading.skip(f"{name}: {value}", "This is no setting of a note.")
    elif option.shape is FieldShape.LIST:
        getattr(entry, option.name).append(value.removeprefix("`").removesuffix("`"))
    elif option.shape is FieldShape.DAY:
        set_last_day(entry, {option.name: value}, reading)
    else:
        setattr(entry, option.name, option.read(value))


def _usual_send(kind: str) -> str:
    return "always" if kind == "preference" else "relevant"


def _scope(entry: ParsedNote) -> tuple[str, str, str]:
    return entry.project, entry.project_path, entry.project_repository


def _group(entry: ParsedNote) -> tuple[bool, int, str]:
    return not entry.enabled, KINDS.index(entry.kind), entry.category

"""The one form for a note. The editor, the approval prompt, Review's merge and an import's preview use it."""

from dataclasses import dataclass
from typing import Any, Self, cast

from django import forms
from django.db.models import TextChoices

from memoryapp import limits
from memoryapp.errors import Code, Refusal
from memoryapp.formats.check_wording import CHECK_FIELDS
from memoryapp.formats.file_patterns import split_patterns
from memoryapp.formats.note_fields import FIELDS, WORDING
from memoryapp.memory.categories import live_categories
from memoryapp.memory.confidential import public_text
from memoryapp.memory.locating import unsaved_project
from memoryapp.memory.projects import current_projects
from memoryapp.memory.validation import CLEANERS
from memoryapp.models import Category, Kind, Memory, Note, OnMatch, Project, Send
from memoryapp.models.notes import CONTENT_FIELDS, EDITABLE_FIELDS
from memoryapp.text import storable, suggest_title
from memoryapp.web.memory.forms import TextField, switch
from memoryapp.web.responses import add_refusal
from memoryapp.web.scopes import project_choices

NEW_PROJECT = "new"


class When(TextChoices):
    ALWAYS = "always", "Every message"
    RELEVANT = "relevant", "When relevant"
    FILES = "files", "For certain files"
    COMMAND = "command", "Before a command"


# The parts of the form that an answer can show, and their fields. A part that is not shown is saved empty.
_PARTS = {"use_when": ["use_when"], "paths": ["paths"], "commands": list(CHECK_FIELDS)}
_SHOWN: dict[str, set[str]] = {
    When.ALWAYS: set(),
    When.RELEVANT: {"use_when"},
    When.FILES: {"use_when", "paths"},
    When.COMMAND: {"use_when", "paths", "commands"},
}
_NEEDED: dict[str, tuple[str, str]] = {
    When.FILES: ("paths", "Name the folder or files that this note is for."),
    When.COMMAND: ("commands", "Name the command that this note comes before."),
}


def when_of(note: Note) -> When:
    if note.send == Send.ALWAYS:
        return When.ALWAYS
    return When.COMMAND if note.commands else When.FILES if note.paths else When.RELEVANT


@dataclass(frozen=True)
class Places:
    """Where a note can go. Read once for a whole list of forms."""

    categories: dict[str, Category]
    projects: dict[str, Project]

    @classmethod
    def of(cls, memory: Memory, *, with_removed: bool = False) -> Self:
        projects = memory.projects.all() if with_removed else current_projects(memory)
        return cls(
            {str(category.pk): category for category in live_categories(memory)},
            {str(project.pk): project for project in projects},
        )


class PatternsField(TextField):
    def to_python(self, value: Any) -> list[str]:  # type: ignore[override]
        return split_patterns(super().to_python(value))

    def prepare_value(self, value: Any) -> Any:
        return ", ".join(value) if isinstance(value, list) else value


class CommandsField(forms.CharField):
    """One to a line, as a command may hold a comma."""

    def __init__(self, *, placeholder: str) -> None:
        attributes = {"rows": 1, "class": "grow mono", "placeholder": placeholder}
        attributes |= {"spellcheck": "false", "autocapitalize": "off"}
        super().__init__(required=False, widget=forms.Textarea(attributes))

    def to_python(self, value: Any) -> list[str]:  # type: ignore[override]
        return [line.strip() for line in storable(value or "").splitlines() if line.strip()]

    def prepare_value(self, value: Any) -> Any:
        return "\n".join(value) if isinstance(value, list) else value


def day_field(label: str) -> forms.DateField:
    return forms.DateField(
        label=label,
        required=False,
        widget=forms.DateInput({"type": "date"}, format="%Y-%m-%d"),
        error_messages={"invalid": f"That is not a date. Write the {label.lower()} as YYYY-MM-DD."},
    )


class NoteForm(forms.Form):
    """It starts from `note`, which need not be saved."""

    text = TextField(placeholder="For example: Write dates as 2026-03-14.", rows=4, autofocus=True)
    when = forms.ChoiceField(
        label="When should the agent get this?", required=False, choices=When, widget=forms.RadioSelect
    )
    paths = PatternsField(
        label="Applies to files",
        placeholder="For example: src/api/, *.sql",
        help_text="Folders, files or patterns as in .gitignore, with commas between them.",
    )
    commands = CommandsField(placeholder="such as git commit")
    run_first = CommandsField(placeholder="optional, such as make test")
    on_match = forms.ChoiceField(required=False, choices=OnMatch)
    use_when = TextField(placeholder="Optional. For example: adding or upgrading a dependency")
    project = forms.ChoiceField(
        label="Scope",
        required=False,
        error_messages={"invalid_choice": "That project was removed. Choose another scope."},
    )
    category = forms.ChoiceField(
        required=False, error_messages={"invalid_choice": "That category was deleted. Choose another."}
    )
    title = TextField(placeholder="For example: Date format")
    kind = forms.ChoiceField(required=False, choices=Kind)
    expires_on = day_field("Last day")
    enabled = switch(label="Switched on")

    # The parts that stay in sight under every answer, because the note came with more than one answer covers.
    also = forms.CharField(required=False, widget=forms.HiddenInput)
    # The version that the form was opened on.
    version = forms.IntegerField(required=False, min_value=1, max_value=2**31 - 1, widget=forms.HiddenInput)
    # A folder that has no project yet, and is offered as a scope.
    folder = forms.CharField(required=False, widget=forms.HiddenInput)
    title_follows_text = forms.BooleanField(required=False, widget=forms.HiddenInput)

    limits = limits

    def __init__(
        self,
        data: Any = None,
        *,
        note: Note,
        places: Places | None = None,
        folder: str | None = None,
        **options: Any,
    ) -> None:
        super().__init__(data, **options)
        self.note, places = note, places or Places.of(note.memory)
        self.categories, self.projects = places.categories, dict(places.projects)
        project, scope = note.project, str(note.project_id or "")
        # Without these, the list would fall back to Global, and widen the note's scope unasked.
        if project and project.removed_at:
            self.projects[scope] = project
        scopes = [("", "Global"), *project_choices(self.projects.values())]
        if project and project._state.adding:
            scope, folder = NEW_PROJECT, project.path
            self.projects[scope] = project
        elif folder := storable(self.data.get("folder", "")) if folder is None else folder:
            self.projects[NEW_PROJECT] = unsaved_project(note.memory, folder)
        if new := self.projects.get(NEW_PROJECT):
            scopes.append((NEW_PROJECT, f"New project: {new.path or new.name}"))
        self._offer("project", scopes)
        categories = [(key, category.name) for key, category in self.categories.items()]
        self._offer("category", [("", "No category"), *categories])

        when = when_of(note)
        self.initial = {name: getattr(note, name) for name in CONTENT_FIELDS} | {
            "when": when,
            "also": " ".join(part for part in _PARTS if getattr(note, part) and part not in _SHOWN[when]),
            "project": scope,
            "category": str(note.category_id or ""),
            "version": note.version or None,
            "folder": folder,
            "title_follows_text": note.title == suggest_title(note.text),
            **self.initial,
        }

    def _offer(self, name: str, choices: list[tuple[str, str]]) -> None:
        cast(forms.ChoiceField, self.fields[name]).choices = choices

    @property
    def shown_under(self) -> dict[str, str]:
        """For each part, the answers under which it is in sight."""
        return {part: " ".join(when for when in _SHOWN if part in self._parts(when)) for part in _PARTS}

    def _parts(self, when: str) -> set[str]:
        return _SHOWN[when] | set((self["also"].value() or "").split())

    @property
    def has_more(self) -> bool:
        """Whether the fields that most notes do without start in sight."""
        is_unusual = self["expires_on"].value() or not self["enabled"].value()
        has_fault = self.errors.keys() & {"title", "kind", "expires_on", "noted_on"}
        return bool(is_unusual or has_fault or not self["title_follows_text"].value())

    def clean_on_match(self) -> str:
        return self.cleaned_data["on_match"] or OnMatch.REMIND.value

    def values(self) -> dict[str, Any]:
        """The note's fields that were sent and could be read. The services judge them."""
        self.is_valid()
        read = self.cleaned_data
        values = {name: read[name] for name in EDITABLE_FIELDS if name in read and name in self.data}
        if "project" in values:
            values["project"] = self.projects.get(values["project"])
        if "category" in values:
            values["category"] = self.categories.get(values["category"])
        if self.data.get("paths") == ", ".join(self.note.paths):
            # Read back from the line, a pattern that holds a comma would become two.
            values["paths"] = self.note.paths
        elif "paths" in values and (project := values.get("project")) and project.path:
            values["paths"] = [_from_top(pattern, project.path) for pattern in values["paths"]]
        if read.get("title_follows_text") and "text" in values:
            values["title"] = suggest_title(public_text(values["text"]))
        if when := read.get("when"):
            # A box that is not ticked is not sent at all.
            values |= {
                "send": Send.ALWAYS if when == When.ALWAYS else Send.RELEVANT,
                "enabled": read["enabled"],
            }
            hidden = _PARTS.keys() - self._parts(when)
            values |= {name: FIELDS[name].empty for part in hidden for name in _PARTS[part]}
        return values

    def as_note(self) -> Note:
        """What it shows now."""
        fields = {name: getattr(self.note, name) for name in (*EDITABLE_FIELDS, "replaced_by_id")}
        return Note(memory=self.note.memory, **fields | (self.values() if self.is_bound else {}))

    @property
    def lack(self) -> Refusal | None:
        """What the chosen answer still needs."""
        if not self.is_bound or (needed := _NEEDED.get(self.data.get("when", ""))) is None:
            return None
        return None if self.values().get(needed[0]) else Refusal(Code.INVALID, needed[1], field=needed[0])

    def checked_values(self) -> dict[str, Any]:
        """Or nothing, with all the faults on the form at once."""
        if not self.is_bound:
            return {}
        values, faults = self.values(), list(filter(None, [self.lack]))
        for name in [name for name in WORDING if name in values]:
            if name == "title" and self.cleaned_data["title_follows_text"]:
                continue
            try:
                values[name] = CLEANERS[name](values[name])
            except Refusal as refusal:
                faults.append(refusal)
        for fault in faults:
            add_refusal(self, fault)
        return {} if self.errors else values


def _from_top(pattern: str, folder: str) -> str:
    """Files are matched from the top of the project, where a pasted full path would match none."""
    inside = pattern.removeprefix(f"{folder}/")
    return f"/{inside}" if inside not in (pattern, "") else pattern

"""The forms turn input into values. The services judge those values, and name each fault."""

from typing import Any, cast

from django import forms
from django.db.models import Q, QuerySet

from memoryapp.formats.check_wording import CHECK_FIELDS
from memoryapp.formats.file_patterns import split_patterns
from memoryapp.formats.note_fields import OPTIONS
from memoryapp.memory.categories import live_categories
from memoryapp.memory.projects import current_projects
from memoryapp.models import Category, Kind, Memory, Note, Project, Send
from memoryapp.text import storable
from memoryapp.web.memory.checks import CheckForm
from memoryapp.web.scopes import project_label

GONE = "That is no longer there. Choose another."


class TextField(forms.CharField):
    def __init__(self, *, placeholder: str, rows: int = 0, autofocus: bool = False, **options: Any) -> None:
        attributes = {"placeholder": placeholder, "autofocus": autofocus, "autocomplete": "off"}
        widget = forms.Textarea(attributes | {"rows": rows}) if rows else forms.TextInput(attributes)
        super().__init__(required=False, widget=widget, **options)

    def to_python(self, value: Any) -> str:
        return storable(super().to_python(value) or "")


class PatternsField(TextField):
    def to_python(self, value: Any) -> list[str]:  # type: ignore[override]
        return split_patterns(super().to_python(value))

    def prepare_value(self, value: Any) -> Any:
        return ", ".join(value) if isinstance(value, list) else value


class NamedRowField(forms.ModelChoiceField):  # type: ignore[type-arg]
    NEW = "new"
    unsaved: Project | None = None

    def __init__(self, *, label: str, empty_label: str) -> None:
        messages = {"invalid_choice": GONE}
        super().__init__(None, label=label, empty_label=empty_label, required=False, error_messages=messages)

    def offer_unsaved(self, project: Project) -> None:
        self.unsaved = project
        self.widget.choices = [*self.widget.choices, (self.NEW, f"{project.name} (new project)")]

    def prepare_value(self, value: Any) -> Any:
        return self.NEW if self.unsaved and value is self.unsaved else super().prepare_value(value)

    def to_python(self, value: Any) -> Any:
        return self.unsaved if self.unsaved and value == self.NEW else super().to_python(value)

    def label_from_instance(self, row: Category | Project) -> str:
        return project_label(row, self.queryset or ()) if isinstance(row, Project) else row.name


def switch(**options: Any) -> forms.BooleanField:
    widget = forms.CheckboxInput({"class": "switch", "role": "switch"})
    return forms.BooleanField(required=False, initial=True, widget=widget, **options)


class NoteForm(CheckForm):
    text = TextField(placeholder="For example: Write dates as 2026-03-14.", rows=5, autofocus=True)
    title = TextField(placeholder="For example: Date format")
    project = NamedRowField(label="Scope", empty_label="Global")
    category = NamedRowField(label="Category", empty_label="No category")
    kind = forms.ChoiceField(choices=Kind.choices, initial=Kind.PREFERENCE)
    send = forms.ChoiceField(choices=Send.choices, initial=Send.ALWAYS, widget=forms.RadioSelect)
    enabled = switch(label="Switched on")
    use_when = TextField(
        placeholder="For example: adding or upgrading a dependency",
        help_text="The tasks that need this note. Messages are matched against this line too.",
    )
    paths = PatternsField(
        label="Applies to files",
        placeholder="For example: src/api/**, *.sql",
        help_text="Patterns as in .gitignore. The note is sent when an agent touches such a file.",
    )
    expires_on = forms.DateField(
        label="Last day",
        required=False,
        widget=forms.DateInput({"type": "date"}, format="%Y-%m-%d"),
        help_text="After it, the note is not sent.",
        error_messages={"invalid": "That is not a date. Write the last day as YYYY-MM-DD."},
    )
    # The version that the editor was opened on.
    version = forms.IntegerField(required=False, min_value=1, max_value=2**31 - 1, widget=forms.HiddenInput)
    # A folder that has no project yet, and is offered as a scope.
    folder = forms.CharField(required=False, widget=forms.HiddenInput)
    title_follows_text = forms.BooleanField(required=False, initial=True, widget=forms.HiddenInput)

    def __init__(self, *args: Any, memory: Memory, note: Note | None = None, **options: Any) -> None:
        super().__init__(*args, **options)
        # A note may stay in a removed project, though no other can move there.
        projects = memory.projects.filter(Q(removed_at=None) | Q(pk=note.project_id if note else None))
        self.offer(project=projects, category=live_categories(memory))
        if folder := storable(self["folder"].value() or ""):
            unsaved = Project(memory=memory, name=folder.rpartition("/")[2] or folder, path=folder)
            cast(NamedRowField, self.fields["project"]).offer_unsaved(unsaved)
            self.initial["project"] = unsaved
        self.fields["send"].required = note is not None

    @property
    def has_options(self) -> bool:
        """Whether the part of the editor that a first note does not need starts open."""
        return any(each.is_set(self[each.name].value()) for each in OPTIONS if each.name not in CHECK_FIELDS)

    def offer(self, **rows: QuerySet[Any]) -> None:
        for name, queryset in rows.items():
            cast(NamedRowField, self.fields[name]).queryset = queryset


class MoveForm(forms.Form):
    """Each field is left alone unless another choice is made."""

    UNCHANGED, NONE = "", "none"

    project = forms.ChoiceField(label="Scope", required=False, error_messages={"invalid_choice": GONE})
    category = forms.ChoiceField(required=False, error_messages={"invalid_choice": GONE})
    send = forms.ChoiceField(required=False, choices=[(UNCHANGED, "Leave as it is"), *Send.choices])

    def __init__(self, *args: Any, memory: Memory) -> None:
        super().__init__(*args)
        self._rows: dict[str, Category | Project | None] = {self.NONE: None}
        self._offer("project", "Global", list(current_projects(memory)))
        self._offer("category", "No category", list(live_categories(memory)))

    def _offer(self, name: str, none_label: str, rows: list[Project] | list[Category]) -> None:
        self._rows.update((str(row.pk), row) for row in rows)
        field = cast(forms.ChoiceField, self.fields[name])
        projects = [row for row in rows if isinstance(row, Project)]
        named = [
            (str(row.pk), project_label(row, projects) if isinstance(row, Project) else row.name)
            for row in rows
        ]
        field.choices = [(self.UNCHANGED, "Leave as it is"), (self.NONE, none_label), *named]

    def clean(self) -> None:
        if not self.errors and not self.changes:
            raise forms.ValidationError("Choose what should change.")

    @property
    def changes(self) -> dict[str, Any]:
        return {name: self._rows.get(value, value) for name, value in self.cleaned_data.items() if value}


class CategoryForm(forms.Form):
    name = TextField(placeholder="For example: SQL style", autofocus=True)
    guidance = TextField(
        label="When should the agent save a note here?",
        placeholder="For example: How I want queries written, named and formatted.",
        rows=3,
    )
    auto_recall = switch(
        label="Auto-recall", help_text="When this is off, an agent finds these notes only by searching."
    )


class ProjectForm(forms.Form):
    name = TextField(placeholder="For example: revenue-reporting", autofocus=True)
    path = TextField(
        label="Folder (optional)",
        placeholder="For example: /srv/revenue-reporting",
        help_text="Agents that work in this folder, or below it, get this project's notes.",
    )

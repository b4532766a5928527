"""The forms turn input into values. The services judge those values, and name each fault."""

from typing import Any, cast

from django import forms

from memoryapp.memory.categories import live_categories
from memoryapp.memory.projects import current_projects
from memoryapp.models import Category, Memory, Project
from memoryapp.text import storable
from memoryapp.web.scopes import project_label

GONE = "That is no longer there. Choose another."


class TextField(forms.CharField):
    def __init__(self, *, placeholder: str, rows: int = 0, autofocus: bool = False, **options: Any) -> None:
        attributes = {"placeholder": placeholder, "autofocus": autofocus, "autocomplete": "off"}
        widget = forms.Textarea(attributes | {"rows": rows}) if rows else forms.TextInput(attributes)
        super().__init__(required=False, widget=widget, **options)

    def to_python(self, value: Any) -> str:
        return storable(super().to_python(value) or "")


def switch(**options: Any) -> forms.BooleanField:
    widget = forms.CheckboxInput({"class": "switch", "role": "switch"})
    return forms.BooleanField(required=False, initial=True, widget=widget, **options)


class MoveForm(forms.Form):
    """Each field is left alone unless another choice is made."""

    UNCHANGED, NONE = "", "none"

    project = forms.ChoiceField(label="Scope", required=False, error_messages={"invalid_choice": GONE})
    category = forms.ChoiceField(required=False, error_messages={"invalid_choice": GONE})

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
        return {name: self._rows[value] for name, value in self.cleaned_data.items() if value}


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

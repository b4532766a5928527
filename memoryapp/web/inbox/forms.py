from dataclasses import dataclass
from typing import Any, cast
from uuid import UUID

from django import forms
from django.http import QueryDict

from memoryapp.errors import Code, Refusal
from memoryapp.formats.note_fields import OPTIONS
from memoryapp.memory.agents.plans import Edits, Plan, new_project
from memoryapp.memory.categories import live_categories
from memoryapp.memory.projects import current_projects
from memoryapp.models import Category, Kind, Memory, Project, Send
from memoryapp.web.memory.checks import CheckForm
from memoryapp.web.memory.forms import PatternsField
from memoryapp.web.scopes import project_choices

NEW_PROJECT = "new"
PLAIN_FIELDS = ("text", "title", "send", "kind", *(option.name for option in OPTIONS))


@dataclass(frozen=True)
class Places:
    """Where a note can go. Read once for a whole list of proposals."""

    categories: dict[str, Category]
    projects: dict[str, Project]

    @classmethod
    def of(cls, memory: Memory) -> "Places":
        return cls(
            {str(category.pk): category for category in live_categories(memory)},
            {str(project.pk): project for project in current_projects(memory)},
        )


class NoteAtVersionField(forms.CharField):
    """A note's id and the version that was on screen, as ID:VERSION."""

    def clean(self, value: Any) -> tuple[UUID, int] | None:
        note_id, _, version = (value or "").partition(":")
        try:
            return (UUID(note_id), int(version)) if value else None
        except ValueError:
            raise forms.ValidationError("Choose Replace or Keep both.") from None


class ProposalForm(CheckForm):
    text = forms.CharField(required=False, widget=forms.Textarea({"rows": 1, "class": "grow"}))
    title = forms.CharField(required=False, widget=forms.TextInput({"autocomplete": "off"}))
    send = forms.ChoiceField(required=False, choices=Send.choices)
    kind = forms.ChoiceField(required=False, choices=Kind.choices)
    use_when = forms.CharField(required=False, widget=forms.TextInput({"autocomplete": "off"}))
    paths = PatternsField(label="Applies to files", placeholder="")
    expires_on = forms.DateField(
        label="Last day",
        required=False,
        widget=forms.DateInput({"type": "date"}, format="%Y-%m-%d"),
        error_messages={"invalid": "Write the last day as YYYY-MM-DD."},
    )
    category = forms.ChoiceField(
        required=False, error_messages={"invalid_choice": "That category was deleted. Choose another."}
    )
    scope = forms.ChoiceField(
        required=False, error_messages={"invalid_choice": "That project was removed. Choose another scope."}
    )
    version = forms.IntegerField(required=False, min_value=1, widget=forms.HiddenInput)
    replace = NoteAtVersionField(required=False)

    def __init__(self, data: Any = None, *, plan: Plan, places: Places) -> None:
        proposal = plan.proposal
        note = plan.note
        initial = {name: getattr(note, name) for name in PLAIN_FIELDS} | {
            "category": str(note.category_id or ""),
            "scope": NEW_PROJECT if plan.new_folder else str(note.project_id or ""),
            "version": proposal.note.version if proposal.note else None,
        }
        super().__init__(data, initial=initial, auto_id=f"proposal-{proposal.pk}-%s")
        self.categories = places.categories
        self.projects = dict(places.projects)
        scopes = [("", "Global"), *project_choices(self.projects.values())]
        # Without these, the list would fall back to Global, and widen the note's scope unasked.
        if proposal.project_path:
            self.projects[NEW_PROJECT] = new_project(proposal)
            scopes.append((NEW_PROJECT, f"New project: {proposal.project_path}"))
        if note.project and note.project.removed_at:
            self.projects[str(note.project_id)] = note.project
            scopes.append((str(note.project_id), f"{note.project.name} (removed)"))
        self._offer("scope", scopes)
        categories = [(key, category.name) for key, category in self.categories.items()]
        self._offer("category", [("", "No category"), *categories])

    def _offer(self, name: str, choices: list[tuple[str, str]]) -> None:
        field = self.fields[name]
        assert isinstance(field, forms.ChoiceField)
        field.choices = choices

    def edits(self) -> Edits:
        """The fields that were sent. Those that weren't stay as proposed."""
        if not self.is_valid():
            raise Refusal(Code.INVALID, " ".join(str(errors[0]) for errors in self.errors.values()))
        values = self.cleaned_data
        edits = {name: values[name] for name in PLAIN_FIELDS if name in self.data}
        if self.data.get("paths") == ", ".join(self.initial["paths"]):
            # Read back from the line, a pattern that holds a comma would become two.
            edits["paths"] = self.initial["paths"]
        if "category" in self.data:
            edits["category"] = self.categories.get(values["category"])
        if "scope" in self.data:
            edits["project"] = self.projects.get(values["scope"])
        return cast(Edits, edits)

    def own_edits(self) -> Edits:
        """Those in which the user has departed from the plan that the form was made for."""
        edits = self.edits()
        changed = {"project" if name == "scope" else name for name in self.changed_data}
        return cast(Edits, {name: value for name, value in edits.items() if name in changed})


def read_selection(data: QueryDict) -> tuple[bool, set[UUID]]:
    """Whether to allow, and which proposals."""
    try:
        ids = {UUID(value) for value in data.getlist("selected")}
    except ValueError:
        ids = set()
    if not ids or data.get("decision") not in ("allow", "deny"):
        raise Refusal(Code.INVALID, "Select some proposals, then choose Allow or Deny.")
    return data["decision"] == "allow", ids

from dataclasses import dataclass
from typing import Any
from uuid import UUID

from django import forms
from django.http import QueryDict

from memoryapp.errors import Code, Refusal
from memoryapp.memory.agents.proposals import Edits
from memoryapp.memory.categories import live_categories
from memoryapp.memory.projects import current_projects
from memoryapp.models import Category, Memory, Project, Proposal
from memoryapp.web.scopes import project_choices

NEW_PROJECT = "new"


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


class ProposalForm(forms.Form):
    text = forms.CharField(required=False, widget=forms.Textarea({"rows": 1, "class": "grow"}))
    title = forms.CharField(required=False, widget=forms.TextInput({"autocomplete": "off"}))
    use_when = forms.CharField(required=False, widget=forms.TextInput({"autocomplete": "off"}))
    category = forms.ChoiceField(
        required=False, error_messages={"invalid_choice": "That category was deleted. Choose another."}
    )
    scope = forms.ChoiceField(
        required=False, error_messages={"invalid_choice": "That project was removed. Choose another scope."}
    )
    version = forms.IntegerField(required=False, min_value=1, widget=forms.HiddenInput)
    replace = NoteAtVersionField(required=False)

    def __init__(self, data: Any = None, *, proposal: Proposal, places: Places) -> None:
        initial = {
            "text": proposal.text,
            "title": proposal.title,
            "use_when": proposal.use_when,
            "category": proposal.category_id,
            "scope": NEW_PROJECT if proposal.project_path else proposal.project_id,
            "version": proposal.note.version if proposal.note else None,
        }
        super().__init__(data, initial=initial, auto_id=f"proposal-{proposal.pk}-%s")
        self.categories = places.categories
        self.projects = dict(places.projects)
        scopes = [("", "Global"), *project_choices(self.projects.values())]
        # Without these, the list would fall back to Global, and widen the note's scope unasked.
        if proposal.project_path:
            scopes.append((NEW_PROJECT, f"New project: {proposal.project_path}"))
        elif proposal.project and proposal.project.removed_at:
            self.projects[str(proposal.project_id)] = proposal.project
            scopes.append((str(proposal.project_id), f"{proposal.project.name} (removed)"))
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
        values, edits = self.cleaned_data, Edits()
        if "text" in self.data:
            edits["text"] = values["text"]
        if "title" in self.data:
            edits["title"] = values["title"]
        if "use_when" in self.data:
            edits["use_when"] = values["use_when"]
        if "category" in self.data:
            edits["category"] = self.categories.get(values["category"])
        # A replaced note moves only if the user has picked a scope.
        stays = values["replace"] and values["scope"] == str(self.initial["scope"] or "")
        if "scope" in self.data and values["scope"] != NEW_PROJECT and not stays:
            edits["project"] = self.projects.get(values["scope"])
        return edits


def read_selection(data: QueryDict) -> tuple[bool, set[UUID]]:
    """Whether to allow, and which proposals."""
    try:
        ids = {UUID(value) for value in data.getlist("selected")}
    except ValueError:
        ids = set()
    if not ids or data.get("decision") not in ("allow", "deny"):
        raise Refusal(Code.INVALID, "Select some proposals, then choose Allow or Deny.")
    return data["decision"] == "allow", ids

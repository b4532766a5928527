"""The part of the editor and of the approval prompt in which a check is written and tried."""

from typing import Any

from django import forms
from django.http import HttpResponse
from django.shortcuts import render

from memoryapp import limits
from memoryapp.checks.trial import try_check
from memoryapp.errors import Refusal
from memoryapp.formats.check_wording import CHECK_FIELDS, quoted_commands
from memoryapp.formats.command_patterns import EXCEPT
from memoryapp.models import OnMatch, Project
from memoryapp.text import storable
from memoryapp.web.access import PageRequest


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


class CheckForm(forms.Form):
    commands = CommandsField(placeholder="such as git commit")
    run_first = CommandsField(placeholder="optional")
    on_match = forms.ChoiceField(
        required=False, choices=[(value, value) for value in OnMatch.values], initial=OnMatch.REMIND
    )

    def clean_on_match(self) -> str:
        return self.cleaned_data["on_match"] or OnMatch.REMIND.value

    @property
    def has_check(self) -> bool:
        return bool(self["commands"].value() or self["run_first"].value())


def show_trial(request: PageRequest, form: CheckForm, project: Project | None) -> HttpResponse:
    """For a form that has been cleaned. Faults in its other fields don't matter here."""
    values = form.cleaned_data
    check = {name: values[name] for name in CHECK_FIELDS if name in values}
    typed = {each.removeprefix(EXCEPT) for each in (*check["commands"], *check["run_first"])}
    quoted = quoted_commands(values.get("text", "")[: limits.TEXT_LENGTH])
    context: dict[str, Any] = {"suggestions": [each for each in quoted if each not in typed]}
    try:
        if typed:
            context["trial"] = try_check(memory=request.memory, project=project, **check)
    except Refusal as refusal:
        context["fault"] = refusal.message
    return render(request, "checks/_trial.html", context)

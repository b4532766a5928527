import re
from typing import Any

from django import forms

from memoryapp.memory.preferences import RANGES
from memoryapp.models import Saves


class WholeNumberField(forms.IntegerField):
    def __init__(self, allowed: range) -> None:
        fault = f"Enter a whole number from {allowed[0]:,} to {allowed[-1]:,}."
        messages = dict.fromkeys(["required", "invalid", "min_value", "max_value"], fault)
        super().__init__(min_value=allowed[0], max_value=allowed[-1], error_messages=messages)

    def to_python(self, value: Any) -> int | None:
        # The pages write 8,000, so people will too.
        return super().to_python(re.sub(r",(?=\d{3}\b)", "", value))


class SettingsForm(forms.Form):
    """Only the settings that a request names are read, so one control never overwrites another."""

    enabled = forms.BooleanField(label="Memory", required=False)
    saves = forms.ChoiceField(label="Agent saves", choices=Saves.choices)
    learning_enabled = forms.BooleanField(label="Learning from finished chats", required=False)
    profile = forms.BooleanField(label="Keeping a profile", required=False)
    keep_figures_out = forms.BooleanField(label="Keeping figures and definitions out", required=False)
    index_enabled = forms.BooleanField(label="The index", required=False)
    recall_limit = WholeNumberField(RANGES["recall_limit"])
    budget = WholeNumberField(RANGES["budget"])
    retention_days = WholeNumberField(RANGES["retention_days"])
    time_zone = forms.CharField(required=False)

    def full_clean(self) -> None:
        self.fields = {name: field for name, field in self.fields.items() if name in self.data}
        super().full_clean()

    @property
    def confirmation(self) -> str:
        switches = [
            f"{self.fields[name].label} is {'on' if value else 'off'}."
            for name, value in self.cleaned_data.items()
            if isinstance(value, bool)
        ]
        return " ".join(switches) or "Saved."

from django import forms

from memoryapp.memory.preferences import RANGES
from memoryapp.models import Saves


def _whole_number(name: str) -> forms.IntegerField:
    lowest, highest = RANGES[name][0], RANGES[name][-1]
    fault = f"Enter a whole number from {lowest:,} to {highest:,}."
    messages = dict.fromkeys(["required", "invalid", "min_value", "max_value"], fault)
    return forms.IntegerField(min_value=lowest, max_value=highest, error_messages=messages)


class SettingsForm(forms.Form):
    """Only the settings that a request names are read, so one control never overwrites another."""

    enabled = forms.BooleanField(label="Memory", required=False)
    saves = forms.ChoiceField(label="Agent saves", choices=Saves.choices)
    learning_enabled = forms.BooleanField(label="Learning from finished chats", required=False)
    profile = forms.BooleanField(label="Keeping a profile", required=False)
    keep_figures_out = forms.BooleanField(label="Keeping figures and definitions out", required=False)
    recall_limit = _whole_number("recall_limit")
    budget = _whole_number("budget")
    retention_days = _whole_number("retention_days")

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

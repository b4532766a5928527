from typing import Any

from django import forms

from memoryapp.models import Project
from memoryapp.web.memory.forms import TextField, switch


class LinesField(TextField):
    def to_python(self, value: Any) -> list[str]:  # type: ignore[override]
        return super().to_python(value).splitlines()

    def prepare_value(self, value: Any) -> Any:
        return "\n".join(value) if isinstance(value, list) else value


class ProjectOptionsForm(forms.Form):
    """What the dialog holds beside the name and the folder."""

    remote = TextField(
        label="Git remote (optional)",
        placeholder="For example: github.com/acme/shop",
        help_text="Every clone of it gets these notes. Left empty, it is read from the folder.",
    )
    other_paths = LinesField(label="Other folders (optional)", placeholder="One on each line", rows=2)
    includes_nested = switch(label="Include separate repositories below its folders")
    recording = switch(
        label="Record agents’ sessions",
        help_text="When off, agents still get and save notes here, and nothing that they say is kept.",
    )

    def __init__(self, data: Any, *, project: Project) -> None:
        initial = {name: getattr(project, name) for name in self.base_fields}
        super().__init__(data, initial=initial)

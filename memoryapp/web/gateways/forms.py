from functools import partial
from typing import Any

from django import forms

from memoryapp.models import Api, Gateway
from memoryapp.web.model_setup.forms import PLAIN_TEXT, ServerFields
from memoryapp.web.scopes import project_label


class GatewayForm(ServerFields):
    name = forms.CharField(
        widget=forms.TextInput({**PLAIN_TEXT, "autofocus": True}),
        help_text="It becomes part of the gateway's address.",
    )
    adds_memory = forms.BooleanField(
        label="Add memory",
        required=False,
        help_text="Recalls your notes into Chat Completions requests. Sessions with hooks have them already.",
    )

    def __init__(self, data: Any, gateway: Gateway) -> None:
        shown = ("name", "url", "window", "adds_memory", "project_id")
        super().__init__(data, initial={name.removesuffix("_id"): getattr(gateway, name) for name in shown})
        projects = gateway.memory.projects.current()
        self.fields["project"] = forms.ModelChoiceField(
            projects,
            required=False,
            empty_label="No project",
            help_text="Its conversations belong to this project, and get its notes.",
        )
        self.fields["project"].label_from_instance = partial(project_label, among=projects)  # type: ignore[attr-defined]
        self.fields["url"].label = "Provider's address"
        self.fields["url"].widget.attrs["placeholder"] = "http://127.0.0.1:8000/v1"
        self.fields["window"].help_text = "Optional. With it, the inspector shows how full the context is."
        if gateway.api == Api.ANTHROPIC:
            del self.fields["adds_memory"]
        self.describe_key(
            is_stored=bool(gateway.sealed_key),
            otherwise="Optional. Without one, each client sends its own key or login, which is never stored.",
        )

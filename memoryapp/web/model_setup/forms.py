"""The forms parse; the rules and their messages are in the chat package."""

from typing import Any

from django import forms

from memoryapp.models import Api, ModelConnection
from memoryapp.models.providers import MODEL_NAME_LENGTH
from memoryapp.providers.servers import PRESETS

PLAIN_TEXT = {"autocomplete": "off", "autocapitalize": "none", "spellcheck": "false"}


class ServerFields(forms.Form):
    """What a model's form and a gateway's share."""

    url = forms.CharField(label="Address", widget=forms.TextInput(PLAIN_TEXT))
    # A key that was just typed survives a refusal. A stored one never reaches the form.
    key = forms.CharField(
        label="API key",
        required=False,
        widget=forms.PasswordInput({"autocomplete": "new-password"}, render_value=True),
    )
    forget_key = forms.BooleanField(label="Remove the stored key", required=False)
    window = forms.IntegerField(label="Context window, in tokens", required=False)

    def describe_key(self, *, is_stored: bool, otherwise: str) -> None:
        stored = "A key is stored. Leave this empty to keep it."
        self.fields["key"].help_text = stored if is_stored else otherwise
        if not is_stored:
            del self.fields["forget_key"]


class ModelForm(ServerFields):
    # The server's models, a line each. They go round with the form, so that a refused Save keeps the list.
    offered = ""

    model = forms.CharField(
        required=False,
        max_length=MODEL_NAME_LENGTH,
        widget=forms.TextInput(PLAIN_TEXT),
        help_text="Type its name, or choose Test connection to pick from the server's list.",
    )
    supports_tools = forms.BooleanField(
        label="It can call tools",
        required=False,
        help_text="Without tools, it saves a note only when you say “Remember that…”.",
    )
    learns = forms.BooleanField(
        label="Use it to learn from finished chats",
        required=False,
        help_text="Leave this off for a very small model, which would propose poor notes.",
    )

    def __init__(self, data: Any, row: ModelConnection) -> None:
        shown = ("url", "model", "window", "supports_tools", "learns")
        super().__init__(data, initial={name: getattr(row, name) for name in shown})
        window = self.fields["window"]
        if row.api == Api.LOCAL:
            window.help_text = "A larger window needs more of this computer's memory."
            window.widget.attrs["placeholder"] = row.discovered_window
            for name in ("url", "key", "forget_key", "model"):
                del self.fields[name]
            return
        window.help_text = "Leave this empty to use the size that the server reports, if any."
        self.fields["url"].widget.attrs["placeholder"] = "http://127.0.0.1:8000/v1"
        needs_key = PRESETS.get(row.preset, PRESETS["other"]).needs_key
        kept = "It is stored encrypted, and never shown again."
        self.describe_key(
            is_stored=bool(row.sealed_key), otherwise=kept if needs_key else f"Optional. {kept}"
        )
        if data is None:
            first = "url" if not row.url else "key" if needs_key and not row.sealed_key else "model"
            self.fields[first].widget.attrs["autofocus"] = True

    def offer(self, names: list[str]) -> None:
        """Turn the model field into a list of the server's models, keeping what was typed."""
        self.offered = "\n".join(names)
        typed = self.cleaned_data.get("model")
        if typed and typed not in names:
            names = [typed, *names]
        prompt = [("", "Choose a model")] if len(names) > 1 else []
        self.fields["model"].widget = forms.Select(choices=prompt + [(name, name) for name in names])
        self["model"].help_text = ""

    def untick_tools(self) -> None:
        self.data = {name: value for name, value in self.data.items() if name != "supports_tools"}


class LocalModelForm(forms.Form):
    model = forms.CharField(
        label="Hugging Face name, or path of a GGUF file",
        required=False,
        widget=forms.TextInput({**PLAIN_TEXT, "autofocus": True, "placeholder": "Qwen/Qwen3-8B-GGUF"}),
        help_text="owner/model takes the Q4_K_M build if there is one; owner/model/file.gguf is that file.",
    )

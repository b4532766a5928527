from typing import Any

from django import forms

from memoryapp import limits
from memoryapp.clients.table import all_clients
from memoryapp.models import Agent, Role

ROLES = {
    Role.MAIN: "Main agent: reads, and proposes changes",
    Role.SUBAGENT: "Sub-agent: only reads",
    Role.TEAMMATE: "Teammate: only reads",
    Role.SCHEDULED: "Scheduled run: only reads",
    Role.OWNER: "Owner: your own script, with all your rights",
}


class AgentForm(forms.Form):
    name = forms.CharField(
        max_length=limits.AGENT_NAME_LENGTH,
        help_text="Its proposals and notes carry this name.",
        error_messages={"required": "Give the connection a name."},
        widget=forms.TextInput({"autofocus": True, "autocomplete": "off", "placeholder": "Work laptop"}),
    )
    role = forms.ChoiceField(choices=ROLES, initial=Role.MAIN)


class NewAgentForm(AgentForm):
    client = forms.ChoiceField(
        required=False,
        choices={"": "A script, or another client"}
        | {key: client.name for key, client in all_clients().items()},
    )
    field_order = ["name", "client", "role"]

    def clean(self) -> None:
        if self.cleaned_data.get("role") == Role.OWNER and self.cleaned_data.get("client"):
            self.add_error(
                "role", "With an owner token an agent could approve its own saves. Choose Main agent."
            )


class EditAgentForm(AgentForm):
    def __init__(self, data: Any, *, agent: Agent) -> None:
        super().__init__(data, initial={"name": agent.name, "role": agent.role})
        roles = {role: label for role, label in ROLES.items() if (role == Role.OWNER) == agent.is_owner}
        self.fields["role"] = forms.ChoiceField(choices=roles)

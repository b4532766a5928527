"""What the user decides about each agent."""

from typing import TypedDict, Unpack

from memoryapp import limits
from memoryapp.errors import Code, Refusal
from memoryapp.memory.locking import locked
from memoryapp.memory.setting_changes import note_setting_change, setting_in_words
from memoryapp.memory.validation import clean_choice, required_line
from memoryapp.models import Agent, Role


class AgentChanges(TypedDict, total=False):
    name: str
    role: str
    always_allow: bool
    learn_from_chats: bool
    ask_in_client: bool
    status_line: bool
    may_search_conversations: bool


_LABELS = {
    "name": "Name",
    "role": "Role",
    "always_allow": "Always allow saves",
    "learn_from_chats": "Learn from its chats",
    "ask_in_client": "Ask in the client",
    "status_line": "Show a status line",
    "may_search_conversations": "Search conversations",
}


def edit_agent(*, agent: Agent, **changes: Unpack[AgentChanges]) -> Agent:
    """Change the given fields alone."""
    if "name" in changes:
        changes["name"] = required_line(changes["name"], limits.AGENT_NAME_LENGTH, field="name")
    with locked(agent.memory):
        agent.refresh_from_db()
        if agent.revoked_at:
            raise Refusal(Code.CONFLICT, "This connection was revoked. Make a new one.")
        if agent.is_builtin and changes.keys() != {"always_allow"}:
            raise Refusal(Code.FORBIDDEN, "Only the built-in chat's standing permission can be changed here.")
        role = clean_choice(changes.get("role", agent.role), Role, field="role")
        if (role == Role.OWNER) != agent.is_owner:
            message = "An agent's token can't become an owner's, or the reverse. Make a new connection."
            raise Refusal(Code.FORBIDDEN, message, field="role")
        before = {name: setting_in_words(getattr(agent, name)) for name in _LABELS}
        for name, value in changes.items():
            setattr(agent, name, value)
        # The permission ends with the role, and does not come back with it unseen.
        agent.always_allow = agent.always_allow and not agent.only_reads
        agent.ask_in_client = agent.ask_in_client and agent.role == Role.MAIN
        agent.save(update_fields=[*changes, "always_allow", "ask_in_client"])
        for name, was in before.items():
            if (now := setting_in_words(getattr(agent, name))) != was:
                note_setting_change(agent.memory, f"{agent.name}, {_LABELS[name]}: {was} → {now}")
    return agent


def note_sees_commands(*, agent_id: str) -> None:
    Agent.objects.filter(pk=agent_id).update(sees_commands=True)

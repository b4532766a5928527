"""Bearer tokens. Operations are the owner's unless they ask for `any_token`."""

from uuid import UUID

from django.http import HttpRequest
from ninja.security import HttpBearer

from memoryapp.accounts.tokens import authenticate
from memoryapp.clients.program import PRIVATE_HEADER, asks_for_privacy
from memoryapp.errors import Code, Refusal
from memoryapp.memory.agents.guards import private_chat
from memoryapp.memory.changes import Actor
from memoryapp.models import Agent, Memory


class ApiRequest(HttpRequest):
    agent: Agent
    memory: Memory


class AnyToken(HttpBearer):
    def authenticate(self, request: ApiRequest, token: str) -> Agent:  # type: ignore[override]
        request.agent = authenticate(token)
        request.memory = request.agent.memory
        if asks_for_privacy(request.headers.get(PRIVATE_HEADER, "")):
            raise private_chat()
        return request.agent


class OwnerToken(AnyToken):
    def authenticate(self, request: ApiRequest, token: str) -> Agent:  # type: ignore[override]
        agent = super().authenticate(request, token)
        require_owner(request)
        return agent


any_token = AnyToken()
owner_token = OwnerToken()


def hides_wording(request: ApiRequest, note_id: UUID | None) -> bool:
    """An agent gets no note's words while Memory is off, nor those of a note that it could not find."""
    if request.agent.is_owner:
        return False
    memory = request.memory
    return not memory.enabled or bool(note_id and not memory.notes.searchable().filter(pk=note_id).exists())


def require_owner(request: ApiRequest) -> None:
    if not request.agent.is_owner:
        raise Refusal(Code.FORBIDDEN, "Only the user may do this, on the Memory page or with an owner token.")


def actor_of(request: ApiRequest, *, allow_secrets: bool = False) -> Actor:
    return Actor(agent=request.agent, allow_secrets=allow_secrets, to_confirm='send "allow_secrets": true')

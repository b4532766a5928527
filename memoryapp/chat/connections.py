"""Which model a tenant's chats use."""

from dataclasses import dataclass

from memoryapp.llm.anthropic_messages import AnthropicClient
from memoryapp.llm.client import ModelClient
from memoryapp.llm.endpoint import Endpoint
from memoryapp.llm.openai_chat import OpenAIClient
from memoryapp.models import Memory
from memoryapp.models.providers import Api


@dataclass(frozen=True)
class ActiveModel:
    client: ModelClient
    name: str
    # None where neither the server nor the user has said.
    window: int | None
    supports_tools: bool
    # False for a model too weak to be trusted with automatic learning.
    learns: bool


def active_model(memory: Memory) -> ActiveModel | None:
    """Contacts nothing, so it is safe in any view."""
    row = memory.tenant.model_connections.filter(is_active=True).first()
    if row is None:
        return None
    endpoint = Endpoint(row.api, row.url)
    client = (AnthropicClient if row.api == Api.ANTHROPIC else OpenAIClient)(endpoint, row.model)
    return ActiveModel(client, row.model, row.window or row.discovered_window, row.supports_tools, row.learns)

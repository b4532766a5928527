"""Who is calling, and which of their gateways."""

from dataclasses import dataclass

from memoryapp.accounts.tokens import PREFIX, authenticate
from memoryapp.api.plain_asgi import Headers
from memoryapp.errors import Code, Refusal
from memoryapp.llm.endpoint import Endpoint
from memoryapp.models import Agent, Gateway
from memoryapp.providers.servers import PRESETS, require_allowed
from memoryapp.sealing import unseal

# OpenAI's API host takes only keys. Codex sends a ChatGPT login here, and marks it with this header.
CHATGPT_URL, CHATGPT_HEADER = "https://chatgpt.com/backend-api/codex", "chatgpt-account-id"


@dataclass(frozen=True)
class Access:
    agent: Agent
    gateway: Gateway
    upstream: Endpoint


def token_in(headers: Headers) -> str:
    """From our own header, or from wherever the client puts an API key."""
    offered = (headers.token, headers.get("x-api-key", ""))
    return next((token for token in offered if token.startswith(PREFIX)), "")


def admit(token: str, gateway_name: str, *, chatgpt_login: bool = False) -> Access:
    """Every call asks the database, so a revoked token or a changed gateway takes effect at once."""
    agent = authenticate(token)
    gateway = agent.memory.gateways.filter(name=gateway_name).first()
    if gateway is None:
        message = f"You have no gateway called '{gateway_name}'. Add it under Agents, Gateways."
        raise Refusal(Code.NOT_FOUND, message)
    url = gateway.url
    if chatgpt_login and url == PRESETS["openai"].url and not gateway.sealed_key:
        url = CHATGPT_URL
    return Access(agent, gateway, Endpoint(gateway.api, require_allowed(url), unseal(gateway.sealed_key)))

"""Who is calling, and which of their gateways."""

import time
from dataclasses import dataclass

from django.db import connection

from memoryapp.accounts.people import open_memories
from memoryapp.accounts.tokens import LAST_SEEN_STEP, PREFIX, authenticate, digest
from memoryapp.api.plain_asgi import Headers
from memoryapp.chat.setup.providers import require_allowed
from memoryapp.errors import Code, Refusal
from memoryapp.llm.endpoint import Endpoint
from memoryapp.models import Agent, Gateway
from memoryapp.sealing import unseal


@dataclass(frozen=True)
class Access:
    agent: Agent
    gateway: Gateway
    upstream: Endpoint


class _Admission:
    """A look-up, and one compiled query that tells whether it would give the same again.

    Building the look-up's queries anew costs more than passing the whole call on.
    """

    def __init__(self, access: Access) -> None:
        self.access = access
        agent = access.agent
        # Any change to a gateway or a setting raises the memory's revision.
        unchanged = open_memories().filter(
            pk=agent.memory_id, revision=agent.memory.revision, agents=agent, agents__revoked_at=None
        )
        self._query = unchanged.values("pk").query.sql_with_params()
        # A full look-up is what keeps the agent's "last seen" fresh.
        self._expires = time.monotonic() + LAST_SEEN_STEP.total_seconds()

    def still_holds(self) -> bool:
        if time.monotonic() > self._expires:
            return False
        with connection.cursor() as cursor:
            cursor.execute(*self._query)
            return bool(cursor.fetchall())


_MOST_REMEMBERED = 1_000
_admitted: dict[tuple[str, str], _Admission] = {}


def token_in(headers: Headers) -> str:
    """From our own header, or from wherever the client puts an API key."""
    offered = (headers.token, headers.get("x-api-key", ""))
    return next((token for token in offered if token.startswith(PREFIX)), "")


def admit(token: str, gateway_name: str) -> Access:
    """Every call asks the database, so a revoked token or a changed gateway takes effect at once."""
    key = (digest(token), gateway_name)
    known = _admitted.get(key)
    if known is None or not known.still_holds():
        if len(_admitted) >= _MOST_REMEMBERED:
            _admitted.clear()
        _admitted.pop(key, None)
        known = _admitted[key] = _Admission(_look_up(token, gateway_name))
    require_allowed(known.access.upstream.url)
    return known.access


def _look_up(token: str, gateway_name: str) -> Access:
    agent = authenticate(token)
    gateway = agent.memory.gateways.filter(name=gateway_name).first()
    if gateway is None:
        message = f"You have no gateway called '{gateway_name}'. Add it under Agents, Gateways."
        raise Refusal(Code.NOT_FOUND, message)
    return Access(agent, gateway, Endpoint(gateway.api, gateway.url, unseal(gateway.sealed_key)))

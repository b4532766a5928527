"""Which model a tenant's chats use, and what calls to it teach us about it."""

import threading
import time
from collections.abc import Generator
from contextlib import closing, suppress
from dataclasses import dataclass

from django.conf import settings

from memoryapp.accounts.tenants import locked_tenant
from memoryapp.errors import Code, Refusal
from memoryapp.formats.wire.passes import LOCAL, served, service_at
from memoryapp.llm.adapting import ServerClient
from memoryapp.llm.client import ModelClient, Request
from memoryapp.llm.endpoint import Endpoint
from memoryapp.llm.local.metadata import local_traits
from memoryapp.llm.local.runtime import LocalClient, why_unavailable
from memoryapp.llm.local.sources import DEFAULT_WINDOW, catalogue_entry, source_named, title_of
from memoryapp.llm.types import ErrorKind, Event, ModelError, Reply, Traits
from memoryapp.models import Api, Memory, ModelConnection
from memoryapp.models.transactions import write_transaction
from memoryapp.providers.fixed_model import fixed_connection
from memoryapp.providers.servers import HUB_URL, WINDOW_TOKENS, require_allowed
from memoryapp.sealing import unseal

# The (url, model) pairs whose window this process has asked about since they first answered.
_asked: set[tuple[str, str]] = set()
# A window that the model list gives seldom changes. This has the time at which each is next asked for.
_listed_until: dict[tuple[str, str], float] = {}
_LISTED_SECONDS = 600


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
    """Contacts nothing, so it is safe in any view. What is wrong with the model shows when it is called."""
    row = active_connection(memory)
    if row is None:
        return None
    return ActiveModel(ConnectionClient(row), name_of(row), window_of(row), row.supports_tools, row.learns)


def active_connection(memory: Memory) -> ModelConnection | None:
    fixed = fixed_connection()
    if fixed is None:
        return ModelConnection.objects.filter(tenant_id=memory.tenant_id, is_active=True).first()
    if fixed.api == Api.LOCAL:
        describe_local(fixed)
    return fixed


def activate(row: ModelConnection) -> None:
    with locked_tenant(row.tenant):
        ModelConnection.objects.filter(tenant_id=row.tenant_id).update(is_active=False)
        ModelConnection.objects.filter(pk=row.pk).update(is_active=True)


def name_of(row: ModelConnection) -> str:
    return title_of(row.model) if row.api == Api.LOCAL else row.model


def window_of(row: ModelConnection) -> int | None:
    return row.window or row.discovered_window


def describe_local(row: ModelConnection) -> None:
    """Fill in what the model's file says. One that is too small for tools is too small to learn unasked."""
    traits = local_traits(source_named(row.model))
    row.discovered_window = traits.window
    row.supports_tools = row.learns = bool(traits.supports_tools)


def endpoint_of(row: ModelConnection) -> Endpoint:
    url = row.url if row is fixed_connection() else require_allowed(row.url)
    return Endpoint(row.api, url, unseal(row.sealed_key), row.preset)


def require_local_allowed(name: str) -> None:
    """A team's server opens no path, and runs no file but those of the catalogue."""
    if why := why_unavailable():
        raise Refusal(Code.UNAVAILABLE, why, field="model")
    if settings.TEAM_MODE and not catalogue_entry(name):
        raise Refusal(Code.FORBIDDEN, "In team mode, choose one of the listed models.", field="model")
    require_allowed(HUB_URL)


def client_for(row: ModelConnection) -> ModelClient:
    if row.api != Api.LOCAL:
        return ServerClient(endpoint_of(row), row.model)
    if row is not fixed_connection():
        require_local_allowed(row.model)
    return LocalClient(row.model, window_of(row) or DEFAULT_WINDOW)


@dataclass(frozen=True)
class ConnectionClient(ModelClient):
    """Checks the operator's rules at each call, and asks for the window once the model has answered."""

    row: ModelConnection

    def send(self, request: Request) -> Generator[Event, None, None]:
        try:
            client = client_for(self.row)
        except Refusal as refusal:
            raise ModelError(ErrorKind.NOT_ALLOWED, refusal.message) from None
        with closing(client.send(request)) as events:
            for event in events:
                if isinstance(event, Reply) and (self.row.url, self.row.model) not in _asked:
                    _asked.add((self.row.url, self.row.model))
                    discover_traits(self.row)
                if isinstance(event, Reply) and service_at(self.row.preset or self.row.api):
                    event.usage = served(event.usage, LOCAL)
                yield event


def discover_traits(row: ModelConnection) -> None:
    if row.api != Api.LOCAL and not row.window:
        from memoryapp.llm.discovery import discover

        _keep(row, discover(endpoint_of(row), row.model))


def refresh_window(memory: Memory, cancel: threading.Event | None = None) -> None:
    """Call this before sizing a request: a server on this computer can change the window at any load."""
    row = active_connection(memory)
    if row is None or row.api == Api.LOCAL or row.window:
        return
    if time.monotonic() < _listed_until.get((row.url, row.model), 0):
        return
    from memoryapp.llm.discovery import listed_traits, loaded_traits

    with suppress(Refusal):
        endpoint = endpoint_of(row)
        traits = loaded_traits(endpoint, row.model, load=True, cancel=cancel)
        if traits is None:
            _listed_until[row.url, row.model] = time.monotonic() + _LISTED_SECONDS
            traits = listed_traits(endpoint, row.model)
        elif not traits.window:
            # It is not loaded yet, so the answer is the time to ask.
            _asked.discard((row.url, row.model))
        _keep(row, Traits(traits.window))


def learn_from(memory: Memory, error: ModelError) -> None:
    """Keep what a refusal revealed: that the model takes no tools, or how large its window really is."""
    if row := active_connection(memory):
        _keep(row, Traits(error.window, False if error.kind == ErrorKind.NO_TOOLS else None))


def _keep(row: ModelConnection, traits: Traits) -> None:
    learned: dict[str, int | bool] = {}
    if traits.window and traits.window in WINDOW_TOKENS and traits.window != row.discovered_window:
        learned["discovered_window"] = traits.window
    if traits.supports_tools is False:
        learned["supports_tools"] = False
    for name, value in learned.items():
        setattr(row, name, value)
    if learned and row is not fixed_connection():
        with write_transaction():
            ModelConnection.objects.filter(pk=row.pk, url=row.url, model=row.model).update(**learned)

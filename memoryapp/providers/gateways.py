"""Adding, changing and removing a memory's gateways. The calls through them are in api/gateway."""

import re

from memoryapp.errors import Code, Refusal
from memoryapp.memory.locking import locked, touch
from memoryapp.models import Gateway, Project
from memoryapp.models.gateways import NAME_LENGTH
from memoryapp.providers.servers import clean_url, clean_window, key_to_store, require_allowed

MOST_GATEWAYS = 20
_NAME = re.compile(rf"[a-z0-9][a-z0-9-]{{0,{NAME_LENGTH - 1}}}")


def save_gateway(
    *,
    gateway: Gateway,
    name: str,
    url: str,
    key: str = "",
    forget_key: bool = False,
    adds_memory: bool = False,
    project: Project | None = None,
    window: int | None = None,
) -> Gateway:
    """`gateway` is a stored one, or a new one that has only its memory and its API."""
    memory, name = gateway.memory, name.strip().lower()
    if not _NAME.fullmatch(name):
        message = (
            f"The name goes in an address. Use up to {NAME_LENGTH} letters (a to z), digits and hyphens."
        )
        raise Refusal(Code.INVALID, message, field="name")
    if project and project.memory_id != memory.pk:
        raise Refusal(Code.NOT_FOUND, "There is no such project.", field="project")
    url, window = require_allowed(clean_url(url, api=gateway.api)), clean_window(window)
    sealed = key_to_store(
        key=key, url=url, stored=gateway.sealed_key, stored_url=gateway.url, forget=forget_key
    )
    with locked(memory):
        others = list(memory.gateways.exclude(pk=gateway.pk).values_list("name", flat=True))
        if name in others:
            raise Refusal(
                Code.DUPLICATE, f"You have a gateway called {name}. Choose another name.", field="name"
            )
        if len(others) >= MOST_GATEWAYS:
            raise Refusal(
                Code.LIMIT_REACHED, f"There can be at most {MOST_GATEWAYS} gateways. Remove one first."
            )
        gateway.name, gateway.url, gateway.sealed_key = name, url, sealed
        gateway.adds_memory, gateway.project, gateway.window = adds_memory, project, window
        gateway.save()
        touch(memory)
    return gateway


def remove_gateway(*, gateway: Gateway) -> None:
    """What it recorded stays."""
    with locked(gateway.memory):
        gateway.delete()
        touch(gateway.memory)

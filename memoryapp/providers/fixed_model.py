"""The model that the MEMORYAPP_MODEL variables set. It takes the place of every tenant's own choice."""

import functools
from dataclasses import dataclass
from typing import Any

from django.conf import settings
from django.core.checks import CheckMessage, Error

from memoryapp.errors import Code, Refusal
from memoryapp.llm.local.sources import TINY, source_named
from memoryapp.llm.types import ModelError
from memoryapp.models import Api, ModelConnection
from memoryapp.providers.servers import PRESETS, clean_key, clean_url, clean_window
from memoryapp.sealing import seal

_VARIABLES = {"url": "MEMORYAPP_MODEL_URL", "key": "MEMORYAPP_MODEL_KEY", "window": "MEMORYAPP_MODEL_WINDOW"}


@dataclass(frozen=True)
class _Variables:
    api: str
    url: str
    key: str
    model: str
    window: str


def fixed_connection() -> ModelConnection | None:
    """A row that is never saved. There is one a process, so what is learned about the model stays with it."""
    given = (
        settings.MODEL_API,
        settings.MODEL_URL,
        settings.MODEL_KEY,
        settings.MODEL,
        settings.MODEL_WINDOW,
    )
    return _connection(_Variables(*map(str.strip, given))) if any(given) else None


@functools.lru_cache(maxsize=1)
def _connection(given: _Variables) -> ModelConnection:
    api = given.api.lower() or (Api.OPENAI if given.url else "")
    if api not in Api.values:
        raise Refusal(Code.INVALID, "Set MEMORYAPP_MODEL_API to openai, anthropic or local.")
    if not given.model and api != Api.LOCAL:
        raise Refusal(Code.INVALID, "Set MEMORYAPP_MODEL to the model's name on its server.")
    row = ModelConnection(api=api, model=given.model or TINY.name, is_active=True)
    try:
        if given.window:
            row.window = clean_window(int(given.window) if given.window.isdecimal() else 0)
        if api == Api.LOCAL:
            row.model = source_named(row.model).name
        else:
            row.url = clean_url(given.url or PRESETS[api].url, api=api)
            row.sealed_key = seal(clean_key(given.key))
    except Refusal as refusal:
        raise Refusal(Code.INVALID, f"{_VARIABLES[str(refusal.field)]}: {refusal.message}") from None
    except ModelError as error:
        raise Refusal(Code.INVALID, f"MEMORYAPP_MODEL: {error.message}") from None
    return row


def check_model_settings(app_configs: Any, **kwargs: Any) -> list[CheckMessage]:
    problems: list[CheckMessage] = [
        Error(
            f"MEMORYAPP_MODEL_HOSTS holds {entry!r}, which is not a host.",
            hint="List each as host or host:port, without a scheme, a path or a wildcard.",
            id="memoryapp.E021",
        )
        for entry in settings.MODEL_HOSTS
        if "/" in entry or "*" in entry
    ]
    try:
        fixed_connection()
    except Refusal as refusal:
        hint = "Or unset the MEMORYAPP_MODEL variables, and choose a model on the Models page."
        problems.append(Error(refusal.message, hint=hint, id="memoryapp.E020"))
    return problems

"""Adding, testing, choosing and removing a tenant's models."""

import threading
from contextlib import suppress
from dataclasses import dataclass, field

from django.conf import settings

from memoryapp.accounts.tenants import is_admin, locked_tenant
from memoryapp.errors import Code, Refusal
from memoryapp.llm.local import runtime
from memoryapp.llm.local.sources import source_named
from memoryapp.llm.trial import ToolUse, try_model
from memoryapp.llm.types import ErrorKind, ModelError, ToolSpec, Traits
from memoryapp.memory.locking import touch
from memoryapp.memory.validation import required_line
from memoryapp.models import Api, Download, Memory, ModelConnection
from memoryapp.models.providers import MODEL_NAME_LENGTH
from memoryapp.models.transactions import write_transaction
from memoryapp.providers.connections import (
    activate,
    client_for,
    discover_traits,
    endpoint_of,
    require_local_allowed,
)
from memoryapp.providers.downloads import download_model
from memoryapp.providers.fixed_model import fixed_connection
from memoryapp.providers.servers import Preset, clean_url, clean_window, key_to_store, require_allowed
from memoryapp.tools.registry import tools_for

MOST_MODELS = 20
TEST_SECONDS = 30
_ABOUT_TOOLS = {
    ToolUse.WORKS: "It called a tool and took its result.",
    ToolUse.IGNORED: "It did not call the tool that it was asked to, so it may not save notes by itself.",
    ToolUse.REFUSED: "It can't call tools, so it saves a note only when you say “Remember that…”.",
}


@dataclass
class Trial:
    models: list[str] = field(default_factory=list)
    answered: bool = False
    tool_use: ToolUse = ToolUse.NOT_TRIED
    traits: Traits = field(default_factory=Traits)
    error: str = ""

    @property
    def about_tools(self) -> str:
        return _ABOUT_TOOLS.get(self.tool_use, "")


def may_set_models(memory: Memory) -> bool:
    return not settings.TEAM_MODE or is_admin(user=memory.user, tenant=memory.tenant)


def require_admin(memory: Memory) -> None:
    if not may_set_models(memory):
        raise Refusal(Code.FORBIDDEN, "Only an admin can set this team's models. Ask one of them.")


def new_server(*, memory: Memory, preset: Preset) -> ModelConnection:
    return ModelConnection(tenant=memory.tenant, api=preset.api, preset=preset.slug, url=preset.url)


def point_at(row: ModelConnection, *, url: str, model: str, key: str = "", forget_key: bool = False) -> None:
    """Set a row's server without saving it, which is enough to test it."""
    url = require_allowed(clean_url(url, api=row.api))
    row.sealed_key = key_to_store(
        key=key, url=url, stored=row.sealed_key, stored_url=row.url, forget=forget_key
    )
    if (url, model) != (row.url, row.model):
        row.discovered_window = None
    row.url, row.model = url, model


def save_model(
    *, memory: Memory, row: ModelConnection, window: int | None, supports_tools: bool, learns: bool
) -> None:
    """A new one is put to use. Its server need not be running."""
    require_admin(memory)
    row.model = required_line(row.model, MODEL_NAME_LENGTH, field="model")
    row.window, row.supports_tools, row.learns = clean_window(window), supports_tools, learns
    with locked_tenant(memory.tenant):
        if row._state.adding:
            _add(row)
            activate(row)
        else:
            edited = ("url", "sealed_key", "model", "window", "discovered_window", "supports_tools", "learns")
            ModelConnection.objects.filter(pk=row.pk).update(**{name: getattr(row, name) for name in edited})
    with suppress(Refusal):
        discover_traits(row)
    touch(memory)


def add_local_model(*, memory: Memory, name: str) -> ModelConnection:
    """Queue its download. It is put to use once it has loaded."""
    require_admin(memory)
    name = required_line(name, MODEL_NAME_LENGTH, field="model")
    require_local_allowed(name)
    try:
        source = source_named(name)
    except ModelError as error:
        raise Refusal(Code.INVALID, error.message, field="model") from None
    if not source.repo and not source.is_here:
        raise Refusal(Code.INVALID, f"There is no file at {source.path}. Check the path.", field="model")
    with locked_tenant(memory.tenant):
        row = memory.tenant.model_connections.filter(api=Api.LOCAL, model=source.name).first()
        if row and not hasattr(row, "download"):
            raise Refusal(Code.DUPLICATE, "That model is in your list already.", field="model")
        row = row or _add(ModelConnection(tenant=memory.tenant, api=Api.LOCAL, model=source.name))
        Download.objects.filter(connection=row, state=Download.State.FAILED).delete()
        download, is_new = Download.objects.get_or_create(connection=row)
        touch(memory)
    if is_new:
        download_model.enqueue(download.pk)
    return row


def use_model(*, memory: Memory, row: ModelConnection) -> None:
    require_admin(memory)
    if hasattr(row, "download"):
        raise Refusal(Code.CONFLICT, "That model is not ready. Wait for its download, or retry it.")
    activate(row)
    touch(memory)


def remove_model(*, memory: Memory, row: ModelConnection) -> None:
    """This cancels a download too. The downloaded file goes, unless someone else still uses it."""
    require_admin(memory)
    with write_transaction():
        row.delete()
        touch(memory)
    if row.api == Api.LOCAL and not ModelConnection.objects.filter(api=Api.LOCAL, model=row.model).exists():
        fixed = fixed_connection()
        if fixed is None or fixed.model != row.model:
            runtime.discard(source_named(row.model))


def try_connection(*, memory: Memory, row: ModelConnection) -> Trial:
    """List the server's models and, if one is named, have it call a tool. No note is sent."""
    from memoryapp.llm.discovery import discover, list_models

    require_admin(memory)
    result = Trial()
    endpoint = None if row.api == Api.LOCAL else endpoint_of(row)
    try:
        try:
            result.models = sorted(list_models(endpoint)) if endpoint else []
        except ModelError as error:
            # A server may answer calls though it has no list, or shows none to this key.
            if not row.model or error.kind in (ErrorKind.UNREACHABLE, ErrorKind.TIMEOUT):
                raise
        if row.model:
            result.tool_use = _try_model(row, tools_for(memory) if row.supports_tools else [])
            result.answered = True
            result.traits = discover(endpoint, row.model) if endpoint else Traits()
            # llama.cpp drops the tools without a word, where the model's template has no place for them.
            if result.tool_use == ToolUse.IGNORED and result.traits.supports_tools is False:
                result.tool_use = ToolUse.REFUSED
    except ModelError as error:
        result.error = error.message
    return result


def _try_model(row: ModelConnection, tools: list[ToolSpec]) -> ToolUse:
    heard, cancel = threading.Event(), threading.Event()

    def cancel_on_silence() -> None:
        while not cancel.is_set() and heard.wait(TEST_SECONDS):
            heard.clear()
        cancel.set()

    threading.Thread(target=cancel_on_silence, name="model-test", daemon=True).start()
    try:
        return try_model(client_for(row), tools, on_event=heard.set, cancel=cancel)
    except ModelError:
        if not cancel.is_set():
            raise
        message = (
            f"The model has not answered in {TEST_SECONDS} seconds. It may still be loading: test it again."
        )
        raise ModelError(ErrorKind.TIMEOUT, message) from None
    finally:
        cancel.set()
        heard.set()


def _add(row: ModelConnection) -> ModelConnection:
    if row.tenant.model_connections.count() >= MOST_MODELS:
        raise Refusal(Code.LIMIT_REACHED, f"There can be at most {MOST_MODELS} models. Remove one first.")
    row.save()
    return row

"""The whole app: hooks, MCP and the gateway ahead of Django, and background jobs for as long as it runs."""

import asyncio
import os
import threading
from contextlib import suppress
from importlib import import_module
from types import ModuleType
from typing import Any

from django.conf import settings
from django.core.asgi import get_asgi_application

from memoryapp.web.body_limit import with_body_limit

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "config.settings")
django_application = with_body_limit(get_asgi_application())

from memoryapp.api import short_cut  # noqa: E402 - needs the apps loaded
from memoryapp.background.supervisor import Place, Supervisor  # noqa: E402 - needs the apps loaded

# By first path segment. Each is imported on first use, as their libraries are slow to load.
MOUNTS = {
    "hooks": "memoryapp.api.hooks.asgi",
    "mcp": "memoryapp.api.mcp.asgi",
    "gateway": "memoryapp.api.gateway.asgi",
}
_mounted: dict[str, ModuleType] = {}
_answered = threading.Event()


async def application(scope: Any, receive: Any, send: Any) -> None:
    if scope["type"] == "lifespan":
        await _lifespan(receive, send)
    else:
        # At shutdown uvicorn cancels open streams, and would log each as a fault.
        with suppress(asyncio.CancelledError):
            await _route(scope, receive, send)
        _answered.set()


async def _route(scope: Any, receive: Any, send: Any) -> None:
    segment = scope["path"].removeprefix("/").partition("/")[0]
    if segment not in MOUNTS:
        handler = short_cut.application if short_cut.applies_to(scope) else django_application
        await handler(scope, receive, send)
        return
    if segment not in _mounted:
        _mounted[segment] = await asyncio.to_thread(import_module, MOUNTS[segment])
    await _mounted[segment].application(scope, receive, send)


async def _lifespan(receive: Any, send: Any) -> None:
    await receive()
    _answered.clear()
    supervisor = Supervisor(*(Place if settings.RUN_WORKER else [Place.WEB]))
    supervisor.start(after=_answered)
    await send({"type": "lifespan.startup.complete"})
    await receive()
    for module in _mounted.values():
        if hasattr(module, "shutdown"):
            await module.shutdown()
    await asyncio.to_thread(supervisor.stop)
    await send({"type": "lifespan.shutdown.complete"})

"""The whole app: hooks, MCP and the gateway ahead of Django, and background jobs for as long as it runs."""

import asyncio
import json
import os
from importlib import import_module
from types import ModuleType
from typing import Any

from django.conf import settings
from django.core.asgi import get_asgi_application

from memoryapp.errors import Code
from memoryapp.faults import lost_home
from memoryapp.processes import join_home
from memoryapp.web.body_limit import with_body_limit

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "config.settings")
django_application = with_body_limit(get_asgi_application())

from memoryapp.api.plain_asgi import respond  # noqa: E402
from memoryapp.background.jobs import WEB_JOBS, WORKER_JOBS  # noqa: E402 - needs the apps loaded
from memoryapp.background.supervisor import Supervisor  # noqa: E402

# By first path segment. Each is imported on first use, as their libraries are slow to load.
MOUNTS = {
    "hooks": "memoryapp.api.hooks.asgi",
    "mcp": "memoryapp.api.mcp.asgi",
    "gateway": "memoryapp.api.gateway.asgi",
}
_mounted: dict[str, ModuleType] = {}


async def application(scope: Any, receive: Any, send: Any) -> None:
    if scope["type"] == "lifespan":
        await _lifespan(receive, send)
        return
    if cause := lost_home():
        # An open database would go on taking saves, into a file that no longer has a name.
        await respond(send, 503, json.dumps({"error": {"code": Code.UNAVAILABLE, "message": cause}}).encode())
        return
    segment = scope["path"].removeprefix("/").partition("/")[0]
    if segment not in MOUNTS:
        await django_application(scope, receive, send)
        return
    if segment not in _mounted:
        _mounted[segment] = await asyncio.to_thread(import_module, MOUNTS[segment])
    await _mounted[segment].application(scope, receive, send)


async def _lifespan(receive: Any, send: Any) -> None:
    await receive()
    join_home(settings.HOME, "server")
    supervisor = Supervisor(WEB_JOBS + WORKER_JOBS if settings.RUN_WORKER else WEB_JOBS)
    supervisor.start()
    await send({"type": "lifespan.startup.complete"})
    await receive()
    for module in _mounted.values():
        if hasattr(module, "shutdown"):
            await module.shutdown()
    await asyncio.to_thread(supervisor.stop)
    await send({"type": "lifespan.shutdown.complete"})

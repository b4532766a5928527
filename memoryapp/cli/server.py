"""Serving the app with uvicorn."""

import asyncio
import errno
import gc
import logging
import signal
import socket
import sys
import threading
import webbrowser
from collections.abc import Callable
from contextlib import closing, suppress
from importlib import import_module

import click
import uvicorn
from django.conf import settings
from django.core import checks
from django.db import connection

from memoryapp.accounts.links import make_sign_in_link
from memoryapp.accounts.people import owner_memory
from memoryapp.addresses import LOOPBACK_HOSTS, absolute_url, announcing
from memoryapp.cli.launching import has_desktop
from memoryapp.errors import Code, Refusal
from memoryapp.faults import lost_home
from memoryapp.models import User

SHUTDOWN_SECONDS = 3
# Tenths of a second for which a server without its home folder tells callers so.
HOMELESS_TICKS = 100


def serve(*, host: str, port: int, with_worker: bool, greet: Callable[[], None]) -> None:
    """`greet` is called once the address is known."""
    if host not in LOOPBACK_HOSTS and not settings.TEAM_MODE:
        message = f"Single-user mode serves this computer only. To listen on {host}, set MEMORYAPP_MODE=team."
        raise Refusal(Code.FORBIDDEN, message)
    _check_settings()
    settings.RUN_WORKER = settings.RUN_WORKER and with_worker
    # uvicorn stops cleanly, then raises the signal again; this lets the clean-up below run.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    with (
        _listen(host, port) as listener,
        announcing(_url_of(listener)),
        closing(connection),
        suppress(KeyboardInterrupt),
    ):
        greet()
        # On SQLite it stays open: whenever the last connection closes, the log is folded into the file.
        if connection.vendor != "sqlite":
            connection.close()
        config = uvicorn.Config(
            "config.asgi:application",
            # An access log would hold sign-in links and search text.
            access_log=False,
            forwarded_allow_ips=settings.TRUSTED_PROXIES,
            lifespan="on",
            log_config=None,
            server_header=False,
            timeout_graceful_shutdown=SHUTDOWN_SECONDS,
            ws="none",
        )
        _load(config)
        _Server(config).run(sockets=[listener])
    if cause := lost_home():
        raise Refusal(Code.UNAVAILABLE, cause)


def _load(config: uvicorn.Config) -> None:
    config.load()
    import_module(settings.ROOT_URLCONF)
    # What is loaded stays for good, so the collector need never look at it again.
    gc.freeze()
    # Each full collection stops every request, and by default a large import sets off a dozen.
    gc.set_threshold(20_000)
    gc.enable()
    # A request lets go of the interpreter at every query. Beside a busy thread, such as one reading a large
    # import, it would wait the default 5 ms each time to get it back.
    sys.setswitchinterval(0.0002)


class _Server(uvicorn.Server):
    _homeless_ticks = 0

    async def on_tick(self, counter: int) -> bool:
        """Its lock goes with its home. `memoryapp stop` can then no longer find it, so it ends itself."""
        if counter % 10 == 0:
            self._homeless_ticks = self._homeless_ticks + 10 if lost_home() else 0
        return self._homeless_ticks > HOMELESS_TICKS or await super().on_tick(counter)

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        """Hang up on open streams, which end as they do when a client leaves. Other requests may finish."""
        for client in self.server_state.connections:
            cycle = getattr(client, "cycle", None)
            if cycle and cycle.response_started and not cycle.response_complete:
                client.transport.close()
        # What outlasts the wait is cancelled, which is no fault.
        logging.getLogger("uvicorn.error").addFilter(_is_not_a_cancellation)
        await super().shutdown(sockets)


def _is_not_a_cancellation(record: logging.LogRecord) -> bool:
    return not (record.exc_info and isinstance(record.exc_info[1], asyncio.CancelledError))


def _check_settings() -> None:
    for message in checks.run_checks(tags=["memoryapp"]):
        if message.is_serious():
            raise Refusal(Code.INVALID, f"{message.msg} {message.hint or ''}")
        click.echo(f"{message.msg} {message.hint or ''}", err=True)


def _listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family, backlog=2_048)
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            message = (
                f"Port {port} is in use. If memoryapp is already running, `memoryapp open` signs you in; "
                "otherwise choose another port with --port."
            )
        else:
            message = f"Cannot listen on {host}, port {port}: {error.strerror}. Check --host and --port."
        raise Refusal(Code.UNAVAILABLE, message) from error
    # asyncio skips this for sockets that it did not make, and every reply would then wait 40 ms.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def _url_of(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def say_address() -> None:
    click.echo(f"memoryapp is running at {absolute_url('/')}")


def offer_sign_in(*, open_browser: bool = False) -> None:
    if settings.TEAM_MODE:
        click.echo(f"memoryapp is running in team mode at {absolute_url('/')}")
        if not User.objects.exists():
            click.echo(
                "It has no accounts yet: run `memoryapp tenant create`, then `memoryapp tenant invite`."
            )
        return
    user = owner_memory().user
    click.echo(f"memoryapp is running, with its data in {settings.HOME}. Stop it with Ctrl+C.")
    click.echo(f"Sign in (the link works once): {make_sign_in_link(user)}")
    if open_browser and has_desktop():
        # A link of its own, so that the printed one still works.
        threading.Thread(target=webbrowser.open, args=[make_sign_in_link(user)], daemon=True).start()

"""Testing a connection, by running what the client will run, in as bare an environment."""

import json
import os
import subprocess
import tempfile
import threading

from memoryapp.clients.base import Client
from memoryapp.clients.setup import Setup
from memoryapp.clients.table import hooks_of
from memoryapp.formats.loose import as_dict
from memoryapp.text import one_line

PROBE_SECONDS = 60
# What Windows and TLS need; clients pass these on as well.
_KEPT = ("HOME", "PATH", "SYSTEMROOT", "USERPROFILE", "SSL_CERT_FILE", "SSL_CERT_DIR")
_HELLO = {
    "protocolVersion": "2025-06-18",
    "capabilities": {},
    "clientInfo": {"name": "memoryapp", "version": "1"},
}


def fault_in(client: Client, setup: Setup) -> str:
    """Empty if its tools and its hook answer."""
    environment = {name: os.environ[name] for name in _KEPT if name in os.environ}
    try:
        hook_fault = _try_hook(setup, environment) if client.has_hooks else ""
        return one_line(hook_fault or _try_tools(setup.command("mcp"), environment))
    except OSError as error:
        return f"{setup.program} can't be run: {error.strerror}."
    except subprocess.TimeoutExpired:
        return f"The hook gave no answer within {PROBE_SECONDS} seconds."


def _try_hook(setup: Setup, environment: dict[str, str]) -> str:
    command, probe = setup.command("hook"), hooks_of(setup.client).probe
    done = subprocess.run(
        command, input=probe, env=environment, capture_output=True, timeout=PROBE_SECONDS, check=False
    )
    said = done.stderr.decode(errors="replace")
    # It always ends with status 0, unless it could not start.
    return said.partition("memoryapp hook: ")[2] or (
        f"The hook failed. {_last_line(said)}" if done.returncode else ""
    )


def _try_tools(command: list[str], environment: dict[str, str]) -> str:
    """Spoken by hand, as the SDK's client takes longer to load than the whole proof."""
    messages: list[dict[str, object]] = [
        {"id": 1, "method": "initialize", "params": _HELLO},
        {"method": "notifications/initialized"},
        {"id": 2, "method": "tools/list"},
    ]
    with tempfile.TemporaryFile() as errors:
        pipe = subprocess.PIPE
        with subprocess.Popen(
            command, stdin=pipe, stdout=pipe, stderr=errors, env=environment, bufsize=0
        ) as server:
            assert server.stdin
            assert server.stdout
            deadline = threading.Timer(PROBE_SECONDS, server.kill)
            deadline.start()
            try:
                for message in messages:
                    server.stdin.write(json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n")
                    reply = as_dict(json.loads(server.stdout.readline())) if "id" in message else {}
            except (ValueError, BrokenPipeError):
                reply = {}
            finally:
                deadline.cancel()
                server.kill()
        if as_dict(reply.get("result")).get("tools"):
            return ""
        errors.seek(0)
        said = as_dict(reply.get("error")).get("message") or _last_line(
            errors.read().decode(errors="replace")
        )
    return f"The tools did not answer. {said}"


def _last_line(text: str) -> str:
    return text.strip().rpartition("\n")[2]

"""MCP over streamable HTTP. It keeps no sessions, so restarts and several web processes need nothing."""

import asyncio
import json

import mcp_types as types
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager

from memoryapp.accounts.tokens import authenticate
from memoryapp.api.mcp.asking import Context
from memoryapp.api.mcp.server import Peer, build_server
from memoryapp.api.plain_asgi import Headers, Message, Receive, Send, in_thread, read_body, respond
from memoryapp.errors import Code, Refusal

BODY_BYTES = 4 * 1024 * 1024


class RunningManager:
    """The SDK's manager has to be entered and left by one task, so a task holds it until shutdown."""

    def __init__(self) -> None:
        self.manager = StreamableHTTPSessionManager(
            build_server(_peer_of), stateless=True, json_response=True, max_request_body_size=BODY_BYTES
        )
        self.started, self.stopping = asyncio.Event(), asyncio.Event()
        self.task = asyncio.create_task(self._hold())

    async def _hold(self) -> None:
        async with self.manager.run():
            self.started.set()
            await self.stopping.wait()


_running: RunningManager | None = None


async def application(scope: Message, receive: Receive, send: Send) -> None:
    global _running
    try:
        body = await _admit(scope, receive)
    except Refusal as refusal:
        error = {"code": types.INVALID_REQUEST, "message": refusal.message}
        await respond(
            send, refusal.status, json.dumps({"jsonrpc": "2.0", "id": None, "error": error}).encode()
        )
        return

    unread: list[Message] = [{"type": "http.request", "body": body}]

    async def replay() -> Message:
        return unread.pop() if unread else await receive()

    running = _running = _running or RunningManager()
    await running.started.wait()
    await running.manager.handle_request(scope, replay, send)


async def shutdown() -> None:
    global _running
    running, _running = _running, None
    if running:
        running.stopping.set()
        await running.task


async def _admit(scope: Message, receive: Receive) -> bytes:
    """The SDK has such checks too, but answers them in plain text, which clients can't show."""
    if scope["path"].rstrip("/") != "/mcp":
        raise Refusal(Code.NOT_FOUND, "MCP is at /mcp.")
    headers = Headers(scope)
    headers.check_site()
    scope["agent"] = await in_thread(lambda: authenticate(headers.token))
    return await read_body(receive, limit=BODY_BYTES)


def _peer_of(context: Context) -> Peer:
    assert context.request is not None
    headers = Headers(context.request.scope)
    return Peer(
        headers.token,
        root=headers.project,
        remote=headers.remote,
        is_private=headers.is_private,
        agent=context.request.scope["agent"],
        hooks_deliver=None,
    )

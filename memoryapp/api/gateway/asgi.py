"""The gateway: passes a call to the owner's chosen provider, and its reply back, as the bytes arrive."""

import asyncio
from contextlib import aclosing

import httpx2
from django.db import DatabaseError

from memoryapp.api.gateway import upstream
from memoryapp.api.gateway.access import CHATGPT_HEADER, Access, admit, token_in
from memoryapp.api.gateway.recording import Outcome, Recording
from memoryapp.api.gateway.routes import Route, error_body, route_of
from memoryapp.api.plain_asgi import Headers, Message, Receive, Send, in_thread, read_body, respond
from memoryapp.errors import Code, Refusal
from memoryapp.formats.wire.reading import KEPT_BYTES
from memoryapp.llm.failures import network_failure
from memoryapp.llm.types import ErrorKind

BODY_LIMIT = 32 * 1024 * 1024
# Storing a request takes the interpreter's time, so it waits for the first byte of the reply, or this long.
RECORDING_DELAY_SECONDS = 0.25


async def application(scope: Message, receive: Receive, send: Send) -> None:
    if scope["type"] != "http":
        await send({"type": "websocket.close"})
        return
    headers = Headers(scope)
    try:
        headers.check_site()
        route = route_of(scope["method"], scope["path"])
        access = await _admit(headers, route)
        body = await read_body(receive, limit=BODY_LIMIT)
    except Refusal as refusal:
        await _refuse(scope, send, refusal.status, refusal.message)
        return

    recording = Recording(access, route.api, headers, body) if route.api else None
    if recording:
        await recording.add_memory()
        body = recording.body
    await _Relay(scope, send, access, route, body, recording).run(receive)


async def shutdown() -> None:
    await upstream.close_clients()


async def _admit(headers: Headers, route: Route) -> Access:
    token, chatgpt_login = token_in(headers), CHATGPT_HEADER in headers
    try:
        return await in_thread(lambda: admit(token, route.gateway_name, chatgpt_login=chatgpt_login))
    except DatabaseError:
        raise Refusal(Code.UNAVAILABLE, "The token could not be checked. Retry in a moment.") from None


async def _refuse(scope: Message, send: Send, status: int, message: str) -> None:
    for_anthropic = "/v1/messages" in scope["path"] or "anthropic-version" in Headers(scope)
    await respond(send, status, error_body(status=status, message=message, for_anthropic=for_anthropic))


class _Relay:
    def __init__(
        self,
        scope: Message,
        send: Send,
        access: Access,
        route: Route,
        body: bytes,
        recording: Recording | None,
    ) -> None:
        self.scope, self.send, self.route, self.body = scope, send, route, body
        self.upstream, self.recording = access.upstream, recording
        self.outcome = Outcome(interrupted=True)

    async def run(self, receive: Receive) -> None:
        timer = asyncio.get_running_loop().call_later(RECORDING_DELAY_SECONDS, self._begin_recording)
        passing = asyncio.create_task(self._pass_on())
        # With the body read, all that is left to receive is the client's hanging up.
        hanging_up = asyncio.ensure_future(receive())
        try:
            await asyncio.wait([passing, hanging_up], return_when=asyncio.FIRST_COMPLETED)
        finally:
            for pending in (timer, passing, hanging_up):
                pending.cancel()
            if self.recording:
                await self.recording.end(self.outcome)
        await asyncio.wait([passing])
        if not passing.cancelled():
            passing.result()

    async def _pass_on(self) -> None:
        try:
            response = await upstream.call(self.upstream, self.route, self.scope, self.body)
        except (httpx2.HTTPError, httpx2.InvalidURL) as error:
            failure = network_failure(self.upstream, error)
            await self._fail(504 if failure.kind == ErrorKind.TIMEOUT else 502, failure.message)
            return
        async with aclosing(response):
            if response.has_redirect_location:
                # The client would follow it with our token, to a host that the owner did not choose.
                await self._fail(502, f"{self.upstream.host} redirects. Give the gateway its final address.")
                return
            try:
                await self._stream(response)
            except httpx2.HTTPError as error:
                # Leaving the response unfinished drops the connection, as the provider did.
                self.outcome.error = network_failure(self.upstream, error).message
                self.outcome.interrupted = False
                return
        self.outcome.interrupted = False
        await self.send({"type": "http.response.body"})

    async def _stream(self, response: httpx2.Response) -> None:
        self.outcome.status = response.status_code
        self.outcome.encoding = response.headers.get("content-encoding", "")
        headers = upstream.returned_headers(response)
        await self.send({"type": "http.response.start", "status": response.status_code, "headers": headers})
        async for chunk in response.aiter_raw():
            if self.recording and len(self.outcome.body) < KEPT_BYTES:
                self.outcome.body += chunk
            await self.send({"type": "http.response.body", "body": chunk, "more_body": True})
            self._begin_recording()

    async def _fail(self, status: int, message: str) -> None:
        self.outcome.error, self.outcome.interrupted = message, False
        await _refuse(self.scope, self.send, status, message)

    def _begin_recording(self) -> None:
        if self.recording:
            self.recording.begin()

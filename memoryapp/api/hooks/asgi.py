"""POST /hooks/CLIENT. The answer is exactly what the hook should print."""

import asyncio
import json
import logging
from collections.abc import Callable

from memoryapp.accounts.tokens import authenticate
from memoryapp.api.hooks.handling import Answer, answer_event
from memoryapp.api.plain_asgi import Headers, Message, Receive, Send, in_thread, read_body, respond
from memoryapp.errors import Code, Refusal
from memoryapp.formats.clients.events import EVENT_BYTES

logger = logging.getLogger(__name__)

_unfinished: set[asyncio.Task[None]] = set()


async def application(scope: Message, receive: Receive, send: Send) -> None:
    if scope["method"] != "POST":
        await respond(send, 405, _error(Refusal(Code.INVALID, "Hook events are sent with POST.")))
        return
    try:
        status, answer = 200, await _answer(scope, receive)
    except Refusal as refusal:
        status, answer = refusal.status, Answer(_error(refusal))
    except Exception:
        logger.exception("A hook event failed.")
        fault = Refusal(Code.UNAVAILABLE, "memoryapp had a fault. Its log says more.")
        status, answer = 500, Answer(_error(fault))
    await respond(send, status, answer.output)
    if answer.afterwards:
        task = asyncio.create_task(_finish(answer.afterwards))
        _unfinished.add(task)
        task.add_done_callback(_unfinished.discard)
        await task


async def _finish(work: Callable[[], None]) -> None:
    try:
        await in_thread(work)
    except Exception:
        logger.exception("A prompt could not be recorded.")


async def _answer(scope: Message, receive: Receive) -> Answer:
    headers = Headers(scope)
    headers.check_site()
    agent = await in_thread(lambda: authenticate(headers.token))
    body = await read_body(receive, limit=EVENT_BYTES)
    if _unfinished:
        await asyncio.wait(_unfinished)
    client = scope["path"].removeprefix("/hooks").strip("/")
    return await in_thread(lambda: answer_event(agent=agent, client=client, body=body, root=headers.project))


def _error(refusal: Refusal) -> bytes:
    return json.dumps({"error": {"code": refusal.code, "message": refusal.message}}).encode()

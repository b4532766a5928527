"""POST /hooks/CLIENT. The answer is exactly what the hook should print."""

import json
import logging

from memoryapp.accounts.tokens import authenticate
from memoryapp.api.hooks.handling import answer_event
from memoryapp.api.plain_asgi import Headers, Message, Receive, Send, in_thread, read_body, respond
from memoryapp.errors import Code, Refusal
from memoryapp.formats.clients.events import EVENT_BYTES

logger = logging.getLogger(__name__)


async def application(scope: Message, receive: Receive, send: Send) -> None:
    if scope["method"] != "POST":
        await respond(send, 405, _error(Refusal(Code.INVALID, "Hook events are sent with POST.")))
        return
    try:
        status, body = 200, await _answer(scope, receive)
    except Refusal as refusal:
        status, body = refusal.status, _error(refusal)
    except Exception:
        logger.exception("A hook event failed.")
        status, body = 500, _error(Refusal(Code.UNAVAILABLE, "memoryapp had a fault. Its log says more."))
    await respond(send, status, body)


async def _answer(scope: Message, receive: Receive) -> bytes:
    headers = Headers(scope)
    headers.check_site()
    agent = await in_thread(lambda: authenticate(headers.token))
    body = await read_body(receive, limit=EVENT_BYTES)
    client = scope["path"].removeprefix("/hooks").strip("/")
    return await in_thread(lambda: answer_event(agent=agent, client=client, body=body, root=headers.project))


def _error(refusal: Refusal) -> bytes:
    return json.dumps({"error": {"code": refusal.code, "message": refusal.message}}).encode()

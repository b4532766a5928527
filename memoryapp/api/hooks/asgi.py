"""POST /hooks/CLIENT. The answer is exactly what the hook should print.

Our own hook asks to confirm. It then gets a ticket with the output, and posts that to /hooks/CLIENT/taken.
For any other caller, an answer counts as taken if the caller was still there to receive it.
"""

import asyncio
import json
import logging

from memoryapp.accounts.tokens import authenticate
from memoryapp.api.hooks.delivery import Delivery, confirm, from_ticket, to_ticket
from memoryapp.api.hooks.handling import answer_event
from memoryapp.api.plain_asgi import Headers, Message, Receive, Send, in_thread, read_body, respond
from memoryapp.errors import Code, Refusal
from memoryapp.faults import cause_of
from memoryapp.formats.clients.events import EVENT_BYTES
from memoryapp.formats.clients.program import CONFIRM_HEADER, CONFIRM_PATH

logger = logging.getLogger(__name__)


async def application(scope: Message, receive: Receive, send: Send) -> None:
    if scope["method"] != "POST":
        await respond(send, 405, _error(Refusal(Code.INVALID, "Hook events are sent with POST.")))
        return
    try:
        status, output = 200, await _answer(scope, receive)
    except Refusal as refusal:
        status, output = refusal.status, _error(refusal)
    except Exception as error:
        logger.exception("A hook event failed.")
        status, output = 500, _error(Refusal(Code.UNAVAILABLE, cause_of(error)))
    await respond(send, status, output)


async def _answer(scope: Message, receive: Receive) -> bytes:
    headers = Headers(scope)
    headers.check_site()
    agent = await in_thread(lambda: authenticate(headers.token))
    body = await read_body(receive, limit=EVENT_BYTES)
    path = scope["path"].removeprefix("/hooks").rstrip("/")
    if path.endswith(CONFIRM_PATH):
        await _confirm(from_ticket(body.decode(errors="replace"), agent))
        return b""

    # After the body, the only message left is that the caller has gone.
    gone = asyncio.ensure_future(receive())
    try:
        client = path.lstrip("/")
        answer = await in_thread(
            lambda: answer_event(
                agent=agent,
                client=client,
                body=body,
                root=headers.project,
                remote=headers.remote,
                is_private=headers.is_private,
            )
        )
        if answer.delivery and CONFIRM_HEADER.lower() in headers:
            ticket = to_ticket(answer.delivery, agent)
            return json.dumps({"output": answer.output.decode(), "ticket": ticket}).encode()
        if answer.delivery and not gone.done():
            await _confirm(answer.delivery)
        return answer.output
    finally:
        gone.cancel()


async def _confirm(delivery: Delivery) -> None:
    await in_thread(lambda: confirm(delivery))


def _error(refusal: Refusal) -> bytes:
    return json.dumps({"error": {"code": refusal.code, "message": refusal.message}}).encode()
